package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func TestCutOutputIsPagedAndSearched(t *testing.T) {
	b := harness.New(t).Write("../second/a.txt", "")
	s := b.Serve("--max-output", "2KB", b.Root, b.Path("../second"))
	needWorkingCommands(t, s)
	pages := func(args harness.Args) (all string) {
		for args != nil {
			page := s.OK("manage_job", args)
			all, args = all+page.Text, page.Next()
			assert.Equal(t, args != nil, strings.Contains(page.Notice, "To continue, call manage_job"))
		}
		return all
	}
	cut := s.OK("run_command", harness.Args{"command": "seq 5000", "cwd": b.Path("../second")})
	id, head := cut.Int("output_id"), strings.Index(cut.Text, "\n[")
	assert.Contains(t, cut.Notice, fmt.Sprintf(`{"action":"output","id":%d,"offset":%d}`, id, head))
	assert.Equal(t, countTo(5000), cut.Text[:head]+pages(harness.Args{"action": "output", "id": id, "offset": head}))
	assert.Equal(t, countTo(5000), pages(harness.Args{"action": "output", "id": id}))

	found := strings.Fields(pages(harness.Args{"action": "output", "id": id, "pattern": "0$"}))
	require.Len(t, found, 500)
	assert.Equal(t, "18:10", found[0])
	assert.Contains(t, s.OK("manage_job", harness.Args{"action": "output", "id": id, "pattern": "x"}).Notice, "No line matches")

	for cause, args := range map[string]harness.Args{
		"no RE2 regex":       {"action": "output", "id": id, "pattern": "("},
		"outside the output": {"action": "output", "id": id, "offset": 1 << 30},
		"no output with":     {"action": "output", "id": 99},
		"the action output":  {"action": "stop", "id": id, "offset": 0},
		"neither until":      {"action": "output", "id": id, "offset": 0, "until": "exit"},
		"output and input":   {"action": "list", "until": "exit"},
	} {
		assert.Contains(t, s.Fails("invalid_argument", "manage_job", args).Text, cause)
	}
}

func TestAQuickJobIsOneCall(t *testing.T) {
	s := harness.New(t).Serve("--max-output", "2KB")
	needWorkingCommands(t, s)
	built := s.OK("run_command", harness.Args{"command": "seq 5000; echo > a.txt; exit 3", "background": true, "wait": 100})
	assert.Subset(t, built.Meta, map[string]any{"running": false, "exit_code": 3.0, "change_id": 1.0, "output_id": built.Meta["job_id"]})
	assert.Regexp(t, `(?s)^1\n2\n.*bytes omitted.*\n5000\n$`, built.Text)
	assert.Equal(t, "11388:2500\n", s.OK("manage_job", harness.Args{"action": "output", "id": built.Int("job_id"), "pattern": "^2500$"}).Text)

	slow := s.OK("run_command", harness.Args{"command": "cat", "background": true, "wait": 0.05})
	assert.Contains(t, slow.Notice, "The wait ran out")
	id := slow.Int("job_id")
	assert.Equal(t, true, s.OK("manage_job", harness.Args{"action": "input", "id": id, "input": ">>> ", "until": ">>> $"}).Meta["matched"])
	assert.Contains(t, s.OK("manage_job", harness.Args{"action": "input", "id": id, "input": "\x04", "until": "never"}).Notice, "no line that until matches")

	s.Fails("invalid_argument", "run_command", harness.Args{"command": "echo", "wait": 1})
	s.Fails("invalid_argument", "run_command", harness.Args{"command": "cat", "background": true, "until": "("})
	assert.Len(t, s.OK("manage_job", harness.Args{"action": "list"}).Lines(), 2, "a bad until starts nothing")
}

func TestAWaitHoldsUpNoOtherCall(t *testing.T) {
	b := harness.New(t)
	needWorkingCommands(t, b.Serve())
	raw := b.Raw("--timeout", "10m").Initialize()
	raw.Post(1, "run_command", harness.Args{"command": "until [ -e go.txt ]; do sleep 0.02; done; echo ready; cat", "background": true, "until": "ready"})
	raw.Post(2, "write_file", harness.Args{"path": "go.txt", "content": ""})
	assert.Equal(t, "ready\n", raw.Results(2)[1].Text)

	raw.Post(3, "manage_job", harness.Args{"action": "input", "id": 1, "input": "a\n", "until": "exit"})
	raw.Post(4, "manage_job", harness.Args{"action": "input", "id": 1, "input": "\x04"})
	assert.Zero(t, raw.Results(2)[3].Int("exit_code"))
}
