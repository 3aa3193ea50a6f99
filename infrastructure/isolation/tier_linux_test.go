//go:build amd64 || arm64

package isolation

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOlderKernelsHaveMoreGaps(t *testing.T) {
	for _, abis := range [][2]int{{1, 2}, {5, 6}, {8, 9}} {
		older, newer := landlockGaps(abis[0]), landlockGaps(abis[1])
		assert.Subset(t, older, newer)
		assert.Len(t, older, len(newer)+1)
	}
}
