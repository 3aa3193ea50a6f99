package osfs

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure"
)

func requireBadRoot(t *testing.T, root, problem string) {
	t.Helper()
	_, err := NewPathSandbox(root)
	require.ErrorIs(t, err, infrastructure.InvalidConfig)
	assert.ErrorContains(t, err, `"`+root+`" `+problem)
	assert.ErrorContains(t, err, "MCP_SANDBOX_ROOT")
}

func TestARootMustBeADirectoryThatExists(t *testing.T) {
	r := newRepository(t)
	requireBadRoot(t, filepath.Join(r.Root(), "nothing"), "does not exist")
	requireBadRoot(t, "", "does not exist")
	requireBadRoot(t, put(t, r, "file", ""), "is not a directory")
}

func TestARelativeRootIsMadeAbsolute(t *testing.T) {
	root := newRepository(t).Root()
	t.Chdir(filepath.Dir(root))
	assert.Equal(t, root, openSandbox(t, "./box/").SandboxRoot())
}

func TestContainmentComparesComponents(t *testing.T) {
	s := newRepository(t).sandbox
	root := s.SandboxRoot()
	for path, within := range map[string]bool{
		root: true, root + "/": true, root + "/a/b": true, root + "/a/../b": true, root + "/..data": true,
		root + "-other": false, root + "/../box-other/a": false, filepath.Dir(root): false, "box": false, "": false,
	} {
		assert.Equal(t, within, s.IsWithinSandbox(path), path)
	}
}

func TestPathsResolveToHostPathsInside(t *testing.T) {
	r := newRepository(t)
	s, inside, outside := r.sandbox, put(t, r, "dir/a", ""), put(t, r, "../box-other/a", "")
	resolved, err := s.ResolvePath(at("dir/a"))
	require.NoError(t, err)
	assert.Equal(t, inside, resolved)
	assert.ErrorIs(t, errorOf(s.ResolvePath(at("dir/nothing"))), domain.FileNotFound)

	for _, path := range []string{inside, "dir/a", "dir/../dir/a", "../box/dir/a", r.Root() + "-other/../box/dir/a"} {
		resolved, err := s.CanonicalizeAndCheck(path)
		require.NoError(t, err, path)
		assert.Equal(t, inside, resolved)
	}
	assert.ErrorIs(t, errorOf(s.CanonicalizeAndCheck(inside+"x")), domain.FileNotFound)
	for _, path := range []string{outside, outside + "x", "..", "../box-other/a"} {
		assert.EqualError(t, errorOf(s.CanonicalizeAndCheck(path)), "forbidden: the path leads outside the sandbox", path)
	}
}
