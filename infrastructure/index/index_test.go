package index

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/osfs"
)

// fixture is an index of a real directory, named "box", whose listings are counted and can be made to fail.
type fixture struct {
	*Index
	t     testing.TB
	files *spiedFiles
}

type spiedFiles struct {
	port.FileSystem
	listed chan domain.RelativePath
	fault  error
}

func (s *spiedFiles) List(dir domain.RelativePath) ([]domain.Entry, error) {
	select {
	case s.listed <- dir:
	default:
	}
	if s.fault != nil {
		return nil, s.fault
	}
	return s.FileSystem.List(dir)
}

func newFixture(t testing.TB, options Options) fixture {
	t.Helper()
	root := filepath.Join(t.TempDir(), "box")
	require.NoError(t, os.Mkdir(root, 0o755))
	sandbox, err := osfs.NewPathSandbox(root)
	require.NoError(t, err)
	files := &spiedFiles{FileSystem: osfs.NewRepository(sandbox), listed: make(chan domain.RelativePath, 100)}
	f := fixture{New(files, options), t, files}
	t.Cleanup(func() { assert.NoError(t, errors.Join(f.Close(), sandbox.Close())) })
	return f
}

func (f fixture) path(name string) string { return filepath.Join(f.files.Root(), name) }

func (f fixture) put(name, content string) {
	f.t.Helper()
	require.NoError(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	require.NoError(f.t, os.WriteFile(f.path(name), []byte(content), 0o644))
}

func (f fixture) bytes() int {
	f.t.Helper()
	require.NoError(f.t, f.Refresh(f.t.Context()))
	return int(f.Usage().Bytes)
}

func conform(t *testing.T, prepare func(*Index)) {
	porttest.Index(t, func(t *testing.T, private domain.RelativePath) (port.FileSystem, port.Index) {
		f := newFixture(t, Options{Private: []domain.RelativePath{private}})
		prepare(f.Index)
		return f.files, f.Index
	})
}

func TestIndex(t *testing.T) { conform(t, func(*Index) {}) }

func TestAFailedListingIsNotTakenForAnEmptyDirectory(t *testing.T) {
	f := newFixture(t, Options{})
	f.put("a", "1")
	require.Equal(t, 1, f.bytes())
	f.put("dir/b", "22")
	f.files.fault = domain.Unavailable.Errorf("too many open files")
	require.ErrorIs(t, f.Refresh(t.Context()), domain.Unavailable)
	f.files.fault = nil
	assert.Equal(t, 3, f.bytes())
}

func TestADirectoryThatCannotBeReadIsEmptyUntilItCan(t *testing.T) {
	f := newFixture(t, Options{})
	require.Zero(t, f.bytes())
	f.put("dir/a", "1")
	f.files.fault = domain.PermissionDenied.Errorf("denied")
	assert.Zero(t, f.bytes())
	f.files.fault = nil
	assert.Equal(t, 1, f.bytes())
}

func TestAClosedIndexStillTellsTheTruth(t *testing.T) {
	f := newFixture(t, Options{})
	require.Zero(t, f.bytes())
	require.NoError(t, f.Close())
	f.put("a", "1")
	assert.Equal(t, 1, f.bytes())
}

func TestAStampSeenWithinAClockTickProvesNothing(t *testing.T) {
	fine, coarse := time.Unix(1000, 123_456_789), time.Unix(1000, 0)
	for _, c := range []struct {
		changed  time.Time
		seenLate time.Duration
		differs  bool
	}{{fine, time.Millisecond, true}, {fine, time.Second, false}, {coarse, time.Second, true}, {coarse, 3 * time.Second, false}} {
		entry := domain.Entry{Kind: domain.File, Stamp: domain.Stamp{Changed: c.changed.UnixNano()}}
		first, second := newNode(entry, c.changed.Add(c.seenLate)), newNode(entry, c.changed.Add(time.Hour))
		assert.Equal(t, c.differs, first.differs(second), c)
		assert.False(t, second.differs(second))
	}
}

func TestAFeedThatNobodyReadsStaysBounded(t *testing.T) {
	x := New(nil, Options{})
	feed := x.Follow()
	feed.Take()
	for i := range feedCapacity + 1 {
		x.tree.report(domain.RelativePath{}.Child(strconv.Itoa(i)))
	}
	paths, all := feed.Take()
	assert.True(t, all)
	assert.Empty(t, paths)
}

func populated(b *testing.B, files, perDirectory int, options Options) fixture {
	f := newFixture(b, options)
	for i := range files {
		f.put(fmt.Sprintf("%d/source_file_%d.go", i/perDirectory, i), "")
	}
	return f
}

func BenchmarkOneShotScanOf11000Files(b *testing.B) {
	f := populated(b, 11_000, 10, Options{OneShot: true})
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, New(f.files, Options{OneShot: true}).Refresh(b.Context()))
	}
}

func BenchmarkWriteAndRefresh(b *testing.B) {
	for _, size := range []struct{ files, perDirectory int }{{1, 1}, {100_000, 20}, {100_000, 100_000}} {
		b.Run(fmt.Sprintf("%d files, %d a directory", size.files, size.perDirectory), func(b *testing.B) {
			f := populated(b, size.files, size.perDirectory, Options{})
			before := liveHeap()
			f.bytes()
			held := liveHeap() - before
			for b.Loop() {
				f.put("0/draft", "x")
				require.NoError(b, os.Rename(f.path("0/draft"), f.path("0/file")))
				f.bytes()
			}
			b.ReportMetric(held/1e6, "MB-held")
		})
	}
}

func liveHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
