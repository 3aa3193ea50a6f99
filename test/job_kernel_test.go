//go:build linux

package test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func (c confined) startJob(command string) int {
	c.t.Helper()
	return c.OK("run_command", harness.Args{"command": command, "background": true}).Int("job_id")
}

// awaitOutput sends input, if any, and collects a job's output until it holds want.
func (c confined) awaitOutput(job int, input, want string) (output string) {
	c.t.Helper()
	args := harness.Args{"action": "output", "id": job, "wait": 1}
	if input != "" {
		output = c.OK("manage_job", harness.Args{"action": "input", "id": job, "input": input}).Text
	}
	for deadline := time.Now().Add(harness.Patience); !strings.Contains(output, want); {
		require.True(c.t, time.Now().Before(deadline), "no %q in %q", want, output)
		output += c.OK("manage_job", args).Text
	}
	return output
}

func TestADevServerRunsAsAJob(t *testing.T) {
	t.Parallel()
	b := harness.New(t).Write("index.html", "old page")
	needSystemPrograms(t, b, "python3", "curl")
	s := serveConfined(t, b, "namespaces")
	const serve, fetch = "python3 -u -m http.server --bind 127.0.0.1 8000", "curl -sS http://localhost:8000/"

	job := s.startJob(serve)
	s.awaitOutput(job, "", "Serving")
	assert.Equal(t, "old page", s.succeeds(fetch))
	s.OK("edit_file", harness.Args{"path": "index.html", "edits": []harness.Args{{"oldText": "old", "newText": "new"}}})
	assert.Equal(t, "new page", s.succeeds(fetch))

	s.OK("manage_job", harness.Args{"action": "stop", "id": job})
	const couldNotConnect = 7
	assert.Equal(t, couldNotConnect, s.run(fetch).Int("exit_code"))
	s.awaitOutput(s.startJob(serve), "", "Serving")
}

func TestAREPLIsDrivenThroughInput(t *testing.T) {
	inAllTiers(t, func(t *testing.T, tier string) {
		b := harness.New(t)
		needSystemPrograms(t, b, "python3")
		s := serveConfined(t, b, tier)
		job := s.startJob("python3 -qi")
		s.awaitOutput(job, "n = 6 * 7; n\n", "42")
		assert.NotContains(t, s.awaitOutput(job, "n + 1000\n", "1042"), "\n42", "output is given once")
	})
}

func TestJobsEndWithTheServer(t *testing.T) {
	inAllTiers(t, func(t *testing.T, tier string) {
		for _, end := range []func(confined){func(s confined) { s.Stop() }, func(s confined) { s.Kill() }} {
			script, alive := scatteringScript(t)
			s := serveConfined(t, harness.New(t), tier)
			s.startJob(script)
			awaitCount(t, alive, 3)
			end(s)
			awaitCount(t, alive, 0)
		}
	})
}

func TestAJobsFilesAreUndoneAndTheUsersEditsKept(t *testing.T) {
	inEachTier(t, func(t *testing.T, tier string) {
		b := harness.New(t).Write("notes.txt", "old")
		s := serveConfined(t, b, tier)
		job := s.startJob("echo ready; read go; mkdir out; echo built > out/a.txt; echo done; sleep 600")
		s.awaitOutput(job, "", "ready")

		b.Write("notes.txt", "the user's edit")
		s.OK("write_file", harness.Args{"path": "other.txt", "content": "x"})
		s.awaitOutput(job, "\n", "done")
		s.OK("manage_job", harness.Args{"action": "stop", "id": job})
		require.Equal(t, "built\n", b.Read("out/a.txt"))

		s.OK("undo", harness.Args{})
		assert.False(t, b.Exists("out/a.txt"))
		assert.Equal(t, "the user's edit", b.Read("notes.txt"))
		assert.True(t, b.Exists("other.txt"))
	})
}
