package osfs

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// obeyModes makes file modes bind the rest of this test even if the superuser runs it.
func obeyModes(t *testing.T) {
	runtime.LockOSThread() // capabilities belong to a thread
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var had [2]unix.CapUserData
	require.NoError(t, unix.Capget(&header, &had[0]))
	kept := had
	kept[0].Effective &^= 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_DAC_READ_SEARCH
	require.NoError(t, unix.Capset(&header, &kept[0]))
	t.Cleanup(func() { require.NoError(t, unix.Capset(&header, &had[0])) })
}

func TestWhatTheSystemDeniesIsPermissionDenied(t *testing.T) {
	r := newRepository(t)
	file := put(t, r, "locked/a", "")
	locked := filepath.Dir(file)
	t.Cleanup(func() { _ = os.Chmod(locked, 0o755) })
	obeyModes(t)

	require.NoError(t, os.Chmod(file, 0))
	assert.ErrorIs(t, errorOf(r.Open(at("locked/a"))), domain.PermissionDenied)

	require.NoError(t, os.Chmod(locked, 0o444))
	entries, err := r.List(at("locked"))
	require.NoError(t, err)
	assert.Equal(t, []domain.Entry{{Path: at("locked/a"), Kind: domain.File}}, entries)
	requireBadRoot(t, locked, "cannot be read")

	require.NoError(t, os.Chmod(locked, 0))
	requireBadRoot(t, locked, "cannot be read")
	for _, err := range []error{
		errorOf(r.sandbox.ResolvePath(at("locked/a"))), errorOf(r.sandbox.CanonicalizeAndCheck(file)),
		errorOf(r.List(at("locked"))), create(r, at("locked/b"), ""), r.Remove(at("locked/a")),
	} {
		require.ErrorIs(t, err, domain.PermissionDenied)
		assert.NotContains(t, err.Error(), r.Root())
	}
	assert.NoError(t, r.RemoveAll(at("locked")))
}

func TestARootThatWasRemovedSaysSo(t *testing.T) {
	r := newRepository(t)
	require.NoError(t, os.Remove(r.Root()))
	require.NoError(t, os.Mkdir(r.Root(), 0o755))
	assert.ErrorContains(t, create(r, at("a"), ""), "root was removed")
	assert.ErrorContains(t, r.Mkdir(at("a")), "root was removed")
}
