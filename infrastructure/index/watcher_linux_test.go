package index

import (
	"math"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

func limitWatches(x *Index, limit int) {
	x.newWatcher = func(root string) watcher { return newInotify(root, limit) }
}

// watched returns a fixture that holds these files, of one byte each, and has taken them in.
func watched(t *testing.T, limit int, files ...string) fixture {
	f := newFixture(t, Options{})
	limitWatches(f.Index, limit)
	for _, name := range files {
		f.put(name, "1")
	}
	require.NoError(t, f.Settle(t.Context()))
	_, ok := f.tree.watcher.(*inotify)
	need.That(t, ok && isLocal(f.files.Root()), "inotify on the temporary directory")
	f.listed()
	return f
}

// listed returns the directories that were listed since it was last called.
func (f fixture) listed() (dirs []string) {
	for len(f.files.listed) > 0 {
		dirs = append(dirs, (<-f.files.listed).String())
	}
	return dirs
}

func TestIndexWithoutEvents(t *testing.T) { conform(t, func(x *Index) { x.newWatcher = nil }) }

func TestIndexAtTheWatchLimit(t *testing.T) { conform(t, func(x *Index) { limitWatches(x, 3) }) }

func TestAChangeListsOnlyNewDirectories(t *testing.T) {
	f := watched(t, math.MaxInt, "a/b/old", "c/old")
	f.put("a/b/new", "22")
	f.put("d/new", "333")
	require.NoError(t, os.Remove(f.path("c/old")))
	assert.Equal(t, 6, f.bytes())
	assert.Equal(t, []string{"d"}, f.listed())
}

func TestOnlyDirectoriesPastTheWatchLimitAreListedAgain(t *testing.T) {
	f := watched(t, 2, "a/b/file")
	f.put("a/b/file", "22")
	assert.Equal(t, 2, f.bytes())
	assert.Equal(t, []string{"a/b"}, f.listed())
}

func TestSkimmingListsOnlyDirectoriesWhoseNamesHaveChanged(t *testing.T) {
	f := watched(t, 1, "a/file", "b/file", "c/file")
	require.Eventually(t, func() bool { // until their times are too old to come again
		require.NoError(t, f.Skim(t.Context(), nil))
		return len(f.listed()) == 0
	}, time.Minute, 10*time.Millisecond)

	f.put("a/.env", "22")
	f.put("b/file", "333")
	f.put("c/file", "4444")
	require.NoError(t, f.Skim(t.Context(), []domain.RelativePath{domain.ListedPath("b")}))
	assert.ElementsMatch(t, []string{"a", "b"}, f.listed())
	assert.EqualValues(t, 1+2+3+1, f.Usage().Bytes)
	assert.Equal(t, 1+2+3+4, f.bytes())
}

func TestAMovedDirectoryIsWatchedInItsNewPlaceOnly(t *testing.T) {
	f := watched(t, math.MaxInt, "a/sub/file", "gone/sub/file")
	require.NoError(t, os.Rename(f.path("a"), f.path("z")))
	require.NoError(t, os.Rename(f.path("gone"), f.path("../gone")))
	require.Equal(t, 1, f.bytes())
	f.put("z/sub/file", "22")
	f.put("../gone/sub/file", "4444")
	assert.Equal(t, 2, f.bytes())
	assert.Len(t, f.tree.watcher.(*inotify).paths, 3)
}

func TestTwoDirectoriesMaySwapPlaces(t *testing.T) {
	f := watched(t, math.MaxInt, "a/sub/x", "b/sub/y")
	require.NoError(t, unix.Renameat2(unix.AT_FDCWD, f.path("a"), unix.AT_FDCWD, f.path("b"), unix.RENAME_EXCHANGE))
	require.Equal(t, 2, f.bytes())
	f.put("a/sub/y", "22")
	f.put("b/sub/x", "333")
	assert.Equal(t, 5, f.bytes())
}

func TestAnOverflowOfEventsLosesNothing(t *testing.T) {
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	require.NoError(t, err)
	capacity, err := strconv.Atoi(strings.TrimSpace(string(text)))
	need.That(t, err == nil && capacity <= 1<<20, "an inotify queue small enough to fill")
	f := watched(t, math.MaxInt, "0", "1", "dir/late")
	for i := range capacity + 1 {
		require.NoError(t, os.Chmod(f.path(strconv.Itoa(i%2)), 0o644)) // by turns, since equal events merge
	}
	f.put("dir/late", "4444")
	assert.Equal(t, 6, f.bytes())
}

func TestAWriteThroughMemoryIsSeenOnceTheFileIsClosed(t *testing.T) {
	f := watched(t, math.MaxInt, "mapped")
	file, err := os.OpenFile(f.path("mapped"), os.O_RDWR, 0)
	require.NoError(t, err)
	memory, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_WRITE, unix.MAP_SHARED)
	require.NoError(t, err)
	feed := f.Follow()
	feed.Take()
	memory[0] = '2'
	require.NoError(t, unix.Munmap(memory))
	require.NoError(t, file.Close())
	f.bytes()
	paths, _ := feed.Take()
	assert.Equal(t, []domain.RelativePath{domain.RelativePath{}.Child("mapped")}, paths)
}

