package index

import (
	"maps"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// fewSharedFiles is how many files with several names are looked at on every refresh. That catches a
// write through a name outside the root, which leaves no event; for a whole package store it would cost too much.
const fewSharedFiles = 64

// hardLinks knows the names of files that have several, because an event tells only of the one that was used.
type hardLinks struct {
	names map[uint64][]domain.RelativePath // by inode
	// changed has the inodes that changed under some name, and true for those that may have
	// a name that the tree still takes for the only one.
	changed map[uint64]bool
}

func (h *hardLinks) update(p domain.RelativePath, old, next node, written bool) {
	if !old.shared && !next.shared {
		return
	}
	if old.shared != next.shared || old.stamp.Inode != next.stamp.Inode {
		if old.shared {
			h.remove(old.stamp.Inode, p)
		}
		if next.shared {
			h.mark(next.stamp.Inode, len(h.names[next.stamp.Inode]) == 0)
			h.names[next.stamp.Inode] = append(h.names[next.stamp.Inode], p)
		}
	}
	if old.shared && (written || old.stamp != next.stamp) {
		h.mark(old.stamp.Inode, false)
	}
}

func (h *hardLinks) remove(inode uint64, p domain.RelativePath) {
	h.names[inode] = slices.DeleteFunc(h.names[inode], func(name domain.RelativePath) bool { return name == p })
	if len(h.names[inode]) == 0 {
		delete(h.names, inode)
	}
}

func (h *hardLinks) mark(inode uint64, unknownNames bool) {
	if h.changed == nil {
		h.changed = map[uint64]bool{}
	}
	h.changed[inode] = h.changed[inode] || unknownNames
}

// suspects returns the names that may have changed without an event. Those that surely did count as written.
func (h *hardLinks) suspects(top *directory) map[domain.RelativePath]cause {
	suspects := map[domain.RelativePath]cause{}
	if len(h.names) <= fewSharedFiles {
		for _, names := range h.names {
			for _, p := range names {
				suspects[p] = suspected
			}
		}
	}
	for inode := range h.changed {
		for _, p := range h.names[inode] {
			suspects[p] = written
		}
	}
	if slices.Contains(slices.Collect(maps.Values(h.changed)), true) {
		h.findUnknownNames(top, suspects)
	}
	return suspects
}

func (h *hardLinks) findUnknownNames(dir *directory, found map[domain.RelativePath]cause) {
	for name, child := range dir.children {
		if child.directory != nil {
			h.findUnknownNames(child.directory, found)
		} else if h.changed[child.stamp.Inode] {
			found[dir.path.Child(name)] = written
		}
	}
}
