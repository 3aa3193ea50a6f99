package index

import (
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// node is an entry without its path, in 48 bytes. The zero node is a missing one.
type node struct {
	size      int64
	stamp     domain.Stamp
	directory *directory
	mode      fs.FileMode
	kind      domain.Kind
	shared    bool
	recent    bool // it was seen so soon after a change that the next one may leave the same stamp
}

type directory struct {
	path     domain.RelativePath
	children map[string]node
	listed   domain.Stamp // if it gives no events: its own from before it was last listed, where that can be trusted
}

func (n node) entry(p domain.RelativePath) domain.Entry {
	if n.kind == domain.Missing {
		return domain.Entry{Path: p}
	}
	return domain.Entry{
		Path: p, Kind: n.kind, Mode: n.mode, Size: n.size,
		Modified: time.Unix(0, n.stamp.Modified), Shared: n.shared, Stamp: n.stamp,
	}
}

// newNode describes an entry as it was seen at the given time or later.
func newNode(entry domain.Entry, seen time.Time) node {
	return node{
		size: entry.Size, stamp: entry.Stamp, mode: entry.Mode, kind: entry.Kind, shared: entry.Shared,
		recent: isRecent(entry.Stamp.Changed, seen),
	}
}

// isRecent reports whether a change after seen could be given the same time as the last one.
func isRecent(changed int64, seen time.Time) bool {
	tick := 20 * time.Millisecond // a kernel's clock for files steps by up to 16 ms
	if changed%int64(10*time.Millisecond) == 0 {
		tick += 2 * time.Second // and FAT's by two seconds
	}
	return changed > seen.Add(-tick).UnixNano()
}

// differs reports whether a feed should hear of the step from n to next. A directory's stamp changes
// with its entries, which are reported themselves.
func (n node) differs(next node) bool {
	return n.kind != next.kind || n.mode != next.mode ||
		n.kind != domain.Directory && (n.stamp != next.stamp || n.size != next.size || n.recent)
}

// tree holds the nodes and all that is derived from them. Every change goes through set.
type tree struct {
	top     node
	private []domain.RelativePath
	usage   domain.Usage
	feeds   []*feed
	links   hardLinks

	watcher   watcher
	unwatched map[*directory]struct{} // listed again on every refresh
}

func newTree(private []domain.RelativePath) tree {
	return tree{
		top:       node{directory: &directory{}},
		private:   private,
		links:     hardLinks{names: map[uint64][]domain.RelativePath{}},
		watcher:   blind{},
		unwatched: map[*directory]struct{}{},
	}
}

func (t *tree) find(p domain.RelativePath) node {
	n := t.top
	for step := range p.Descent() {
		if n.directory == nil {
			return node{}
		}
		n = n.directory.children[step.Name()]
	}
	return n
}

// hasSameNames reports whether a directory that has just been examined still has the names that it was listed with.
func (t *tree) hasSameNames(dir *directory) bool {
	return dir.listed != domain.Stamp{} && dir.listed == t.find(dir.path).stamp
}

// set records what is at p, an entry of parent, and returns the directory there if it must be listed
// because it is new, another one, or newly open or closed to us. written reports p whatever its stamp says.
func (t *tree) set(parent *directory, p domain.RelativePath, next node, written bool) *directory {
	if slices.Contains(t.private, p) {
		return nil
	}
	old := parent.children[p.Name()]
	switch {
	case next.kind != domain.Directory:
		t.drop(old.directory)
	case old.directory != nil:
		next.directory = old.directory
	default:
		next.directory = &directory{path: p}
	}
	if old.differs(next) || written && next.kind != domain.Missing {
		t.report(p)
	}
	if old != next {
		t.count(p, old, -1)
		t.count(p, next, +1)
		parent.put(p.Name(), next)
	}
	t.links.update(p, old, next, written)
	if old.kind == next.kind && old.mode == next.mode && old.stamp.Inode == next.stamp.Inode {
		return nil
	}
	return next.directory
}

// setTop is set for the root, which no feed hears of.
func (t *tree) setTop(next node) *directory {
	old := t.top
	next.directory = old.directory
	t.top = next
	if old.mode == next.mode {
		return nil
	}
	return old.directory
}

func (t *tree) report(p domain.RelativePath) {
	for _, f := range t.feeds {
		f.add(p)
	}
}

func (d *directory) put(name string, n node) {
	if n.kind == domain.Missing {
		delete(d.children, name)
		return
	}
	if d.children == nil {
		d.children = map[string]node{}
	}
	d.children[strings.Clone(name)] = n // a part of the path would keep all of it alive
}

func (t *tree) count(p domain.RelativePath, n node, sign int) {
	if n.kind == domain.File && !domain.IsQuotaFile(p) {
		t.usage.Bytes += int64(sign) * n.size
		t.usage.Files += sign
	}
}

func (t *tree) drop(dir *directory) {
	if dir == nil {
		return
	}
	for name := range dir.children {
		t.set(dir, dir.path.Child(name), node{}, false)
	}
	delete(t.unwatched, dir)
	t.watcher.forget(dir.path)
}

// fill makes dir hold exactly these entries, which are sorted by name. It returns the directories among
// them that must be listed: all of them, if deep.
func (t *tree) fill(dir *directory, entries []domain.Entry, seen time.Time, deep bool) (next []*directory) {
	if dir.children == nil && len(entries) > 0 {
		dir.children = make(map[string]node, len(entries))
	} else {
		t.dropAbsent(dir, entries)
	}
	for _, entry := range entries {
		child := t.set(dir, entry.Path, newNode(entry, seen), false)
		if deep && entry.Kind == domain.Directory {
			child = dir.children[entry.Path.Name()].directory
		}
		if child != nil {
			next = append(next, child)
		}
	}
	return next
}

func (t *tree) dropAbsent(dir *directory, entries []domain.Entry) {
	byName := func(entry domain.Entry, name string) int { return strings.Compare(entry.Path.Name(), name) }
	for name := range dir.children {
		if _, present := slices.BinarySearchFunc(entries, name, byName); !present {
			t.set(dir, dir.path.Child(name), node{}, false)
		}
	}
}
