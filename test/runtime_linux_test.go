package test

import (
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

// The tests of commands, jobs, rules and undo run in the sandbox-runtime tier too. These are for its other doors.

func TestSandboxRuntimeRunsRestrictedPython(t *testing.T) {
	t.Parallel()
	need.Program(t, "python3")
	s := harness.New(t).Serve(append(tierFlags(t, runtimeTier), "--python-memory-limit=64MB")...)
	assert.JSONEq(t, `{"result": 3, "stdout": "hi\n", "variables": {}}`, s.OK("run_python", harness.Args{"code": "print('hi')\n1 + 2"}).Text)
	s.Fails("timeout", "run_python", harness.Args{"timeout": 0.2, "code": "while True: pass"})
	hog := s.Fails("unavailable", "run_python", harness.Args{"code": "a = 'x' * 200_000_000\nwhile True: pass"})
	assert.Contains(t, hog.Text, "MCP_SANDBOX_PYTHON_MEMORY_LIMIT")
}

func TestSandboxRuntimeReachesOnlyListedHosts(t *testing.T) {
	t.Parallel()
	need.Program(t, "curl")
	listed, unlisted := newNetworkSite(t, httptest.NewServer, networkGreeting), newNetworkSite(t, httptest.NewServer, networkGreeting)
	s := serveConfined(t, harness.New(t), runtimeTier, "--allowed-domains", listed.host())
	assert.Equal(t, "hello", s.succeeds("curl -fsS "+listed.URL))
	assert.Contains(t, s.run("curl -fsS "+unlisted.URL).Notice, unlisted.host())
	assert.NotZero(t, s.run("curl -fsS --noproxy '*' "+listed.URL).Int("exit_code"))
	assert.Zero(t, unlisted.requests.Load())
}

func TestSandboxRuntimeServesTheHookAndExec(t *testing.T) {
	t.Parallel()
	b := harness.New(t).Write("a.txt", "old").Write(".env", confinedCanary)
	before := b.Snapshot(".")
	out := hookAsk(t, b, b.Root, harness.Args{"command": "cat .env; ls -A; echo $HOME > a.txt; exit 3"}, append(tierFlags(t, runtimeTier), "--profile=project")...).run(b)
	require.Equal(t, 3, out.Code, out.Stderr)
	assert.NotContains(t, out.Stdout, confinedCanary)
	assert.NotContains(t, out.Stdout, ".bashrc", "sandbox-runtime's placeholders stay out of the root")
	assert.Contains(t, b.Read("a.txt"), b.State)

	cliOK(t, b, "undo", "--profile=project")
	assert.Equal(t, before, b.Snapshot("."))
}

func TestDoctorGivesTheLineThatInstallsSandboxRuntime(t *testing.T) {
	t.Parallel()
	printed := cliOK(t, harness.New(t), "doctor", "--json", "--isolation", runtimeTier, "--sandbox-runtime", "no-such-srt").Stdout
	found := cliJSON[struct{ Commands, Python struct{ Reason string } }](t, printed)
	assert.Contains(t, found.Commands.Reason, "npm install --global @anthropic-ai/sandbox-runtime@")
	assert.Equal(t, found.Commands.Reason, found.Python.Reason)
}
