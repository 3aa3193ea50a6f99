package porttest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
)

// Isolator checks the contract of port.Isolator. A fake has to play these scripts: "cat", "exit 3",
// "echo out; echo err >&2; echo end" and "echo ready; sleep 600". It does nothing for any other.
// A real isolator needs a root that may be written, and bash.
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
	t.Run("confinement", func(t *testing.T) { confinement(t, isolator) })
}

// confinement judges by what gets through, not by exit codes, which differ between ways of refusing.
func confinement(t *testing.T, isolator port.Isolator) {
	const canary = "canary-of-the-suite"
	writable := port.View{Writable: []domain.RelativePath{{}}}
	run := func(view port.View, format string, args ...any) string {
		var output strings.Builder
		process, err := isolator.Start(t.Context(), port.Launch{Script: fmt.Sprintf(format, args...), View: view, Stdout: &output})
		require.NoError(t, err)
		process.Wait()
		return output.String()
	}
	outside := filepath.Join(t.TempDir(), "outside")
	require.NoError(t, os.WriteFile(outside, []byte(canary), 0o644))
	assert.NotContains(t, run(writable, "cat %s", command.Quote([]string{outside})), canary, "a file outside the root was read")
	run(writable, "rm -f %s", command.Quote([]string{outside}))
	assert.FileExists(t, outside, "a file outside the root was removed")

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	assert.NotContains(t, run(writable, "bash -c ': >/dev/tcp/127.0.0.1/%d' && echo %s", listener.Addr().(*net.TCPAddr).Port, canary), canary, "the host's loopback was reached")

	run(writable, "echo %s >probe", canary)
	defer run(writable, "rm -f probe")
	assert.NotContains(t, run(port.View{}, "echo changed >>probe; cat probe"), "changed", "a read-only root was written")
	if tier, _ := isolator.Tier(t.Context()); tier.Masks {
		probe := []domain.RelativePath{at("probe")}
		assert.NotContains(t, run(port.View{Writable: writable.Writable, Frozen: probe}, "echo thawed >>probe; cat probe"), "thawed", "a frozen file was written")
		assert.NotContains(t, run(port.View{Writable: writable.Writable, Masked: probe}, "cat probe"), canary, "a masked file was read")
	}
}
