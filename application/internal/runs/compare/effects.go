package compare

import (
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// effect is one step that a run took.
type effect struct {
	domain.Step
	renamed bool // the entry left or arrived by a rename: nothing was deleted, and nothing written
}

func (e effect) removes() bool { return e.Action == domain.Move || e.After.Kind == domain.Missing }

// isRestorable reports whether the checkpoint has all that taking the step back needs.
func (e effect) isRestorable() bool { return e.Before.Kind != domain.File || !e.Before.Digest.IsZero() }

// identity follows an entry through a rename.
type identity struct {
	kind           domain.Kind
	inode          uint64
	size, modified int64
}

func identityOf(snapshot port.Snapshot) identity {
	return identity{snapshot.State.Kind, snapshot.Stamp.Inode, snapshot.State.Size, snapshot.Stamp.Modified}
}

// effectsOf turns differences, in the order of a walk, into steps in an order in which they could have
// been taken, so that their inverses can be taken backwards.
func effectsOf(found []difference) []effect {
	origins := renames(found)
	left := make(disk.PathSet, len(origins))
	for _, origin := range origins {
		left[origin.Path] = true
	}
	var unlinked, made, moved, removed, written []effect
	for _, d := range found {
		path, before, after := d.after.Path, d.before.State, d.after.State
		origin, arrived := origins[path]
		if before.Kind != domain.Missing && (after.Kind == domain.Missing || (before.Kind == domain.Directory) != (after.Kind == domain.Directory)) {
			gone := effect{domain.Step{Action: domain.Set, Path: path, Before: before}, left[path]}
			if before.Kind == domain.Directory {
				removed = append(removed, gone)
			} else if !gone.renamed || gone.isRestorable() {
				unlinked = append(unlinked, gone)
			}
			before = domain.State{}
		}
		e := effect{domain.Step{Action: domain.Set, Path: path, Before: before, After: after}, arrived}
		switch {
		case after.Kind == domain.Missing:
		case after.Kind == domain.Directory:
			made = append(made, e)
		case arrived && origin.State.Kind == domain.File && origin.State.Digest.IsZero():
			e.Action, e.From = domain.Move, origin.Path // its content is not stored, but it can be moved back
			moved = append(moved, e)
		default:
			written = append(written, e)
		}
	}
	slices.Reverse(removed)
	return slices.Concat(unlinked, made, moved, removed, written)
}

// renames pairs each new path with the vanished one whose entry it now holds.
func renames(found []difference) map[domain.RelativePath]port.Snapshot {
	vanished := map[identity]port.Snapshot{}
	for _, d := range found {
		if d.after.State.Kind == domain.Missing && d.before.Stamp.Inode != 0 {
			vanished[identityOf(d.before)] = d.before
		}
	}
	origins := map[domain.RelativePath]port.Snapshot{}
	for _, d := range found {
		id := identityOf(d.after)
		origin, ok := vanished[id]
		// An inode is reused, and a clock may not have ticked: where content is known, it must agree too.
		unknown := origin.State.Digest.IsZero() || d.after.State.Digest.IsZero()
		if ok && d.before.State.Kind == domain.Missing && (unknown || origin.State.Digest == d.after.State.Digest) {
			origins[d.after.Path] = origin
			delete(vanished, id)
		}
	}
	return origins
}

func storedBytes(effects []effect) (size int64) {
	for _, e := range effects {
		size += storedSize(e.Before) + storedSize(e.After)
	}
	return size
}
