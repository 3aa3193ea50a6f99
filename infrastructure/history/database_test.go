package history

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSQLiteIsToldToFlushTheDrive(t *testing.T) {
	path := filepath.Join(t.TempDir(), "index")
	require.NoError(t, createDatabase(path, 0))
	db, err := openDatabase(path, 0)
	require.NoError(t, err)
	defer db.close()
	var on int
	_, err = db.query("PRAGMA fullfsync").one(&on)
	require.NoError(t, err)
	assert.Equal(t, 1, on)
}
