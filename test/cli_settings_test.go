package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

// cliOK runs a subcommand that must succeed.
func cliOK(t *testing.T, b *harness.Box, args ...string) harness.Output {
	t.Helper()
	out := b.Run(args...)
	require.Zero(t, out.Code, "%v: %s", args, out.Stderr)
	return out
}

// cliFails checks a run's exit code and its explanation.
func cliFails(t *testing.T, out harness.Output, code int, mentions ...string) {
	t.Helper()
	assert.Equal(t, code, out.Code, out.Stderr)
	assert.Empty(t, out.Stdout)
	for _, mention := range mentions {
		assert.Contains(t, out.Stderr, mention)
	}
}

func cliJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func cliIn(b *harness.Box, dir string, args ...string) harness.Output {
	cmd := b.Command(args...)
	cmd.Dir = dir
	return b.Finish(cmd)
}

func TestCLIHelpVersionAndCompletions(t *testing.T) {
	b := harness.New(t)
	assert.Regexp(t, `^mcp-sandbox \d+\.\d+\.\d+\S*\n$`, cliOK(t, b, "--version").Stdout)
	help := cliOK(t, b, "--help").Stdout
	assert.Less(t, strings.Count(help, "\n"), 32)
	assert.NotRegexp(t, `.{81}`, help)
	assert.Contains(t, cliOK(t, b, "--help-all").Stdout, "--max-file-size")
	brief := cliOK(t, b, "doctor", "--timeout", "1m", "--read-only=false").Stdout
	assert.Regexp(t, `(?s)^(Ready|File tools).*\n  timeout +1m`, brief)
	assert.NotContains(t, brief, "read-only ")
	assert.Contains(t, cliOK(t, b, "doctor", "--all").Stdout, "read-only ")
	for _, name := range []string{"serve", "call", "exec", "python", "history", "undo", "hook", "doctor", "client-config"} {
		assert.Contains(t, help, "\n  "+name+" ")
		assert.Contains(t, cliOK(t, b, name, "--help").Stdout, "mcp-sandbox "+name)
	}
	assert.Contains(t, cliOK(t, b, "completion", "bash").Stdout, "complete ")
	assert.Contains(t, cliOK(t, b, "__complete", "call", "").Stdout, "read_file\t")
	assert.Contains(t, cliOK(t, b, "__complete", "call", "move_file", "").Stdout, "destination=\n")
}

func TestCLIBadSettingsExitTwo(t *testing.T) {
	b := harness.New(t).Write("file.txt", "").Write("../typo.yaml", "file_system:\n  qouta: 1GB\n")
	for _, subcommand := range [][]string{
		{}, {"serve"}, {"call", "exists", "path=a"}, {"exec", "-c", "true"}, {"python", "a.py"},
		{"history"}, {"undo"}, {"doctor"}, {"client-config", "cursor"},
	} {
		cliFails(t, b.Run(append(subcommand, "--quota", "lots")...), 2, "MCP_SANDBOX_QUOTA", "--quota", `"lots"`, "10MB")
	}
	cliFails(t, b.Run("--config", b.Path("../typo.yaml")), 2, "typo.yaml:2", "did you mean file_system.quota?")
	cliFails(t, b.Run("--quota", "500000TB"), 2, "MCP_SANDBOX_QUOTA", "free")
	cliFails(t, b.Run("--quoat", "1"), 2, "did you mean --quota?")
	cliFails(t, b.Run("histroy"), 2, "did you mean history?")
	cliFails(t, b.Run(b.Path("absent")), 2, "does not exist")
	cliFails(t, b.Run(b.Path("file.txt")), 2, "is not a directory")
	cliFails(t, b.Setenv("MCP_SANDBOX_ALLOW_DELETE=maybe").Run(), 2, `MCP_SANDBOX_ALLOW_DELETE is "maybe"`, "true or false")
	assert.False(t, b.Exists("absent"))
	cliOK(t, b, "--ignore-env", "--root", b.Root, "--state-dir", b.State)
}

func TestCLIConfigFilesLoadHoweverTheyWereSaved(t *testing.T) {
	const clean = "file_system:\n  allowed_write_dirs: [résumés]\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	for _, text := range []string{clean, crlf, "\ufeff" + clean, utf16} {
		b := harness.New(t).Write("../policy.yaml", text).Write("résumés/a.txt", "")
		cliOK(t, b, "--config", "../policy.yaml", "call", "write_file", "path=résumés/a.txt", "content=x")
		cliFails(t, b.Run("--config", "../policy.yaml", "call", "write_file", "path=a.txt", "content=x"), 1, "forbidden: ")
	}
}

