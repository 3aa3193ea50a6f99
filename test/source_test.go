package test

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver"
)

// eachSource parses the Go files beneath dirs.
func eachSource(t *testing.T, visit func(path string, file *ast.File), dirs ...string) {
	for _, dir := range dirs {
		require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if err == nil && strings.HasSuffix(path, ".go") && !strings.Contains(path, "node_modules") {
				file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
				require.NoError(t, err)
				visit(filepath.ToSlash(path), file)
			}
			return err
		}))
	}
}

// go test compiles an example that states no output, but does not run it.
func TestEveryExampleRuns(t *testing.T) {
	found := 0
	eachSource(t, func(path string, file *ast.File) {
		for _, example := range doc.Examples(file) {
			found++
			assert.True(t, example.Output != "" || example.EmptyOutput, "Example%s in %s", example.Name, path)
		}
	}, "..")
	assert.NotZero(t, found)
}

func TestTheCoreNamesNoVariableAndNoTool(t *testing.T) {
	names := []string{"MCP_SANDBOX_"}
	for _, tool := range mcpserver.Tools() {
		if strings.Contains(tool.Name, "_") { // the others are ordinary words too
			names = append(names, tool.Name)
		}
	}
	eachSource(t, func(path string, file *ast.File) {
		if strings.HasSuffix(path, "_test.go") || strings.Contains(path, "/deprecated") || strings.Contains(path, "/porttest/") {
			return
		}
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok {
				for _, name := range names {
					assert.NotContains(t, literal.Value, name, path)
				}
			}
		}
	}, "../domain", "../application")
}
