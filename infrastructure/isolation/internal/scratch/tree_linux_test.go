package scratch

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLinksAreNotFollowedAndLockedDirectoriesAre(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(outside+"/kept", make([]byte, 4<<20), 0o644))
	require.NoError(t, os.Symlink(outside, dir+"/link"))
	require.NoError(t, os.Mkdir(dir+"/locked", 0o755))
	require.NoError(t, os.WriteFile(dir+"/locked/file", []byte(strings.Repeat("x", 1<<20)), 0o444))
	require.NoError(t, os.Chmod(dir+"/locked", 0))

	assert.InDelta(t, 1<<20, sizeOf(dir), 1<<18)
	Empty(dir)
	assert.Zero(t, sizeOf(dir))
	assert.FileExists(t, outside+"/kept")
}

func TestATreeTooDeepToMeasureIsOverAnyLimitAndCanBeEmptied(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(dir+strings.Repeat("/d", 2*maxDepth+9), 0o755))
	assert.EqualValues(t, tooDeep, sizeOf(dir))
	Empty(dir)
	assert.Zero(t, sizeOf(dir))
}
