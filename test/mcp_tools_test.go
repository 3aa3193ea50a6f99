package test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func TestTheServerIntroducesItself(t *testing.T) {
	b := harness.New(t)
	s := b.Serve("--write-dirs", "out", "--blocked-extensions", "exe")
	hello := s.Session.InitializeResult()
	assert.Equal(t, "mcp-sandbox", hello.ServerInfo.Name)
	assert.NotEmpty(t, hello.ServerInfo.Version)
	for _, text := range []string{hello.Instructions, s.OK("describe_sandbox", nil).Text} {
		for _, fact := range []string{b.Root, "Writable directories: out.", "Blocked extensions: exe.", "100 MB"} {
			assert.Contains(t, text, fact)
		}
	}
}

func TestDisabledToolsAreUnlistedAndNameTheirSetting(t *testing.T) {
	calls := map[string]harness.Args{
		"write_file": {"path": "a.txt", "content": "x"}, "append_file": {"path": "a.txt", "content": "x"}, "edit_file": replacing("a.txt", "A", "x"),
		"create_directory": {"path": "new"}, "delete_file": {"path": "a.txt"}, "delete_directory": {"path": "dir", "recursive": true},
		"move_file": {"source": "a.txt", "destination": "b.txt"}, "copy_file": {"source": "a.txt", "destination": "b.txt"}, "undo": nil,
		"run_command": {"command": "echo"}, "manage_job": {"action": "list"}, "run_python": {"code": "1"},
	}
	// The table says nothing of tools that came after the first release, so adding one needs no edit here.
	snapshot, err := os.ReadFile("compat/testdata/c0520a9.txt")
	require.NoError(t, err)
	released := func(names []string) []string {
		return slices.DeleteFunc(names, func(name string) bool {
			return !slices.Contains(strings.Fields(string(snapshot)), "mcp_sandboxfs_"+name)
		})
	}
	all := released(harness.New(t).Serve().Tools())
	require.Contains(t, all, "write_file")
	for setting, disabled := range map[string][]string{
		"READ_ONLY=true":            {"write_file", "append_file", "edit_file", "create_directory", "delete_file", "delete_directory", "move_file", "copy_file", "undo"},
		"ALLOW_DELETE=false":        {"delete_file", "delete_directory"},
		"ALLOW_DIRECTORY_OPS=false": {"create_directory", "delete_directory"},
		"ALLOW_COMMANDS=false":      {"run_command", "manage_job"},
		"ALLOW_PYTHON=false":        {"run_python"},
	} {
		b := harness.New(t).Write("a.txt", "A").Write("dir/b.txt", "B").Setenv("MCP_SANDBOX_" + setting)
		s, before := b.Serve(), b.Snapshot(".")
		assert.Equal(t, slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(disabled, name) }), released(s.Tools()), setting)
		variable, _, _ := strings.Cut(setting, "=")
		for _, tool := range disabled {
			assert.Contains(t, s.Fails("forbidden", tool, calls[tool]).Text, "MCP_SANDBOX_"+variable, tool)
		}
		assert.Equal(t, before, b.Snapshot("."))
	}
}

func TestWithoutHistoryNoUndoIsPromised(t *testing.T) {
	s := harness.New(t).Serve("--history-size", "off")
	assert.NotContains(t, s.Tools(), "undo")
	assert.NotContains(t, s.Tools(), "history")
	for _, text := range []string{s.Session.InitializeResult().Instructions, s.OK("history", nil).Notice, s.Fails("unavailable", "undo", nil).Text} {
		assert.Contains(t, text, "MCP_SANDBOX_HISTORY_SIZE")
	}
}

func TestAPermissiveMissIsAWarningInTheNotice(t *testing.T) {
	s := harness.New(t).Write("a.txt", "A").Write("data/b.txt", "B").Serve("--read-dirs", "data", "--strict=false")
	result := s.OK("read_file", harness.Args{"path": "a.txt"})
	assert.Equal(t, "A", result.Text)
	assert.Contains(t, result.Notice, "Warning: ")
}

func TestHistoryIsWordedAndPaged(t *testing.T) {
	s := harness.New(t).Serve()
	s.OK("write_file", harness.Args{"path": "a.txt", "content": "one\n"})
	s.OK("move_file", harness.Args{"source": "a.txt", "destination": "b.txt"})
	assert.Equal(t, "Undid change 2: moved b.txt to a.txt.", s.OK("undo", nil).Text)
	first := s.OK("history", harness.Args{"limit": 2})
	assert.Regexp(t, `^3 \S+ undo of change 2: .*\n2 \S+ move_file: moved a.txt to b.txt \[undone\]\n$`, first.Text)
	assert.Regexp(t, `^1 \S+ write_file: created a.txt\n$`, s.OK("history", first.Next()).Text)
	assert.Contains(t, s.OK("history", harness.Args{"id": 1}).Text, "+one")
}

func TestCallsWrittenForUtabaWork(t *testing.T) {
	b := harness.New(t)
	s := b.Serve()
	call := func(tool string, args harness.Args) harness.Result { return s.OK("mcp_sandboxfs_"+tool, args) }
	call("create_directory", harness.Args{"path": "docs"})
	call("write_file", harness.Args{"path": "docs/a.txt", "content": "a", "encoding": "utf-8"})
	call("append_file", harness.Args{"path": "docs/a.txt", "content": "Yg==", "encoding": "base64"})
	call("copy_file", harness.Args{"source": "docs/a.txt", "destination": "b.txt"})
	call("move_item", harness.Args{"source": "b.txt", "destination": "c.txt"})
	assert.Equal(t, "ab", call("read_file", harness.Args{"path": "c.txt"}).Text)
	assert.Equal(t, "YWI=", call("read_file", harness.Args{"path": "c.txt", "encoding": "binary"}).Text)
	assert.Len(t, call("list_directory", harness.Args{"path": ""}).Lines(), 2)
	assert.Equal(t, true, call("exists", harness.Args{"path": "c.txt"}).JSON()["exists"])
	assert.EqualValues(t, 2, call("get_file_info", harness.Args{"path": "c.txt"}).JSON()["size"])
	assert.EqualValues(t, 4, call("get_quota_status", harness.Args{}).JSON()["used_bytes"])
	call("delete_file", harness.Args{"path": "docs/a.txt"})
	call("delete_directory", harness.Args{"path": "docs"})
	require.Len(t, b.Snapshot("."), 1)
}
