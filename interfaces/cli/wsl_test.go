package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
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
