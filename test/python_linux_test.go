package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

func servePython(t *testing.T, b *harness.Box, flags ...string) *harness.Server {
	need.Program(t, "python3")
	s := b.Serve(flags...)
	probe := s.Call("run_python", harness.Args{"code": "1"})
	need.That(t, probe.Code != "unavailable", "restricted Python: "+probe.Text)
	return s
}

func TestPythonThroughMCP(t *testing.T) {
	t.Parallel()
	b := harness.New(t).Write("half.py", "\ufeffdef resolve(n):\r\n    return 1 / n\r\n").Write(".env", "resolve = 1")
	s := servePython(t, b)

	assert.JSONEq(t, `{"result": 3, "stdout": "hi\n", "variables": {"a": [1, 2]}}`,
		s.OK("run_python", harness.Args{"code": "a = (1, 2)\nprint('hi')\nsum(a)"}).Text)
	assert.JSONEq(t, `{"results": [{"result": 0.5}, {"error": "ZeroDivisionError: division by zero (line 2)"}], "stdout": ""}`,
		s.OK("run_python", harness.Args{"path": "half.py", "batch": [][]int{{2}, {0}}}).Text)

	failed := s.Fails("invalid_argument", "run_python", harness.Args{"code": "print('so' + ' far')\na"})
	assert.Contains(t, failed.Text, "NameError", "nothing is left of the first call")
	assert.Contains(t, failed.Text+failed.Notice, "so far")

	s.Fails("timeout", "run_python", harness.Args{"timeout": 0.2, "code": "while True:\n  try:\n    while True: pass\n  except BaseException: pass"})
	s.Fails("forbidden", "run_python", harness.Args{"code": "import os"})
	s.Fails("forbidden", "run_python", harness.Args{"path": ".env"})
	assert.InDelta(t, 0.25, s.OK("run_python", harness.Args{"path": "half.py", "kwargs": harness.Args{"n": 4}}).JSON()["result"], 0)
}

func TestPythonSettingsReachTheDoor(t *testing.T) {
	t.Parallel()
	b := harness.New(t).Write("a.py", "resolve = int")
	config, audit := filepath.Join(b.Dir, "config.yaml"), filepath.Join(b.Dir, "audit.log")
	require.NoError(t, os.WriteFile(config, []byte("code_execution: {strict_mode: false}\nresolver: {enabled: false, log_executions: true}"), 0o600))
	s := servePython(t, b, "--config", config, "--audit-log", audit)

	assert.Contains(t, s.OK("run_python", harness.Args{"code": "import math\nmath.isqrt(1764)"}).Notice, "MCP_SANDBOX_ALLOWED_IMPORTS")
	s.Fails("forbidden", "run_python", harness.Args{"path": "a.py"})
	s.Stop()
	logged, err := os.ReadFile(audit)
	require.NoError(t, err)
	assert.Regexp(t, `"door":"python".*"input":"import math.*"output":"42"`, string(logged))

	assert.NotContains(t, b.Serve("--allow-python=false").Tools(), "run_python")
	assert.NotContains(t, b.Setenv("PATH="+b.Home).Serve().Tools(), "run_python")
}

// The example's files are the manual's code blocks, each after its name. The last is the expected output.
func TestPythonExampleInTheManual(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	servePython(t, b).Stop()
	manual, err := os.ReadFile("../docs/python.md")
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)`([\\w./]+)`:\n\n```\\w+\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	require.Len(t, blocks, 5)
	for _, block := range blocks[:4] {
		b.Write(block[1], block[2])
	}

	program := filepath.Join(b.Dir, "example")
	out, err := exec.Command(need.Program(t, "go"), "build", "-o", program, b.Path("main.go")).CombinedOutput()
	require.NoError(t, err, "%s", out)
	out, err = b.Program(program).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, blocks[4][2], b.Read(blocks[4][1]))
}
