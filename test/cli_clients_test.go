package test

import (
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

type clientEntry struct {
	Type, Command string
	Args          []string
}

func TestClientConfigEntriesStartTheSameServerFromAnywhere(t *testing.T) {
	for _, c := range []struct{ client, section, transport string }{
		{"claude-desktop", "mcpServers", ""},
		{"claude-code", "mcpServers", "stdio"},
		{"cursor", "mcpServers", "stdio"},
		{"VS Code", "servers", "stdio"},
		{"codex", "", ""},
		{"gemini", "mcpServers", ""},
	} {
		t.Run(c.client, func(t *testing.T) {
			b := harness.New(t).Write("it's here/a.txt", "found").Write("policy.yaml", "file_system: {allow_delete: no}")
			b.Setenv("MCP_SANDBOX_BLOCKED_EXTENSIONS=md")
			printed := cliOK(t, b, "client-config", c.client, "--root", "it's here", "--config", "policy.yaml").Stdout

			var entry clientEntry
			if c.client == "codex" {
				values := regexp.MustCompile(`^\[mcp_servers\.mcp-sandbox\]\ncommand = (".*")\nargs = (\[.*\])\ntool_timeout_sec = 1260\n`).FindStringSubmatch(printed)
				require.NotNil(t, values, printed)
				entry = clientEntry{Command: cliJSON[string](t, values[1]), Args: cliJSON[[]string](t, values[2])}
			} else {
				entry = cliJSON[map[string]map[string]clientEntry](t, printed)[c.section]["mcp-sandbox"]
			}
			assert.Equal(t, c.transport, entry.Type)

			cmd := b.Setenv("MCP_SANDBOX_ROOT=", "MCP_SANDBOX_BLOCKED_EXTENSIONS=").Program(entry.Command, entry.Args...)
			cmd.Dir = b.Home
			s := b.Connect(cmd)
			assert.Equal(t, "found", s.OK("read_file", harness.Args{"path": "a.txt"}).Text)
			s.Fails("forbidden", "write_file", harness.Args{"path": "a.md", "content": ""})
			assert.Contains(t, s.Fails("forbidden", "delete_file", harness.Args{"path": "a.txt"}).Text, "MCP_SANDBOX_ALLOW_DELETE")
		})
	}
}

func TestClientConfigAdvisesAndRefuses(t *testing.T) {
	b := harness.New(t).Write(".git/HEAD", "")
	assert.Contains(t, cliOK(t, b, "client-config", "cursor").Stderr, "--profile project")
	assert.NotContains(t, cliOK(t, b, "client-config", "cursor", "--profile=project").Stderr, "--profile project")
	cliFails(t, b.Run("client-config", "curser"), 2, "did you mean cursor?")
	cliFails(t, b.Run("client-config", "hook", "--wsl"), 2, "the Windows build")
	cliFails(t, b.Run("client-config"), 2, "claude-desktop")
	cliFails(t, b.Run("client-config", "cursor", "absent"), 2, "does not exist")
	assert.NoDirExists(t, b.State)
}

func TestClientConfigPinsTheStateAndTurnsAskingOn(t *testing.T) {
	b := harness.New(t)
	b.Setenv("MCP_SANDBOX_STATE_DIR=", "XDG_STATE_HOME="+b.State)
	for client, asks := range map[string]bool{"claude-desktop": false, "claude-code": true, "cursor": true, "vscode": true, "codex": true, "gemini": false, "opencode": false} {
		printed := cliOK(t, b, "client-config", client).Stdout
		assert.Regexp(t, `--state-dir=.*state.+mcp-sandbox"`, printed, client)
		assert.Equal(t, asks, strings.Contains(printed, "--ask=true"), client)
	}
	assert.NotContains(t, cliOK(t, b, "client-config", "codex", "--ask=false").Stdout, "--ask")
	assert.Contains(t, cliOK(t, b, "client-config", "codex", "--max-output=48KB").Stdout, "--max-output=48KB")
	assert.Contains(t, cliOK(t, b, "client-config", "opencode", "--max-timeout=1h").Stdout, `"timeout": 3660000`)
}

func TestOneEntryServesEveryProject(t *testing.T) {
	b := harness.New(t).Setenv("MCP_SANDBOX_ROOT=")
	// The limit is the default profile's, so it would be lost if the entry did not count on the project profile.
	printed := cliOK(t, b, "client-config", "claude-code", "--find-root", "--quota=100MB").Stdout
	assert.Contains(t, printed, "--quota=100MB")
	entry := cliJSON[map[string]map[string]clientEntry](t, printed)["mcpServers"]["mcp-sandbox"]
	for _, name := range []string{"one", "two"} {
		b.Write(name+"/.git/HEAD", "").Write(name+"/.name", name).Write(name+"/src/a", "")
		cmd := b.Program(entry.Command, entry.Args...)
		cmd.Dir = b.Path(name + "/src")
		assert.Equal(t, name, b.Connect(cmd).OK("read_file", harness.Args{"path": ".name"}).Text)
	}
	cmd := b.Program(entry.Command, entry.Args...)
	cmd.Dir = b.Home
	cliFails(t, b.Finish(cmd), 2, "too wide")

	cliFails(t, b.Run("client-config", "codex", "--find-root", b.Root), 2, "leave one out")
	cliFails(t, b.Run("client-config", "claude-desktop", "--find-root"), 2, "name a root")
}

func TestClientConfigRefusesWhatAClientWouldExpand(t *testing.T) {
	b := harness.New(t).Setenv("MCP_SANDBOX_ROOT=").Write("${HOME}/a", "")
	for _, client := range []string{"claude-code", "gemini", "vscode"} {
		cliFails(t, b.Run("client-config", client, "${HOME}"), 1, "for a variable")
	}
	assert.Contains(t, cliOK(t, b, "client-config", "codex", "${HOME}").Stdout, "${HOME}")
}

func TestNoHookIsPrintedWhereCommandsCannotBeConfined(t *testing.T) {
	b := harness.New(t)
	if runtime.GOOS != "windows" { // which has no tier anyway
		b.Setenv("MCP_SANDBOX_ALLOW_COMMANDS=false")
	}
	for _, client := range []string{"claude-code", "codex", "gemini", "opencode"} {
		out := b.Run("client-config", "hook", "--client", client)
		cliFails(t, out, 1, "no hook is printed")
		assert.Empty(t, out.Stdout)
	}
	cliFails(t, b.Run("client-config", "hook", "--client", "cursor"), 2, "is not one of")
	assert.Empty(t, b.Snapshot("../home"))
}

func TestDoctorCreatesNothing(t *testing.T) {
	b := harness.New(t).Write("a.txt", "").Write("../tmp/keep", "").Write("../home/.npm/_cacache/index", "")
	b.Setenv("TMPDIR="+b.Path("../tmp"), "TMP="+b.Path("../tmp"), "MCP_SANDBOX_AUDIT_LOG="+b.Path("../audit.log"))
	before := b.Snapshot("..")
	found := cliJSON[struct {
		Root     string
		StateDir string `json:"state_dir"`
	}](t, cliOK(t, b, "doctor", "--json").Stdout)
	assert.Equal(t, b.Root, found.Root)
	assert.Equal(t, b.State, filepath.Dir(found.StateDir))
	assert.Contains(t, cliOK(t, b.Setenv("MCP_SANDBOX_ROOT=", "MCP_SANDBOX_STATE_DIR="), "doctor", "--json").Stdout, "when it is first used")
	assert.Equal(t, before, b.Snapshot(".."))

	if runtime.GOOS != "windows" {
		assert.Contains(t, cliOK(t, b, "doctor", "--json", "--state-dir", b.Path("a.txt/state")).Stdout, "the state cannot be kept")
	}
}
