// Package index keeps a picture of the root in memory.
//
// Events only say where to look; what the index holds always comes from the disk. They are read inside
// Refresh, not by a goroutine, so a change that is complete is never missed for being recent. Where no
// events can be had, looking again takes their place: slower, and just as true.
package index

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Options adjusts an Index.
type Options struct {
	// Private paths are left out, with all beneath them.
	Private []domain.RelativePath
	// OneShot suits a process that makes one call: setting up watches and closing them costs more than a scan.
	OneShot bool
	// ShortlistFile is where shortlists are kept between processes, if anywhere.
	ShortlistFile string
}

// Index is the port.Index of a real directory.
type Index struct {
	files         port.FileSystem
	shortlistFile string

	mu   sync.Mutex
	tree tree
	// newWatcher is called by the first refresh; it is nil afterwards, and when nothing is to be watched.
	newWatcher func(root string) watcher
	current    bool // the tree is right except for what events and unwatched directories will tell
	doubt      bool // see port.Index.Verify
}

var _ port.Index = (*Index)(nil)

// New returns an index of files, which must be the directory at files.Root(). It does no I/O.
func New(files port.FileSystem, options Options) *Index {
	x := &Index{files: files, shortlistFile: options.ShortlistFile, tree: newTree(options.Private)}
	if !options.OneShot {
		x.newWatcher = systemWatcher
	}
	return x
}

// Close gives up the watches. A later refresh still works, by scanning.
func (x *Index) Close() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	err := x.tree.watcher.close()
	x.newWatcher, x.tree.watcher, x.current = nil, blind{}, false
	return err
}

// Refresh implements port.Index.
func (x *Index) Refresh(ctx context.Context) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.refresh(ctx, false, nil)
}

// Skim implements port.Skimmer.
func (x *Index) Skim(ctx context.Context, written []domain.RelativePath) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, p := range written {
		if dir := x.tree.find(p).directory; dir != nil {
			dir.listed = domain.Stamp{}
		}
	}
	return x.refresh(ctx, false, x.tree.hasSameNames)
}

// Verify implements port.Index.
func (x *Index) Verify(ctx context.Context) error { return x.dispelDoubt(ctx, true) }

// Settle implements port.Index.
func (x *Index) Settle(ctx context.Context) error { return x.dispelDoubt(ctx, false) }

func (x *Index) dispelDoubt(ctx context.Context, verify bool) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	err := x.refresh(ctx, verify, nil)
	x.doubt = x.doubt && err != nil
	return err
}

// Usage implements port.Index.
func (x *Index) Usage() domain.Usage {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.tree.usage
}

// Lookup implements port.Index.
func (x *Index) Lookup(p domain.RelativePath) domain.Entry {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.tree.find(p).entry(p)
}

// Walk implements port.Index. It goes in the order of RelativePath.Compare.
func (x *Index) Walk(dir domain.RelativePath, visit func(domain.Entry) bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	walk(x.tree.find(dir).directory, visit)
}

func walk(dir *directory, visit func(domain.Entry) bool) {
	if dir == nil {
		return
	}
	names := slices.AppendSeq(make([]string, 0, len(dir.children)), maps.Keys(dir.children))
	slices.Sort(names)
	for _, name := range names {
		if child := dir.children[name]; visit(child.entry(dir.path.Child(name))) {
			walk(child.directory, visit)
		}
	}
}

// Follow implements port.Index.
func (x *Index) Follow() port.Feed {
	x.mu.Lock()
	defer x.mu.Unlock()
	f := &feed{mu: &x.mu}
	x.tree.feeds = append(x.tree.feeds, f)
	return f
}
