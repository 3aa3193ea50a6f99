package memory

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Index is a port.Index that lists the whole tree on every refresh.
type Index struct {
	files   port.FileSystem
	private []domain.RelativePath

	mu      sync.Mutex
	entries map[domain.RelativePath]domain.Entry
	feeds   []*feed
}

var _ port.Index = (*Index)(nil)

// NewIndex returns an index of files that leaves out the private paths.
func NewIndex(files port.FileSystem, private ...domain.RelativePath) *Index {
	return &Index{files: files, private: private}
}

// Refresh implements port.Index.
func (x *Index) Refresh(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	root, err := x.files.Stat(domain.RelativePath{})
	if err != nil {
		return err
	}
	before := x.entries
	x.entries = map[domain.RelativePath]domain.Entry{}
	x.scan(root)
	for _, side := range []map[domain.RelativePath]domain.Entry{before, x.entries} {
		for p := range side {
			if differ(before[p], x.entries[p]) {
				for _, f := range x.feeds {
					f.changed[p] = true
				}
			}
		}
	}
	return nil
}

func differ(a, b domain.Entry) bool {
	return a.Kind != b.Kind || a.Mode != b.Mode || a.Kind != domain.Directory && a.Stamp != b.Stamp
}

func (x *Index) scan(entry domain.Entry) {
	if slices.ContainsFunc(x.private, entry.Path.Within) {
		return
	}
	entry.Created = time.Time{}
	x.entries[entry.Path] = entry
	if entry.Kind == domain.Directory {
		children, _ := x.files.List(entry.Path) // what cannot be read counts as empty
		for _, child := range children {
			x.scan(child)
		}
	}
}

// Verify implements port.Index.
func (x *Index) Verify(ctx context.Context) error { return x.Refresh(ctx) }

// Settle implements port.Index.
func (x *Index) Settle(ctx context.Context) error { return x.Refresh(ctx) }

// Usage implements port.Index.
func (x *Index) Usage() domain.Usage {
	x.mu.Lock()
	defer x.mu.Unlock()
	var usage domain.Usage
	for p, entry := range x.entries {
		if entry.Kind == domain.File && !domain.IsQuotaFile(p) {
			usage.Bytes += entry.Size
			usage.Files++
		}
	}
	return usage
}

// Lookup implements port.Index.
func (x *Index) Lookup(p domain.RelativePath) domain.Entry {
	x.mu.Lock()
	defer x.mu.Unlock()
	entry := x.entries[p]
	entry.Path = p
	return entry
}

// Walk implements port.Index.
func (x *Index) Walk(dir domain.RelativePath, visit func(domain.Entry) bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	entered := map[domain.RelativePath]bool{dir: true}
	for _, p := range slices.SortedFunc(maps.Keys(x.entries), domain.RelativePath.Compare) {
		if !p.IsRoot() && entered[p.Parent()] {
			entered[p] = visit(x.entries[p])
		}
	}
}

// Follow implements port.Index.
func (x *Index) Follow() port.Feed {
	x.mu.Lock()
	defer x.mu.Unlock()
	f := &feed{index: x, changed: map[domain.RelativePath]bool{}}
	x.feeds = append(x.feeds, f)
	return f
}

type feed struct {
	index   *Index
	changed map[domain.RelativePath]bool
	started bool
}

func (f *feed) Take() ([]domain.RelativePath, bool) {
	f.index.mu.Lock()
	defer f.index.mu.Unlock()
	defer clear(f.changed)
	if !f.started {
		f.started = true
		return nil, true
	}
	return slices.SortedFunc(maps.Keys(f.changed), domain.RelativePath.Compare), false
}
