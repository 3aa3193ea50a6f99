package history

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func TestOriginals(t *testing.T) {
	porttest.Originals(t, func(t *testing.T) (one, other port.Originals) {
		dir := t.TempDir()
		return NewOriginals(dir), NewOriginals(dir)
	})
}

func TestOriginalsThatNobodyTookAreDropped(t *testing.T) {
	originals := NewOriginals(t.TempDir())
	require.NoError(t, originals.Keep("refused", nil))
	require.NoError(t, os.Chtimes(originals.path("refused"), time.Time{}, time.Now().Add(-2*originalsLife)))
	require.NoError(t, originals.Keep("next", nil))
	_, err := originals.Take("refused")
	assert.ErrorIs(t, err, domain.FileNotFound)
}
