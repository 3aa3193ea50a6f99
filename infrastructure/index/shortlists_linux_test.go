package index

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

func TestAShortlistHoldsUntilItsDirectoryChanges(t *testing.T) {
	file := filepath.Join(t.TempDir(), "shortlists")
	f := newFixture(t, Options{ShortlistFile: file})
	need.That(t, isLocal(f.files.Root()), "a local temporary directory")
	for i := range minShortlisted {
		f.put(fmt.Sprint(i, "/plain"), "")
	}
	f.put("0/.key \xff", "")
	scan := func(key string) (kept []string, listed int) {
		lists := f.Shortlists(key)
		defer lists.Save()
		for i := range minShortlisted {
			var asked bool
			entries, err := lists.Names(domain.ListedPath(fmt.Sprint(i)), func(entry domain.Entry) bool {
				asked = true
				return strings.HasPrefix(entry.Path.Name(), ".")
			})
			require.NoError(t, err)
			for _, entry := range entries {
				assert.Equal(t, domain.File, entry.Kind)
				kept = append(kept, entry.Path.String())
			}
			if asked {
				listed++
			}
		}
		return kept, listed
	}
	settle := func() { // until the directories' times are too old to come again
		require.Eventually(t, func() bool { _, listed := scan("a"); return listed == 0 }, time.Minute, 10*time.Millisecond)
	}
	settle()

	before, err := os.Stat(f.path("7"))
	require.NoError(t, err)
	f.put("7/.new", "")
	require.NoError(t, os.Chtimes(f.path("7"), before.ModTime(), before.ModTime()))
	kept, listed := scan("a")
	assert.Equal(t, []string{"0/.key \xff", "7/.new"}, kept)
	assert.Equal(t, 1, listed)

	_, listed = scan("another policy")
	assert.Equal(t, minShortlisted, listed)

	settle()
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, []byte(strings.Replace(string(data), ".new", ".old", 1)), 0o600))
	kept, _ = scan("a")
	assert.Contains(t, kept, "7/.new")
}
