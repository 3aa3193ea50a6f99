package sandbox_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/sandbox"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

func openWithCommands(t *testing.T) *sandbox.Sandbox {
	t.Helper()
	box := open(t, must(sandbox.LoadConfig("", "project")))
	_, err := box.Run(t.Context(), sandbox.Command{Script: "touch probe"})
	need.That(t, !errors.Is(err, sandbox.ErrUnavailable), "a kernel that can confine commands")
	return box
}

func TestACommandIsConfinedAndUndoable(t *testing.T) {
	box, ctx := openWithCommands(t), t.Context()
	must(box.Mkdir(ctx, "sub"))
	result := must(box.Run(ctx, sandbox.Command{Script: "tee a.txt; exit 3", Dir: "sub", Stdin: "typed"}))
	assert.Equal(t, sandbox.Result{ExitCode: 3, Output: "typed", Route: "sandbox", Change: result.Change}, result)
	assert.Equal(t, "typed", must(box.Run(ctx, sandbox.Command{Argv: []string{"cat", "sub/a.txt"}})).Output)
	assert.NotZero(t, must(box.Run(ctx, sandbox.Command{Script: "ls ../state/*/audit*"})).ExitCode)

	must(box.Undo(ctx, sandbox.UndoRequest{ID: result.Change.ID}))
	require.ErrorIs(t, failure(box.Stat(ctx, "sub/a.txt")), sandbox.ErrNotFound)

	require.ErrorIs(t, failure(box.Run(ctx, sandbox.Command{Script: "sleep 600", Timeout: 50 * time.Millisecond})), sandbox.ErrTimeout)
	require.ErrorIs(t, failure(box.Run(ctx, sandbox.Command{Script: "ls", Dir: ".."})), sandbox.ErrForbidden)
}

func TestAJobTakesInputAndEndsWithTheSandbox(t *testing.T) {
	box, ctx := openWithCommands(t), t.Context()
	job := must(box.Start(ctx, sandbox.Command{Argv: []string{"cat"}}))
	assert.Equal(t, "ping\n", must(job.Input(ctx, "ping\n", time.Minute)).Output)
	assert.True(t, must(job.Output(ctx, 0)).Running)
	assert.False(t, must(job.Stop(ctx)).Running)

	job = must(box.Start(ctx, sandbox.Command{Script: "sleep 600"}))
	waited := make(chan error)
	go func() { waited <- failure(job.Output(ctx, time.Minute)) }()
	require.NoError(t, box.Close())
	require.Error(t, <-waited)
	assert.NoDirExists(t, box.Root())
}

func TestCutOutputIsKeptAndAJobIsWaitedFor(t *testing.T) {
	box, ctx := openWithCommands(t), t.Context()
	result := must(box.Run(ctx, sandbox.Command{Script: "seq 100000"}))
	assert.Equal(t, "288888:50000\n", must(box.SearchOutput(ctx, result.OutputID, "^50000$", result.OmittedAt)).Text)
	assert.Equal(t, "50000\n", must(box.ReadOutput(ctx, result.OutputID, 288888)).Text[:6])

	job := must(box.Start(ctx, sandbox.Command{Script: "echo ready; read go; exit 3"}))
	assert.True(t, must(job.WaitFor(ctx, "^ready", 0)).Awaited.Matched)
	must(job.Input(ctx, "\n", 0))
	assert.Equal(t, 3, must(job.Wait(ctx, 0)).ExitCode)
}
