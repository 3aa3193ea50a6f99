package python

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

// extraPythons names more interpreters to test, separated as in PATH.
const extraPythons = "MCP_TEST_PYTHONS"

func tempDir(t testing.TB) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return dir
}

func newRunner(t testing.TB, options Options) *Runner { return newRunnerOn(t, "auto", options) }

func newRunnerOn(t testing.TB, tier string, options Options) *Runner {
	options.Root, options.Memory = tempDir(t), 256<<20
	isolator := isolation.New(isolation.Options{Root: options.Root, StateDir: tempDir(t), Tier: tier, MemoryLimit: 4 << 30})
	t.Cleanup(func() { require.NoError(t, isolator.Close()) })
	_, err := isolator.Tier(t.Context())
	need.That(t, err == nil, "the isolation tier "+tier)
	runner := New(options, isolator)
	t.Cleanup(func() { require.NoError(t, runner.Close()) })
	need.That(t, options.Interpreter != "" || runner.Available() == nil, "python3 on PATH")
	return runner
}

// onEachPython runs a test on the system's interpreter and on the extra ones, in both kinds of process.
func onEachPython(t *testing.T, test func(t *testing.T, runner *Runner)) {
	t.Parallel()
	for _, interpreter := range append([]string{""}, filepath.SplitList(os.Getenv(extraPythons))...) {
		t.Run(filepath.Base(interpreter), func(t *testing.T) { inBothKinds(t, "auto", interpreter, test) })
	}
}

// inBothKinds runs a test on processes that are started anew, and on forks.
func inBothKinds(t *testing.T, tier, interpreter string, test func(t *testing.T, runner *Runner)) {
	t.Run("started", func(t *testing.T) { test(t, newRunnerOn(t, tier, Options{Interpreter: interpreter, OneShot: true})) })
	t.Run("forked", func(t *testing.T) { test(t, forking(t, newRunnerOn(t, tier, Options{Interpreter: interpreter}))) })
}

// forking makes a runner's first call, after which its processes are forks.
func forking(t testing.TB, runner *Runner) *Runner {
	valueOf(t, runner, script("1"))
	for _, spare := range awaitSpares(runner) {
		require.NotNil(t, spare.interpreter.parent)
	}
	return runner
}

func onEachTier(t *testing.T, test func(t *testing.T, tier string)) {
	for _, tier := range []string{"namespaces", "landlock"} {
		t.Run(tier, func(t *testing.T) { test(t, tier) })
	}
}

// script is a request to run source as a main program, with imports beside the default ones.
func script(source string, imports ...string) port.PythonRequest {
	return port.PythonRequest{MaxStdout: 1000, Program: &port.PythonProgram{
		Name: "<code>", Source: []byte(source), Main: true, Imports: append(imports, domain.DefaultImports()...), Strict: true,
	}}
}

func function(source string, call port.PythonCall, imports ...string) port.PythonRequest {
	request := script(source, imports...)
	request.Program.Main, request.Call = false, &call
	return request
}

func start(t testing.TB, runner *Runner) port.PythonProcess {
	process, err := runner.Start(t.Context())
	require.NoError(t, err, "%v", errors.Unwrap(err))
	return process
}

func run(t testing.TB, runner *Runner, request port.PythonRequest) (port.PythonResult, error) {
	process := start(t, runner)
	defer process.Close()
	return process.Run(t.Context(), request)
}

func valueOf(t testing.TB, runner *Runner, request port.PythonRequest) string {
	result, err := run(t, runner, request)
	require.NoError(t, err)
	return string(result.Value)
}

func marshal(t testing.TB, value any) json.RawMessage {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return text
}

// awaitSpares returns the spare processes once they are ready, and leaves them in the pool.
func awaitSpares(runner *Runner) (ready []*process) {
	runner.mu.Lock()
	defer runner.mu.Unlock()
	for range runner.unclaimed {
		ready = append(ready, (<-runner.spares).process)
	}
	for _, spare := range ready {
		runner.spares <- started{process: spare}
	}
	return ready
}