func TestAWriteIsSeenUnderEveryNameOfAFile(t *testing.T) {
	f := watched(t, math.MaxInt, "a/file", "b/other")
	for i := range fewSharedFiles + 1 { // too many to look at on every refresh
		f.put("store/"+strconv.Itoa(i), "")
		require.NoError(t, os.Link(f.path("store/"+strconv.Itoa(i)), f.path("../"+strconv.Itoa(i))))
	}
	require.Equal(t, 2, f.bytes())
	require.NoError(t, os.Link(f.path("a/file"), f.path("b/alias")))
	f.put("b/alias", "22")
	assert.Equal(t, 5, f.bytes())
	f.put("a/file", "333")
	assert.Equal(t, 7, f.bytes())
	f.put("b/alias", "4444")
	require.NoError(t, os.Remove(f.path("b/alias")))
	assert.Equal(t, 5, f.bytes())
}

func TestAWriteThroughANameOutsideIsSeen(t *testing.T) {
	f := watched(t, math.MaxInt)
	f.put("../outside", "1")
	require.NoError(t, os.Link(f.path("../outside"), f.path("inside")))
	require.Equal(t, 1, f.bytes())
	f.put("../outside", "22")
	assert.Equal(t, 2, f.bytes())
}

func TestVerifyLooksAgainOnlyWhenInDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(f fixture) error
		rescans bool
	}{
		"a save by rename":      {func(f fixture) error { return os.Rename(f.path("new"), f.path("dir/file")) }, false},
		"a removal":             {func(f fixture) error { return os.Remove(f.path("dir/file")) }, false},
		"a name that came":      {func(fixture) error { return nil }, false},
		"a name that went":      {func(f fixture) error { return os.Remove(f.path("new")) }, true},
		"a name that was taken": {func(f fixture) error { return os.Rename(f.path("dir/file"), f.path("new")) }, true},
		"a name that left":      {func(f fixture) error { return os.Rename(f.path("new"), f.path("../new")) }, true},
		"a new directory":       {func(f fixture) error { return os.Mkdir(f.path("made"), 0o755) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := watched(t, math.MaxInt, "dir/file")
			f.put("new", "22")
			require.NoError(t, c.change(f))
			require.NoError(t, f.Verify(t.Context()))
			assert.Equal(t, c.rescans, len(f.listed()) > 0)
			require.NoError(t, f.Verify(t.Context()))
			assert.Empty(t, f.listed())
		})
	}
}

func TestARootThatMovesIsStillIndexed(t *testing.T) {
	f := watched(t, math.MaxInt, "a")
	require.NoError(t, os.Rename(f.path("."), f.path("../moved")))
	f.put("../moved/dir/b", "22")
	f.put("dir/impostor", "4444")
	require.Equal(t, 3, f.bytes())
	f.put("../moved/dir/b", "333")
	assert.Equal(t, 4, f.bytes())
}

func TestARootThatIsRemovedIsEmpty(t *testing.T) {
	f := watched(t, math.MaxInt, "a")
	require.NoError(t, os.RemoveAll(f.path(".")))
	assert.Zero(t, f.bytes())
}

func TestRefreshesThatRaceWithChangesEndUpExact(t *testing.T) {
	f := watched(t, 6)
	var writers sync.WaitGroup
	for w := range 2 {
		writers.Go(func() {
			for i := range 600 {
				dir, other := f.path(strconv.Itoa((i+w)%5)), f.path(strconv.Itoa(i%3))
				_ = os.MkdirAll(dir+"/sub", 0o755)
				_ = os.WriteFile(dir+"/sub/"+strconv.Itoa(i%4), make([]byte, i), 0o644)
				if i%7 == w {
					_ = os.RemoveAll(other)
					_ = os.Rename(dir, other)
				}
			}
		})
	}
	done := make(chan struct{})
	go func() { writers.Wait(); close(done) }()
	for racing := true; racing; f.bytes() {
		select {
		case <-done:
			racing = false
		default:
		}
	}
	scanned := New(f.files, Options{OneShot: true})
	require.NoError(t, scanned.Refresh(t.Context()))
	assert.Equal(t, scanned.Usage(), f.Usage())
}

// lateWatcher lets something happen just after the events have been read.
type lateWatcher struct {
	watcher
	then func()
}

func (w lateWatcher) drain() news {
	defer w.then()
	return w.watcher.drain()
}

func TestANameThatGoesDuringARefreshIsCauseForDoubt(t *testing.T) {
	f := watched(t, math.MaxInt, "dir/file")
	require.NoError(t, os.Link(f.path("dir/file"), f.path("passing")))
	f.put("passing", "22")
	f.tree.watcher = lateWatcher{f.tree.watcher, func() { _ = os.Remove(f.path("passing")) }}
	f.bytes()
	require.NoError(t, f.Verify(t.Context()))
	assert.EqualValues(t, 2, f.Usage().Bytes)
}
