package osfs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// A caller checks the resolved path and then uses it. Between the two, "dir" keeps turning into a link.
func TestSwappingADirectoryForALinkGainsNothing(t *testing.T) {
	for driver, open := range map[string]func(testing.TB) *Repository{"default": newRepository, "stepwise": newStepwiseRepository} {
		for name, guarded := range map[string]string{"outside": "../outside", "secret": ".ssh"} {
			t.Run(driver+" "+name, func(t *testing.T) { raceAgainstLink(t, open(t), guarded) })
		}
	}
}

func raceAgainstLink(t *testing.T, r *Repository, guarded string) {
	put(t, r, "dir/sub/file", "harmless")
	canary := put(t, r, guarded+"/sub/file", "canary")
	before, err := os.Stat(filepath.Dir(canary))
	require.NoError(t, err)
	dir, spare := filepath.Join(r.Root(), "dir"), link(t, r, "spare", guarded)

	ctx, stop := context.WithCancel(t.Context())
	var swapper sync.WaitGroup
	defer swapper.Wait()
	defer stop()
	swapper.Go(func() {
		for ctx.Err() == nil && !t.Failed() {
			assert.NoError(t, unix.Renameat2(unix.AT_FDCWD, dir, unix.AT_FDCWD, spare, unix.RENAME_EXCHANGE))
		}
	})

	file := at("dir/sub/file")
	for done, refused := 0, 0; (done+refused < 10_000 || done < 100 || refused < 100) && !t.Failed(); {
		if entry, _ := r.Resolve(file); entry.Path == file {
			assert.NotEqual(t, len("canary"), int(entry.Size))
		}
		if err := useAfterCheck(t, r, file, done+refused); errors.Is(err, domain.Forbidden) {
			refused++
		} else {
			done++
		}
	}
	after, err := os.Stat(filepath.Dir(canary))
	require.NoError(t, err)
	assert.Equal(t, before.ModTime(), after.ModTime(), "nothing was made or removed beside the canary")
	content, err := os.ReadFile(canary)
	require.NoError(t, err)
	assert.Equal(t, "canary", string(content))
}

// useAfterCheck reads and writes by turns. Writes that sync are the rare ones, to keep the test quick.
func useAfterCheck(t *testing.T, r *Repository, file domain.RelativePath, turn int) error {
	beside := file.Parent().Child("beside")
	switch {
	case turn%2 == 0:
		content, err := read(r, file)
		assert.NotContains(t, content, "canary")
		return err
	case turn%200 == 1:
		return r.Append(file, strings.NewReader("!"))
	case turn%200 == 3:
		_ = r.Remove(beside)
		if err := create(r, beside, "harmless"); err != nil {
			return err
		}
		return r.Replace(beside, file)
	case turn%4 == 1:
		return r.Mkdir(beside)
	}
	return r.Remove(beside)
}
