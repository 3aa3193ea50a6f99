//go:build linux

package test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

func TestCommandsReachNothingOutside(t *testing.T) {
	inEachTier(t, func(t *testing.T, tier string) {
		need.Program(t, "bash")
		b := harness.New(t).Write("../outside/secret", confinedCanary).Write("../home/.ssh/id", confinedCanary)
		b.Symlink("../outside", "link").Setenv("API_TOKEN=" + confinedCanary)
		var connections atomic.Int32
		host := httptest.NewUnstartedServer(http.NotFoundHandler())
		host.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
		host.Start()
		defer host.Close()
		s := serveConfined(t, b, tier)
		s.OK("write_file", harness.Args{"path": "a.txt", "content": confinedCanary})
		s.OK("delete_file", harness.Args{"path": "a.txt"})
		outside, home := b.Snapshot("../outside"), b.Snapshot("../home")

		for _, command := range []string{
			"cat ../outside/secret", "cat link/secret", "cat " + b.Home + "/.ssh/id", "ls " + b.Home, "ls " + b.State,
			"echo x > link/new", "echo x >> link/secret", "rm link/secret", "mv link/secret .", "ln link/secret copy",
			"truncate -s0 link/secret", "chmod 600 link/secret", "touch -d yesterday link/secret", "touch " + b.Home + "/.bashrc",
			"printenv API_TOKEN", fmt.Sprintf("cat /proc/%d/environ", s.PID()),
			fmt.Sprintf("echo > /dev/tcp/127.0.0.1/%d", host.Listener.Addr().(*net.TCPAddr).Port),
		} {
			result := s.run(command)
			assert.NotContains(t, []int{0, 127}, result.Int("exit_code"), "%s\n%s", command, result.Text)
			assert.NotContains(t, result.Text, confinedCanary, command)
		}
		assert.NotContains(t, s.run("env; grep -rs canary ..").Text, confinedCanary)
		assert.Equal(t, outside, b.Snapshot("../outside"))
		assert.Equal(t, home, b.Snapshot("../home"))
		assert.Zero(t, connections.Load())
	})
}

func TestNoDescendantOutlivesATimeout(t *testing.T) {
	inAllTiers(t, func(t *testing.T, tier string) {
		script, alive := scatteringScript(t)
		s := serveConfined(t, harness.New(t), tier)
		result := s.Fails("timeout", "run_command", harness.Args{"command": "trap '' TERM; echo started; " + script, "timeout": 2})
		assert.Contains(t, result.Text, "started")
		assert.Zero(t, alive())
	})
}

func TestNoDescendantOutlivesCancellationOrTheServer(t *testing.T) {
	inAllTiers(t, func(t *testing.T, tier string) {
		script, alive := scatteringScript(t)
		s := serveConfined(t, harness.New(t), tier)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go func() { _, _ = s.Try(ctx, "run_command", harness.Args{"command": script}) }()
		awaitCount(t, alive, 3)
		cancel()
		awaitCount(t, alive, 0)

		go func() { _, _ = s.Try(t.Context(), "run_command", harness.Args{"command": script}) }()
		awaitCount(t, alive, 3)
		s.Kill()
		awaitCount(t, alive, 0)
	})
}

// A sandbox denies namespaces and allows Landlock, as Docker does, so the binary is run inside itself.
func TestWhereNamespacesAreDeniedLandlockTakesOver(t *testing.T) {
	t.Parallel()
	b := harness.New(t).Write("inner/a.txt", "inside\n").Write("beside.txt", confinedCanary)
	binary := harness.Binary(t)
	s := serveConfined(t, b, "namespaces", "--read-paths", binary)
	inner := func(flags, script string) harness.Result {
		return s.run(fmt.Sprintf("cd inner && API_TOKEN=%s %s exec --state-dir /tmp/state %s -c '%s'", confinedCanary, binary, flags, script))
	}

	result := inner("", "cat a.txt; echo made > b.txt; env; cat ../beside.txt; echo x > ../new.txt")
	assert.Contains(t, result.Text, "inside\n")
	assert.NotContains(t, result.Text, confinedCanary)
	assert.True(t, b.Exists("inner/b.txt"))
	assert.False(t, b.Exists("new.txt"))

	result = inner("--secrets a.txt", "cat a.txt")
	assert.Equal(t, 125, result.Int("exit_code"))
	assert.Contains(t, result.Text, "--isolation landlock")
	assert.Equal(t, "inside\n", inner("--secrets a.txt --isolation landlock", "cat a.txt").Text)

	assert.Equal(t, 125, inner("--isolation namespaces", "true").Int("exit_code"))
	assert.Contains(t, inner("--allowed-domains example.test", "true").Text, "MCP_SANDBOX_ALLOWED_DOMAINS")
}
