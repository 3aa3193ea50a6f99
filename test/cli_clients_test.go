package test

import (
	"regexp"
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
	} {
		t.Run(c.client, func(t *testing.T) {
			b := harness.New(t).Write("it's here/a.txt", "found").Write("policy.yaml", "file_system: {allow_delete: no}")
			b.Setenv("MCP_SANDBOX_BLOCKED_EXTENSIONS=md")
			printed := cliOK(t, b, "client-config", c.client, "--root", "it's here", "--config", "policy.yaml").Stdout

			var entry clientEntry
			if c.client == "codex" {
				values := regexp.MustCompile(`^\[mcp_servers\.mcp-sandbox\]\ncommand = (".*")\nargs = (\[.*\])\n$`).FindStringSubmatch(printed)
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
	cliFails(t, b.Run("client-config"), 2, "claude-desktop")
	cliFails(t, b.Run("client-config", "cursor", "absent"), 2, "does not exist")
	assert.NoDirExists(t, b.State)
}
