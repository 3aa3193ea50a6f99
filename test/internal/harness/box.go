package harness

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience is how long a test waits for anything. It only turns a hang into a failure, so it is generous.
const Patience = 2 * time.Minute

// Box is one user's machine in small. Every process started from it shares its root and state.
type Box struct {
	Dir   string // holds the other three, and is the place for files outside the root
	Root  string
	Home  string
	State string

	t   testing.TB
	env []string
}

// New makes an empty root, named "box". Processes get it as MCP_SANDBOX_ROOT, and State as MCP_SANDBOX_STATE_DIR.
func New(t testing.TB) *Box {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	b := &Box{t: t, Dir: dir, Root: filepath.Join(dir, "box"), Home: filepath.Join(dir, "home"), State: filepath.Join(dir, "state")}
	require.NoError(t, os.Mkdir(b.Root, 0o755))
	require.NoError(t, os.Mkdir(b.Home, 0o755))
	t.Cleanup(func() { makeRemovable(dir) })
	b.env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "MCP_SANDBOX_") || strings.HasPrefix(pair, "XDG_") || strings.HasPrefix(pair, "GIT_")
	})
	b.Setenv("HOME="+b.Home, "MCP_SANDBOX_ROOT="+b.Root, "MCP_SANDBOX_STATE_DIR="+b.State)
	if runtime.GOOS == "windows" {
		data := filepath.Join(b.Home, "AppData")
		b.Setenv("USERPROFILE="+b.Home, "APPDATA="+filepath.Join(data, "Roaming"), "LOCALAPPDATA="+filepath.Join(data, "Local"))
	}
	return b
}

// makeRemovable opens up read-only directories, such as Go's module cache, which only root could otherwise remove.
func makeRemovable(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
}

// Setenv gives later processes these NAME=value pairs. An empty value unsets one of the sandbox's settings.
func (b *Box) Setenv(pairs ...string) *Box {
	b.env = append(b.env, pairs...)
	return b
}

// Path returns the host path of a slash-separated name in the root. "../x" lies outside it.
func (b *Box) Path(name string) string { return filepath.Join(b.Root, filepath.FromSlash(name)) }

// Write creates a file and its parents, behind the sandbox's back.
func (b *Box) Write(name, content string) *Box {
	b.t.Helper()
	require.NoError(b.t, os.MkdirAll(filepath.Dir(b.Path(name)), 0o755))
	require.NoError(b.t, os.WriteFile(b.Path(name), []byte(content), 0o644))
	return b
}

// Symlink makes name a link to target. It skips the test where links cannot be made, as on most Windows machines.
func (b *Box) Symlink(target, name string) *Box {
	b.t.Helper()
	require.NoError(b.t, os.MkdirAll(filepath.Dir(b.Path(name)), 0o755))
	err := os.Symlink(target, b.Path(name))
	if _, unreadable := os.Readlink(b.Path(name)); unreadable != nil && runtime.GOOS == "windows" {
		b.t.Skip("needs symbolic links")
	}
	require.NoError(b.t, err)
	return b
}

// Read returns a file's bytes as the disk has them.
func (b *Box) Read(name string) string {
	b.t.Helper()
	content, err := os.ReadFile(b.Path(name))
	require.NoError(b.t, err)
	return string(content)
}

// Exists reports whether the disk has anything, even a dangling link, under the name.
func (b *Box) Exists(name string) bool {
	_, err := os.Lstat(b.Path(name))
	return err == nil
}

// Snapshot maps every path beneath the named directory to its mode and its content or link target.
// It leaves out the quota report.
func (b *Box) Snapshot(name string) map[string]string {
	b.t.Helper()
	top, tree := b.Path(name), map[string]string{}
	require.NoError(b.t, filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == top || strings.HasPrefix(entry.Name(), ".mcp-quota.json") {
			return err
		}
		tree[filepath.ToSlash(path[len(top)+1:])], err = describe(path)
		return err
	}))
	return tree
}

func describe(path string) (string, error) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return "", err
	case info.Mode().IsRegular():
		content, err := os.ReadFile(path)
		return info.Mode().String() + " " + string(content), err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return "-> " + target, err
	}
	return info.Mode().String(), nil
}
