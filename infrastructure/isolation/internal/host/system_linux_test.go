package host

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyListedPublicSettingsAreShown(t *testing.T) {
	etc, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for name, mode := range map[string]os.FileMode{
		"shadow": 0o600, "npmrc": 0o644, "gitconfig": 0o600, "services": 0o644,
		"ssl/private/key": 0o644, "ssl/certs/ca": 0o644, "ssl/certs/key": 0o600,
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(etc+"/"+name), 0o755))
		require.NoError(t, os.WriteFile(etc+"/"+name, nil, 0o600))
		require.NoError(t, os.Chmod(etc+"/"+name, mode))
	}
	require.NoError(t, os.Chmod(etc+"/ssl/certs", 0o755))

	l := &Layout{Dirs: Dirs{Root: "/no/root", State: "/no/state"}, links: map[string]string{}, plain: map[string]bool{}}
	l.grantSettings(etc)
	assert.ElementsMatch(t, []string{etc + "/services", etc + "/ssl/certs"}, l.Grants())
	if os.Geteuid() == 0 {
		assert.Contains(t, l.Hidden(), etc+"/ssl/certs/key")
	}
}
