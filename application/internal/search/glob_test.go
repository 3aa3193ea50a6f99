package search

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func TestGlobs(t *testing.T) {
	for _, c := range []struct {
		glob, path string // a path that ends in a slash is a directory
		want       bool
	}{
		{"*.go", "a/b/c.go", true},
		{"*.go", "a.go/c", false},
		{"**/*.go", "c.go", true},
		{"a/*.go", "a/b/c.go", false},
		{"a/**/*.go", "a/c.go", true},
		{"./*.go", "c.go", true},
		{"./*.go", "a/c.go", false},
		{"**/node_modules/**", "a/node_modules/", true},
		{"*.{ts,{j,mj}s}", "a/b.mjs", true},
		{"{*.md,a/*.go}", "x/y.md", true},
		{`\{a,b\}[{]`, "{a,b}{", true},
		{"build/", "a/build/", true},
		{"build/", "a/build", false},
		{"caf\u00e9*", "cafe\u0301.txt", true},
		{"cafe\u0301?", "caf\u00e9s", true},
		{strings.Repeat("*a", 100) + "*b?", strings.Repeat("a", 255), false},
		{strings.Repeat("**/a/", 40) + "b?", strings.Repeat("a/", 200) + "c", false},
	} {
		globs, err := NewGlobs(c.glob)
		require.NoError(t, err)
		path, isDir := strings.CutSuffix(c.path, "/")
		assert.Equal(t, c.want, globs.Match(path, isDir), "%s on %s", c.glob, c.path)
	}
}

func TestBadGlobs(t *testing.T) {
	for _, glob := range []string{"", "[a", "{a,b", `a\`, strings.Repeat("{a,b}", 100), strings.Repeat("a", 2000)} {
		_, err := NewGlobs(glob)
		assert.ErrorIs(t, err, domain.InvalidArgument, glob)
	}
}
