package gitview

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

const oddListing = "120000 a1 0\tm/link\x00100644 b2 0\tm/link/below\x00100644 c3 0\tm/../../up\x00100644 d4 0\t/m/absolute\x00" +
	"100755 e5 1\tm/both\x00100644 f6 2\tm/both\x00100644 a7 0\tmore\x00"

func TestAListingKeepsOnlyPlainMaskedNames(t *testing.T) {
	files, objects := parseListing(oddListing, []string{"m"})
	assert.Equal(t, []message.File{{Path: "m/link", Mode: message.ModeLink}, {Path: "m/both", Mode: message.ModeExecutable}}, files)
	assert.Equal(t, []string{"a1", "e5"}, objects)
}

func FuzzParseListing(f *testing.F) {
	f.Add(oddListing)
	f.Fuzz(func(t *testing.T, listing string) {
		files, _ := parseListing(listing, []string{"m"})
		for i, file := range files {
			assert.True(t, filepath.IsLocal(file.Path) && message.Within(file.Path, "m"), file.Path)
			for j, other := range files {
				assert.Equal(t, i == j, message.Within(file.Path, other.Path))
			}
		}
	})
}
