package config

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

func link(t *testing.T, target, path string) string {
	t.Helper()
	_ = os.Symlink(target, path)
	_, err := os.Readlink(path)
	need.That(t, err == nil, "symbolic links")
	return path
}

func TestOnlyTheDefaultRootIsCreated(t *testing.T) {
	home := fakeHome(t)
	root, err := Config{}.RootPath()
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(home, "mcp-sandbox"), root)
	assert.DirExists(t, root)

	root, err = Config{Root: "~/other"}.RootPath()
	require.NoError(t, err)
	assert.NoDirExists(t, root)
}

func TestEachRootHasOneStateFolder(t *testing.T) {
	home := fakeHome(t)
	state := func(c Config, root string) string {
		require.NoError(t, os.MkdirAll(root, 0o700))
		path, err := c.StatePath(root)
		require.NoError(t, err)
		return path
	}
	root := filepath.Join(home, "a", "my app")
	usual := state(Config{}, root)
	assert.Equal(t, filepath.Join(home, "state", "mcp-sandbox"), filepath.Dir(usual))
	assert.Regexp(t, `^my_app-[0-9a-f]{16}$`, filepath.Base(usual))
	assert.NoDirExists(t, usual)
	assert.NotEqual(t, usual, state(Config{}, filepath.Join(home, "b", "my app")))
	assert.Equal(t, filepath.Join(home, "mine", filepath.Base(usual)), state(Config{StateDir: "~/mine"}, root))
	assert.Equal(t, usual, state(Config{}, link(t, root, filepath.Join(home, "link"))))
}

func TestOwnFilesInTheRootAreSetApart(t *testing.T) {
	root := fakeHome(t)
	require.NoError(t, os.WriteFile(filepath.Join(root, "real.yaml"), []byte("state_dir: var/sandbox\naudit_log: audit.log"), 0o600))
	c := load(t, Sources{File: link(t, "real.yaml", filepath.Join(root, "link.yaml"))}).Config

	rules, err := c.Rules(link(t, root, filepath.Join(t.TempDir(), "root")), c.AuditLog)
	require.NoError(t, err)
	assert.Equal(t, "[link.yaml real.yaml]", fmt.Sprint(rules.ConfigFiles))
	assert.Contains(t, fmt.Sprint(rules.Private), "[var/sandbox state/mcp-sandbox audit.log")

	rules, err = c.Rules(t.TempDir())
	require.NoError(t, err)
	assert.Empty(t, rules.ConfigFiles)
	assert.Empty(t, rules.Private)

	c.StateDir = root
	_, err = c.Rules(root)
	require.ErrorIs(t, err, infrastructure.InvalidConfig)
}

func TestTheRunningProgramIsProtected(t *testing.T) {
	fakeHome(t)
	program, err := os.Executable()
	require.NoError(t, err)
	rules, err := Config{}.Rules(filepath.Dir(program))
	require.NoError(t, err)
	assert.Equal(t, "["+filepath.Base(program)+"]", fmt.Sprint(rules.ConfigFiles))
}

func TestDirectoryListsTakeAbsolutePathsOnlyIntoTheRoot(t *testing.T) {
	root := fakeHome(t)
	rules, err := Config{WriteDirs: []string{"./out/", "~/a", filepath.Join(root, "b", "c")}}.Rules(root)
	require.NoError(t, err)
	assert.Equal(t, "[out a b/c]", fmt.Sprint(rules.WriteDirs))

	_, err = Config{ReadDirs: []string{root + "-other"}}.Rules(root)
	require.ErrorContains(t, err, "MCP_SANDBOX_READ_DIRS")
}
