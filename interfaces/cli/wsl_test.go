package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
)

func TestWindowsPathsBecomeThoseOfOneDistribution(t *testing.T) {
	var paths wslPaths
	for given, want := range map[string]string{
		`C:\Users\Zoë\my [work]`: "/mnt/c/Users/Zoë/my [work]", `d:\`: "/mnt/d", `\\?\E:\a`: "/mnt/e/a", "": "",
		`\\wsl.localhost\Ubuntu\home\zoe`: "/home/zoe", `\\WSL$\Ubuntu\srv`: "/srv",
	} {
		assert.Equal(t, want, paths.translate(given))
	}
	assert.Equal(t, wslPaths{distribution: "Ubuntu"}, paths)

	for given, want := range map[string]string{`\\wsl$\Debian\home`: "two distributions", `\\server\share\a`: "cannot reach", `bin\program`: "cannot reach"} {
		failing := paths
		failing.translate(given)
		assert.ErrorContains(t, failing.err, want)
	}
}

func TestThePathsInPatternsAndDirectoryListsAreTranslated(t *testing.T) {
	t.Setenv("HOME", `C:\Users\zoe`)
	t.Setenv("USERPROFILE", `C:\Users\zoe`)
	loaded, err := config.Load(config.Sources{})
	require.NoError(t, err)
	c := &loaded.Config
	c.Secrets, c.Protected, c.CommandSecrets = []string{`C:\app\keys`, `!C:/app/.env`, "*.pem"}, []string{`~\app\ci`}, []string{`sub\.env`}
	c.ReadDirs, c.WriteDirs = []string{`C:\app\src`}, []string{`C:\app\out`, `docs\new`}
	argv, err := serveInWSL(usualInWSL, loaded)
	require.NoError(t, err)
	assert.Subset(t, argv, []string{
		"--secrets=/mnt/c/app/keys,!/mnt/c/app/.env,*.pem", "--protected=/mnt/c/Users/zoe/app/ci", "--command-secrets=sub/.env",
		"--read-dirs=/mnt/c/app/src", "--write-dirs=/mnt/c/app/out,docs/new",
	})

	c.Secrets = []string{`\\server\share\keys`}
	_, err = serveInWSL(usualInWSL, loaded)
	assert.ErrorContains(t, err, "cannot reach")
}
