package python

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

func writeScript(t *testing.T, path, body string) string {
	if runtime.GOOS == "windows" {
		t.Skip("Windows runs no shell scripts")
	}
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body), 0o755))
	return path
}

func TestNothingInsideTheRootIsUsed(t *testing.T) {
	root, elsewhere := tempDir(t), tempDir(t)
	planted := writeScript(t, filepath.Join(root, "bin", "python3"), "")
	honest := writeScript(t, filepath.Join(elsewhere, "bin", "python3"), "")
	require.NoError(t, os.Symlink(planted, filepath.Join(elsewhere, "python3")))
	require.NoError(t, os.Symlink(honest, filepath.Join(root, "python3")))
	require.NoError(t, os.Symlink(filepath.Join(root, "python3"), filepath.Join(elsewhere, "in-and-out")))

	t.Chdir(root)
	t.Setenv("PATH", "bin:"+root+":"+filepath.Dir(planted)+":"+elsewhere+":"+filepath.Dir(honest))
	found, err := locator{[]string{root}}.find("")
	require.NoError(t, err)
	assert.Equal(t, honest, found)

	for _, name := range []string{planted, "bin/python3", filepath.Join(elsewhere, "in-and-out"), filepath.Join(elsewhere, "python3"), filepath.Join(root, "python3")} {
		_, err := locator{[]string{root}}.find(name)
		assert.ErrorContains(t, err, "inside the root", name)
	}
}

func TestAMissingInterpreterNamesTheSetting(t *testing.T) {
	t.Setenv("PATH", tempDir(t))
	for _, name := range []string{"", "python3.0", filepath.Join(tempDir(t), "python")} {
		_, err := locator{}.find(name)
		require.ErrorIs(t, err, domain.Unavailable)
		assert.ErrorContains(t, err, "MCP_SANDBOX_PYTHON")
	}
}

func TestABrokenInterpreterIsUnavailable(t *testing.T) {
	for _, body := range []string{"exit 1", "echo /bin/false"} {
		runner := newRunner(t, Options{Interpreter: writeScript(t, filepath.Join(tempDir(t), "python3"), body)})
		_, err := runner.Start(t.Context())
		require.ErrorIs(t, err, domain.Unavailable)
		assert.ErrorContains(t, err, "CPython 3.9 or later")
	}
}

func TestVirtualEnvironmentsBehindAShim(t *testing.T) {
	for _, kind := range []string{"--symlinks", "--copies"} {
		env := filepath.Join(tempDir(t), "env")
		shim := writeScript(t, filepath.Join(tempDir(t), "shims", "python3"), `exec "`+env+`/bin/python" "$@"`)
		runner := newRunner(t, Options{Interpreter: shim, OneShot: true})
		need.That(t, exec.Command(need.Program(t, "python3"), "-m", "venv", "--without-pip", kind, env).Run() == nil, "Python's venv module")
		packages, err := filepath.Glob(filepath.Join(env, "lib", "*", "site-packages"))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(packages[0], "installed.py"), []byte("import math\nanswer = 42"), 0o644))

		assert.Equal(t, "42", valueOf(t, runner, script("import installed\ninstalled.answer", "installed")), kind)
	}
}