func TestCLIABooleanMayFollowItsFlag(t *testing.T) {
	b := harness.New(t).Write("a.txt", "a")
	cliFails(t, b.Run("--allow-delete", "false", "call", "delete_file", "path=a.txt"), 1, "MCP_SANDBOX_ALLOW_DELETE")
	assert.True(t, b.Exists("a.txt"))
}

func TestCLIServesTheDefaultRootWithPrivateState(t *testing.T) {
	b := harness.New(t).Setenv("MCP_SANDBOX_ROOT=")
	b.Serve().OK("write_file", harness.Args{"path": "a.txt", "content": "hello"})
	assert.Equal(t, "hello", b.Read("../home/mcp-sandbox/a.txt"))

	folders, err := filepath.Glob(filepath.Join(b.State, "mcp-sandbox-*"))
	require.NoError(t, err)
	require.Len(t, folders, 1)
	info, err := os.Stat(folders[0])
	require.NoError(t, err)
	if runtime.GOOS != "windows" {
		assert.EqualValues(t, 0o700, info.Mode().Perm())
	}
}

func TestCLIOwnFilesInTheRootAreOutOfReach(t *testing.T) {
	b := harness.New(t).Setenv("MCP_SANDBOX_STATE_DIR=").Write("audit.log.1", "older").Write("var/other-root/history", "theirs").
		Write("policy.yaml", "state_dir: var\naudit_log: audit.log\nprofile: project\n")
	s := b.Serve("--config", "policy.yaml")
	s.OK("write_file", harness.Args{"path": "a.txt", "content": "a"})
	s.Fails("forbidden", "write_file", harness.Args{"path": "policy.yaml", "content": ""})
	for _, path := range []string{"var/other-root/history", "audit.log", "audit.log.1"} {
		s.Fails("forbidden", "read_file", harness.Args{"path": path})
	}
}

func TestCLIServeLogsItsSettingsAndStopsOnASignal(t *testing.T) {
	b := harness.New(t).Write("go.mod", "module m\n")
	out := cliOK(t, b, "--quota", "1.5 MiB")
	assert.Empty(t, out.Stdout)
	first, rest, _ := strings.Cut(out.Stderr, "\n")
	assert.Equal(t, "1536KB", cliJSON[struct{ Settings map[string]string }](t, first).Settings["quota"])
	assert.Contains(t, rest, "--profile project")
	assert.Empty(t, cliOK(t, b, "--log-level", "off").Stderr)

	if runtime.GOOS != "windows" {
		s := b.Serve()
		s.OK("write_file", harness.Args{"path": "a.txt", "content": "a"})
		assert.Zero(t, s.Signal(syscall.SIGTERM))
		assert.Contains(t, b.Read(".mcp-quota.json"), "a.txt")
	}
}

func TestCLICall(t *testing.T) {
	b := harness.New(t)
	out := b.RunWithInput("a=1\r\nno newline", "call", "write_file", "path=a.txt", "--stdin", "content")
	require.Zero(t, out.Code, out.Stderr)
	assert.Contains(t, out.Stderr, "change 1")
	cliOK(t, b, "call", "edit_file", "path=a.txt", `edits=[{"oldText":"a=1","newText":"a=2"}]`)
	assert.Equal(t, "a=2\r\nno newline", cliOK(t, b, "call", "read_file", "path=a.txt").Stdout)

	result := cliJSON[struct {
		Meta struct {
			Change int `json:"change_id"`
		} `json:"_meta"`
	}](t, cliOK(t, b, "call", "--json", "delete_file", "path=a.txt").Stdout)
	assert.Equal(t, 3, result.Meta.Change)

	cliFails(t, b.Run("call", "read_file", "path=a.txt"), 1, "file_not_found: ")
	cliFails(t, b.Run("call", "raed_file"), 1, "read_file")
	cliFails(t, b.Run("call", "read_file", "a.txt"), 2, "not key=value")
	cliFails(t, b.Run("call", "read_file", "path=a", "path=b"), 2, "twice")
	cliFails(t, b.RunWithInput("\xff", "call", "write_file", "path=a", "--stdin", "content"), 2, "base64")
	cliFails(t, b.Run("call", "run_command", "command=ls", "background=true"), 2, "exec --job")
	cliFails(t, b.Run("call"), 2, "TOOL")
}
