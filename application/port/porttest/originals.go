package porttest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Originals checks a port.Originals. newRoot returns the stores of two processes on a new root.
func Originals(t *testing.T, newRoot func(t *testing.T) (one, other port.Originals)) {
	file := port.Original{Path: at("a/\xff b"), State: domain.State{Kind: domain.File, Mode: 0o640, Size: 2, Digest: domain.Digest{1}}, Modified: 3, Content: []byte("\x00x")}
	missing := port.Original{Path: at("new")}

	t.Run("another process takes them, once", func(t *testing.T) {
		one, other := newRoot(t)
		require.NoError(t, one.Keep("../any key", []port.Original{missing, file}))
		taken, err := other.Take("../any key")
		require.NoError(t, err)
		assert.Equal(t, []port.Original{missing, file}, taken)
		_, err = one.Take("../any key")
		assert.ErrorIs(t, err, domain.FileNotFound)
	})
	t.Run("a key has only its latest", func(t *testing.T) {
		one, _ := newRoot(t)
		require.NoError(t, one.Keep("a", []port.Original{file}))
		require.NoError(t, one.Keep("b", []port.Original{file}))
		require.NoError(t, one.Keep("a", []port.Original{missing}))
		for key, want := range map[string]port.Original{"a": missing, "b": file} {
			taken, err := one.Take(key)
			require.NoError(t, err)
			assert.Equal(t, []port.Original{want}, taken)
		}
	})
}
