package sandbox_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/sandbox"
)

func TestCloseEndsServingThoughAToolUsesTheSandbox(t *testing.T) {
	box, err := sandbox.OpenTemporary(t.Context(), sandbox.DefaultConfig())
	require.NoError(t, err)
	running, late := make(chan struct{}), make(chan error, 1)
	wait := mcpserver.NewTool(mcpserver.Reads, mcpserver.Spec{Name: "wait"}, func(c *mcpserver.Call, _ struct{}) error {
		close(running)
		<-c.Ctx.Done()
		_, err := box.List(t.Context(), ".")
		late <- err
		return err
	})
	silence, input := io.Pipe()
	defer input.Close()
	in := io.MultiReader(strings.NewReader(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}
{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"wait"}}
`), silence)
	served := make(chan error)
	go func() { served <- box.Serve(t.Context(), in, io.Discard, wait) }()

	<-running
	require.NoError(t, box.Close())
	assert.NoError(t, <-served)
	assert.ErrorIs(t, <-late, sandbox.ErrUnavailable)
	assert.ErrorIs(t, box.Serve(t.Context(), in, io.Discard), sandbox.ErrUnavailable)
}

func TestTheLibrarysRefusalsCarryTheirRuleAndItsSetting(t *testing.T) {
	box, err := sandbox.OpenTemporary(t.Context(), sandbox.DefaultConfig())
	require.NoError(t, err)
	defer box.Close()
	_, err = box.Read(t.Context(), ".hidden")
	assert.Equal(t, domain.HiddenRule, domain.Explain(err).Rule)
	assert.ErrorContains(t, err, "MCP_SANDBOX_ALLOW_HIDDEN")
}

func TestAChangeIsNamedAfterTheToolThoughItUsesTheLibrary(t *testing.T) {
	box, err := sandbox.OpenTemporary(t.Context(), sandbox.DefaultConfig())
	require.NoError(t, err)
	defer box.Close()
	mine := mcpserver.NewTool(mcpserver.Adds, mcpserver.Spec{Name: "mine"}, func(c *mcpserver.Call, _ struct{}) error {
		_, err := box.Write(c.Ctx, "a", nil)
		return err
	})
	require.NoError(t, box.Serve(t.Context(), strings.NewReader(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}
{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"mine"}}`), io.Discard, mine))
	changes, err := box.History(t.Context(), 0, 0)
	require.NoError(t, err)
	require.Len(t, changes, 1)
	assert.Equal(t, "mine", changes[0].Operation)
}
