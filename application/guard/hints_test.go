package guard_test

import (
	"bytes"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
)

// failing runs a command that prints output and fails, and returns its notices.
func (w *world) failing(output string) []domain.Notice {
	w.play = func(_ context.Context, launch port.Launch) port.Exit {
		_, _ = io.WriteString(launch.Stderr, strings.Repeat("noise\n", 10000)+output)
		return port.Exit{Code: 1}
	}
	outcome, err := w.Run(w.ctx, guard.Command{Script: "cat a", Stdout: io.Discard, Stderr: io.Discard})
	require.NoError(w.t, err)
	return outcome.Notices
}

func TestAHintNamesOnlyWhatWasRefused(t *testing.T) {
	w := newWorld(t, tree{"my keys": "<dir>", "my keys/id_rsa": "", ".aws": "<dir>", ".aws/config": "", "plain": ""})
	for output, want := range map[string]string{
		"cat: 'my keys/id_rsa': Permission denied":                                "my keys/id_rsa",
		"cat: my keys/id_rsa: Permission denied":                                  "my keys/id_rsa",
		"cat: id_rsa: Permission denied":                                          "my keys/id_rsa",
		"Error: EACCES: open '" + w.files.Root() + "/my keys/id_rsa'":             "my keys/id_rsa",
		"FileNotFoundError: [Errno 2] No such file or directory: './.aws/config'": ".aws",
		"":                                "",
		"FAIL: TestReads my keys/id_rsa":  "",
		"cat: plain: Permission denied":   "",
		"cat: id_rsa: No such file":       "",
		"ERROR: failed to resolve a.js/x": "",
	} {
		notices := w.failing(output)
		if want == "" {
			assert.Empty(t, notices, output)
			continue
		}
		require.Len(t, notices, 1, output)
		assert.Equal(t, []domain.Breach{{Path: p(want), Rule: domain.SecretRule}}, notices[0].Breaches, output)
	}
}

func TestAHostIsNamedThoughThereIsNoProxyToRefuseIt(t *testing.T) {
	w := newWorld(t, nil)
	for _, output := range []string{
		"curl: (6) Could not resolve host: pkg.example.test",
		"fatal: unable to access 'https://pkg.example.test/a/': Could not resolve host: pkg.example.test",
		"npm error request to https://pkg.example.test/a failed, reason: getaddrinfo EAI_AGAIN pkg.example.test",
		`Get "https://pkg.example.test/a": dial tcp: lookup pkg.example.test on [::1]:53: read udp: connection refused`,
		"java.net.UnknownHostException: pkg.example.test",
		"NameResolutionError(\"<connection>: Failed to resolve 'pkg.example.test' ([Errno -3])\")",
	} {
		assert.Equal(t, []domain.Notice{{Kind: domain.HostsRefused, Names: []string{"pkg.example.test"}}}, w.failing(output), output)
	}
	assert.Empty(t, w.failing(`[vite]: Rollup failed to resolve import "a.js"`))
}

func TestGitThatTurnsOutToNeedWritingRunsAgain(t *testing.T) {
	w := newWorld(t, nil)
	w.play = func(_ context.Context, launch port.Launch) port.Exit {
		if len(launch.View.Writable) == 0 {
			_, _ = io.WriteString(launch.Stdout, "open .git/cache: read-only file system\nfatal: a: clean filter failed\n")
			return port.Exit{Code: 128}
		}
		_, _ = io.WriteString(launch.Stdout, " M a\n")
		return port.Exit{}
	}
	var output bytes.Buffer
	outcome, err := w.Run(w.ctx, guard.Command{Script: "git status", Stdout: &output, Stderr: &output})
	require.NoError(t, err)
	assert.Equal(t, []any{command.Sandbox, 0, " M a\n"}, []any{outcome.Route, outcome.ExitCode, output.String()})

	output.Reset()
	outcome, err = w.Run(w.ctx, guard.Command{Script: "cat log", Stdout: &output, Stderr: &output})
	require.NoError(t, err)
	assert.Equal(t, command.Fast, outcome.Route)
	assert.Contains(t, output.String(), "clean filter failed")
}
