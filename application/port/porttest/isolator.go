package porttest

import (
	"bufio"
	"context"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
)

// Isolator checks the contract of port.Isolator. A fake has to play these scripts: "cat", "exit 3",
// "echo out; echo err >&2; echo end" and "echo ready; sleep 600".
func Isolator(t *testing.T, isolator port.Isolator) {
	start := func(t *testing.T, launch port.Launch) port.Process {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel() // it bounds only the start
		process, err := isolator.Start(ctx, launch)
		require.NoError(t, err)
		t.Cleanup(process.Kill)
		return process
	}
	sleeper := func(t *testing.T) port.Process {
		reader, writer := io.Pipe()
		process := start(t, port.Launch{Script: "echo ready; sleep 600", Stdout: writer})
		_, err := bufio.NewReader(reader).ReadString('\n')
		require.NoError(t, err)
		return process
	}

	t.Run("the tier has a name", func(t *testing.T) {
		require.True(t, isolator.Supported())
		tier, err := isolator.Tier(t.Context())
		require.NoError(t, err)
		assert.NotEmpty(t, tier.Name)
	})
	t.Run("the exit code comes back", func(t *testing.T) {
		process := start(t, port.Launch{Script: "exit 3"})
		assert.Equal(t, port.Exit{Code: 3}, process.Wait())
		assert.Empty(t, process.RefusedHosts())
	})
	t.Run("all output is delivered before Wait returns", func(t *testing.T) {
		input := strings.Repeat("line\x00\xff\n", 100_000)
		var output strings.Builder
		start(t, port.Launch{Script: "cat", Stdin: strings.NewReader(input), Stdout: &output}).Wait()
		assert.True(t, output.String() == input, "%d of %d bytes came back", output.Len(), len(input))
	})
	t.Run("no input is empty input", func(t *testing.T) {
		assert.Equal(t, port.Exit{}, start(t, port.Launch{Script: "cat"}).Wait())
	})
	t.Run("one writer gets both streams in order, and two get one each", func(t *testing.T) {
		const script = "echo out; echo err >&2; echo end"
		var both, stdout, stderr strings.Builder
		start(t, port.Launch{Script: script, Stdout: &both, Stderr: &both}).Wait()
		start(t, port.Launch{Script: script, Stdout: &stdout, Stderr: &stderr}).Wait()
		assert.Equal(t, []string{"out\nerr\nend\n", "out\nend\n", "err\n"}, []string{both.String(), stdout.String(), stderr.String()})
	})
	t.Run("Wait does not wait for input that nobody reads", func(t *testing.T) {
		reader, writer := io.Pipe()
		defer writer.Close()
		assert.Equal(t, 3, start(t, port.Launch{Script: "exit 3", Stdin: reader}).Wait().Code)
	})
	t.Run("Kill may be repeated", func(t *testing.T) {
		process := sleeper(t)
		process.Kill()
		process.Kill()
		assert.Equal(t, port.Exit{Code: 137}, process.Wait())
	})
	t.Run("a signal shows in the exit code", func(t *testing.T) {
		process := sleeper(t)
		process.Signal(syscall.SIGTERM)
		assert.Equal(t, port.Exit{Code: 143}, process.Wait())
	})
	t.Run("a cancelled start starts nothing", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := isolator.Start(ctx, port.Launch{Script: "exit 3"})
		assert.ErrorIs(t, err, context.Canceled)
	})
}
