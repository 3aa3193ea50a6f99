package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
)

const asProgram = "EXTENDING_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

// program returns the command that runs main on a root that holds app.log.
func program(t *testing.T) (cmd *exec.Cmd, root, state string) {
	root, state = t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(root, "app.log"), []byte("hello"), 0o644))
	cmd = exec.Command(os.Args[0], root, state)
	cmd.Env = append(os.Environ(), asProgram+"=1")
	return cmd, root, state
}

func TestTheToolGetsThePolicyTheAuditAndUndo(t *testing.T) {
	cmd, root, state := program(t)
	var logged strings.Builder
	cmd.Stderr = &logged
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	require.NoError(t, err)
	call := func(tool, arguments string) string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
		require.NoError(t, err)
		return result.Content[0].(*mcp.TextContent).Text
	}

	list, err := session.ListTools(t.Context(), nil)
	require.NoError(t, err)
	last := list.Tools[len(list.Tools)-1]
	assert.Equal(t, []string{"read_file", "rotate"}, []string{list.Tools[0].Name, last.Name})
	assert.True(t, !last.Annotations.ReadOnlyHint && *last.Annotations.DestructiveHint)

	assert.Regexp(t, "^forbidden: .*MCP_SANDBOX_SECRETS", call("rotate", `{"log":"app.log","old":".env"}`))
	assert.Regexp(t, "^forbidden: ", call("rotate", `{"log":"app.log","old":"../old.log"}`))
	assert.Equal(t, "Rotated app.log.", call("mcp_sandboxfs_rotate", `{"log":"app.log","old":"old.log"}`))
	assert.Equal(t, "hello", call("read_text_file", `{"path":"old.log"}`))
	assert.Contains(t, call("history", `{}`), "rotate: moved app.log to old.log")
	call("undo", `{}`)
	assert.Equal(t, "hello", call("read_file", `{"path":"app.log"}`))
	assert.NoFileExists(t, filepath.Join(root, "old.log"))
	require.NoError(t, session.Close())

	assert.Contains(t, logged.String(), `rotate ["app.log" "old.log"]: <nil>`)
	usual, err := filepath.Glob(filepath.Join(state, "*", "audit*"))
	require.NoError(t, err)
	require.NotEmpty(t, usual)
	audited, err := os.ReadFile(usual[0])
	require.NoError(t, err)
	assert.Equal(t, 3, strings.Count(string(audited), `"rotate"`))
}

func TestTheToolTakesItsTurnAmongPipelinedCalls(t *testing.T) {
	const rounds = 30
	cmd, root, _ := program(t)
	lines := `{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"2025-06-18"}}` + "\n"
	for i := range rounds {
		lines += fmt.Sprintf(`{"jsonrpc":"2.0","id":"w%d","method":"tools/call","params":{"name":"write_file","arguments":{"path":"app.log","content":"%[1]d"}}}
{"jsonrpc":"2.0","id":"r%[1]d","method":"tools/call","params":{"name":"rotate","arguments":{"log":"app.log","old":"%[1]d.log"}}}
`, i)
	}
	cmd.Stdin = strings.NewReader(lines)
	require.NoError(t, cmd.Run())
	for i := range rounds {
		content, err := os.ReadFile(filepath.Join(root, fmt.Sprint(i, ".log")))
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprint(i), string(content))
	}
}

func TestAnInjectorOfOnesOwnReplacesAPort(t *testing.T) {
	settings := config.Default()
	settings.Root, settings.StateDir = t.TempDir(), t.TempDir()
	recent := &Recent{}
	app, release, err := assemble(t.Context(), settings, assembly.Options{}, recent)
	require.NoError(t, err)
	defer release()
	_, err = app.Files.CreateDirectory(t.Context(), domain.RelativePath{}.Child("a"))
	require.NoError(t, err)
	assert.Len(t, recent.Events(), 1)
}
