package kernel

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReleasesAreComparedByNumber(t *testing.T) {
	for release, want := range map[string]bool{"6.11.0-9-generic": true, "7.0": true, "6.8.12": false, "5.15.167.4-microsoft-standard-WSL2": false, "": false} {
		assert.Equal(t, want, ReleaseIsAtLeast(release, 6, 11), release)
	}
}
