package python

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func TestTheKernelIsTheBoundary(t *testing.T) {
	const source = `import os, socket, threading
def attempt(what, *args):
    if what == "read": return os.read(os.open(args[0], os.O_RDONLY), 9).decode()
    if what == "connect": return bool(socket.create_connection(args, 5))
    if what == "fork": return os.fork() or os._exit(0)
    if what == "spawn": return os.posix_spawn("/bin/true", ["true"], {})
    if what == "environment": return os.environ[args[0]]
    thread = threading.Thread(target=print)
    thread.start()
    thread.join()
    return what`
	t.Setenv("PYTHON_CANARY", "canary")
	onEachTier(t, func(t *testing.T, tier string) {
		inBothKinds(t, tier, "", func(t *testing.T, runner *Runner) {
			inside, outside := filepath.Join(runner.options.Root, "canary"), filepath.Join(tempDir(t), "canary")
			require.NoError(t, os.WriteFile(inside, []byte("canary"), 0o644))
			require.NoError(t, os.WriteFile(outside, []byte("canary"), 0o644))
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			require.NoError(t, err)
			defer listener.Close()

			batch := [][]any{
				{"thread"}, {"read", inside}, {"read", outside}, {"connect", "127.0.0.1", listener.Addr().(*net.TCPAddr).Port},
				{"fork"}, {"spawn"}, {"environment", "PYTHON_CANARY"},
			}
			result, err := run(t, runner, function(source, port.PythonCall{Function: "attempt", Batch: marshal(t, batch)}, "os", "socket", "threading"))
			require.NoError(t, err)
			require.Len(t, result.Rows, len(batch))
			assert.Equal(t, `"thread"`, string(result.Rows[0].Value))
			for i, row := range result.Rows[1:] {
				assert.Regexp(t, "^(FileNotFound|Permission|OS|ConnectionRefused|BlockingIO|Key)Error", row.Error, "%v gave %s", batch[i+1], row.Value)
			}
		})
	})
}

func TestRunawaysEndWithTheOutputSoFar(t *testing.T) {
	onEachPython(t, func(t *testing.T, runner *Runner) {
		for source, want := range map[string]string{
			"a = []\nwhile True: a.append(bytes(1 << 20))": "MCP_SANDBOX_PYTHON_MEMORY_LIMIT",
			"while True: print('a' * 99999)":               "printing more than 16 MB",
			"import os\nos.abort()":                        "crashed",
			"import os\nos._exit(0)":                       "exited with code 0",
		} {
			result, err := run(t, runner, script("print('so far', end='')\n"+source, "os"))
			assert.ErrorContains(t, err, want, source)
			assert.Regexp(t, "^so far", result.Stdout, source)
			assert.Less(t, len(result.Stdout), 1100)
		}
		assert.Equal(t, "1", valueOf(t, runner, script("1")))
	})
}

func TestAResultHasALimit(t *testing.T) {
	t.Parallel()
	_, err := run(t, newRunner(t, Options{OneShot: true}), script("'a' * (65 << 20)"))
	require.ErrorIs(t, err, domain.InvalidArgument)
	assert.ErrorContains(t, err, "larger than 64 MB")
}

func TestEndlessLoopsAreStopped(t *testing.T) {
	onEachPython(t, func(t *testing.T, runner *Runner) {
		for _, loop := range []string{
			"while True:\n  try:\n    while True: pass\n  except BaseException: pass",
			"import re\nre.match('(a+)+$', 'a' * 99 + 'b')",
		} {
			running := start(t, runner)
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				defer cancel()
				for t.Context().Err() == nil && !running.(*process).printed.begun() {
					time.Sleep(time.Millisecond)
				}
			}()
			result, err := running.Run(ctx, script("print('so far', end='')\n"+loop))
			require.ErrorIs(t, err, context.Canceled)
			assert.Equal(t, "so far", result.Stdout)
		}
	})
}

func (o *output) begun() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.undecided) > 0
}

func TestPrintingCannotCorruptTheResult(t *testing.T) {
	const source = `import os, sys
print('{"value":1}')
os.write(1, b'{"value":2}\n\xff')
print("!", file=sys.stderr)
sys.stdout.close()
[3, sys.stdin.read()]`
	onEachPython(t, func(t *testing.T, runner *Runner) {
		result, err := run(t, runner, script(source, "os", "sys"))
		require.NoError(t, err)
		assert.Equal(t, `[3,""]`, string(result.Value))
		assert.Equal(t, "{\"value\":1}\n{\"value\":2}\n\uFFFD!\n", result.Stdout)
	})
}

func TestOutputKeepsHeadAndTailHoweverItArrives(t *testing.T) {
	const stream = "0123456789abcdefghijklmnopqrstuvwxyzMARKMARKER"
	for size := 1; size <= len(stream); size++ {
		o := newOutput(nil)
		complete := o.expect("MARKER", 10)
		for rest := stream; rest != ""; rest = rest[min(size, len(rest)):] {
			fmt.Fprint(o, rest[:min(size, len(rest))])
		}
		<-complete
		text, omitted, _ := o.take()
		require.Equal(t, "01234\n[30 bytes left out]\nzMARK", text)
		require.EqualValues(t, 30, omitted)
	}
}

func TestSparesAreUsedOnceAndReplacedIfTheyDie(t *testing.T) {
	t.Parallel()
	runner := newRunner(t, Options{})
	require.Empty(t, awaitSpares(runner))
	const source = "import re\nseen = hasattr(re, 'mark')\nre.mark = 1\nseen"
	for range 3 {
		require.Equal(t, "false", valueOf(t, runner, script(source)))
	}
	require.Len(t, awaitSpares(runner), spareProcesses)

	for _, spare := range awaitSpares(runner) {
		spare.interpreter.confined.Kill()
		<-spare.exited
	}
	assert.Equal(t, "false", valueOf(t, runner, script(source)))

	require.NoError(t, runner.Close())
	_, err := runner.Start(t.Context())
	assert.ErrorIs(t, err, domain.Unavailable)
}
