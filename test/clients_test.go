package test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

// clientFile returns the path of something under test/clients, whose packages must be installed.
func clientFile(t *testing.T, name string) string {
	t.Helper()
	_, err := os.Stat(filepath.Join("clients", "node_modules"))
	need.That(t, err == nil, "the clients: npm install --prefix test/clients")
	path, err := filepath.Abs(filepath.Join("clients", name))
	require.NoError(t, err)
	return path
}

type clientStep struct {
	Name             string       `json:"name"`
	Arguments        harness.Args `json:"arguments"`
	CancelOnProgress bool         `json:"cancelOnProgress"`
	want             string       // in the first block
}

type clientResult struct {
	Content   []struct{ Type, Text, Data string }
	IsError   bool
	Progress  int
	Cancelled bool
}

type clientReport struct {
	Protocol      string
	Tools, Errors []string
	Results       []clientResult
}

func driveClient(t *testing.T, b *harness.Box, generation string, steps []clientStep) (report clientReport) {
	t.Helper()
	input, err := json.Marshal(steps)
	require.NoError(t, err)
	cmd := b.Program(need.Program(t, "node"), clientFile(t, "drive.mjs"), generation, harness.Binary(t))
	cmd.Stdin = bytes.NewReader(input)
	out := b.Finish(cmd)
	require.Zero(t, out.Code, out.Stderr)
	require.NoError(t, json.Unmarshal([]byte(out.Stdout), &report), out.Stdout)
	require.Len(t, report.Results, len(steps))
	return report
}

// referenceCalls uses every argument of the reference filesystem server's 14 tools, with absolute paths as it has them.
func referenceCalls(b *harness.Box) []clientStep {
	file, moved := b.Path("src/lib/a.txt"), b.Path("src/b.txt")
	step := func(name, want string, args harness.Args) clientStep {
		return clientStep{Name: name, Arguments: args, want: want}
	}
	edits := []harness.Args{{"oldText": "two", "newText": "2"}}
	return []clientStep{
		step("list_allowed_directories", b.Root, harness.Args{}),
		step("create_directory", "src/lib", harness.Args{"path": b.Path("src/lib")}),
		step("write_file", "a.txt", harness.Args{"path": file, "content": "one\ntwo\nthree\n"}),
		step("read_file", "one\ntwo\nthree\n", harness.Args{"path": file}),
		step("read_text_file", "one", harness.Args{"path": file, "head": 1}),
		step("read_text_file", "three", harness.Args{"path": file, "tail": 1}),
		step("read_media_file", onePixelPNG, harness.Args{"path": b.Path("dot.png")}),
		step("edit_file", "+2", harness.Args{"path": file, "edits": edits, "dryRun": true}),
		step("edit_file", "+2", harness.Args{"path": file, "edits": edits, "dryRun": false}),
		step("read_multiple_files", "one\n2\n", harness.Args{"paths": []string{b.Path("gone"), file}}),
		step("move_file", "src/b.txt", harness.Args{"source": file, "destination": moved}),
		step("list_directory", "[DIR] src", harness.Args{"path": b.Root}),
		step("list_directory_with_sizes", "[FILE] b.txt  12 B", harness.Args{"path": b.Path("src"), "sortBy": "size"}),
		step("directory_tree", "b.txt", harness.Args{"path": b.Root, "excludePatterns": []string{"lib"}}),
		step("search_files", "src/b.txt", harness.Args{"path": b.Root, "pattern": "**/*.txt", "excludePatterns": []string{}}),
		step("get_file_info", `"size":12`, harness.Args{"path": moved}),
	}
}

func TestTypeScriptClientsMakeTheReferenceServersCalls(t *testing.T) {
	picture, err := base64.StdEncoding.DecodeString(onePixelPNG)
	require.NoError(t, err)
	for generation, protocol := range map[string]string{"v1": "", "v2": "2026-07-28"} {
		t.Run(generation, func(t *testing.T) {
			t.Parallel()
			b := harness.New(t).Write("dot.png", string(picture))
			steps := referenceCalls(b)
			report := driveClient(t, b, generation, steps)
			assert.Empty(t, report.Errors)
			assert.Equal(t, protocol, report.Protocol)
			assert.Equal(t, b.Serve().Tools(), report.Tools)
			for i, result := range report.Results {
				assert.False(t, result.IsError, "%s: %v", steps[i].Name, result.Content)
				assert.Contains(t, result.Content[0].Text+result.Content[0].Data, steps[i].want, steps[i].Name)
			}
			assert.Equal(t, "one\n2\nthree\n", b.Read("src/b.txt"))
		})
	}
}

func TestTypeScriptClientsSeeProgressAndCancel(t *testing.T) {
	for _, generation := range []string{"v1", "v2"} {
		t.Run(generation, func(t *testing.T) {
			t.Parallel()
			b := harness.New(t)
			needWorkingCommands(t, b.Serve())
			report := driveClient(t, b, generation, []clientStep{
				{Name: "run_command", Arguments: harness.Args{"command": "sleep 300; echo > late.txt", "timeout": 600}, CancelOnProgress: true},
				{Name: "write_file", Arguments: harness.Args{"path": "next.txt", "content": "the command no longer holds this up"}},
			})
			assert.True(t, report.Results[0].Cancelled)
			assert.Positive(t, report.Results[0].Progress)
			assert.True(t, b.Exists("next.txt"))
			assert.False(t, b.Exists("late.txt"))
		})
	}
}

func TestTheInspectorListsAndCalls(t *testing.T) {
	t.Parallel()
	b := harness.New(t).Write("a.txt", "one\ntwo\n")
	inspect := func(into any, args ...string) {
		out := b.Finish(b.Program(need.Program(t, "node"), append([]string{
			clientFile(t, "node_modules/@modelcontextprotocol/inspector/clients/launcher/build/index.js"), "--cli", harness.Binary(t),
			"-e", "MCP_SANDBOX_ROOT=" + b.Root, "-e", "MCP_SANDBOX_STATE_DIR=" + b.State, "--method",
		}, args...)...))
		require.Zero(t, out.Code, out.Stderr)
		require.NoError(t, json.Unmarshal([]byte(out.Stdout), into), out.Stdout)
	}
	var list struct{ Tools []struct{ Name string } }
	inspect(&list, "tools/list")
	assert.Len(t, list.Tools, len(b.Serve().Tools()))
	var result clientResult
	inspect(&result, "tools/call", "--tool-name", "read_file", "--tool-arg", "path=a.txt", "--tool-arg", "tail=1")
	assert.Equal(t, "two", result.Content[0].Text)
}
