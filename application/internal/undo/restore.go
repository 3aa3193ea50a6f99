package undo

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/judge"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/txn"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// restorer takes steps with content from history, for an undo or a revert.
type restorer struct {
	call    *call.Call
	txn     *txn.Txn
	judge   judge.Judge
	history port.ContentReader

	force    bool
	readOnly map[domain.RelativePath]fs.FileMode // directories that were made writable for the work, and their true modes
	verified map[verified]bool
}

// restore takes the steps of one plan, in order.
func (r *restorer) restore(plan []domain.Step) error {
	for i, step := range plan {
		if err := r.call.Proceed("restored", i, len(plan)); err != nil {
			return err
		}
		if err := r.take(step); err != nil {
			return err
		}
	}
	for _, dir := range slices.Backward(slices.SortedFunc(maps.Keys(r.readOnly), domain.RelativePath.Compare)) {
		if err := r.txn.Chmod(dir, r.readOnly[dir]); err != nil {
			return err
		}
	}
	clear(r.readOnly)
	return nil
}

// isMarker reports whether a step changes nothing, and only makes its undo a change.
func isMarker(step domain.Step) bool {
	return step.Action == domain.Set && step.Before.Kind == domain.Missing && step.After.Kind == domain.Missing
}

func (r *restorer) take(step domain.Step) error {
	if isMarker(step) {
		r.txn.Record(step)
		return nil
	}
	for _, path := range txn.Paths(step) {
		if err := r.makeWritable(path.Parent()); err != nil {
			return err
		}
	}
	if !r.force {
		if err := r.checkConflict(step); err != nil {
			return err
		}
	}
	current, err := r.stat(step.Path)
	switch {
	case err != nil:
		return err
	case step.Action == domain.Move:
		return r.moveBack(step, current)
	case step.Action == domain.Set:
		return r.set(step, current)
	case step.Action == domain.Truncate:
		return r.cutBack(step, current)
	case current.Kind == domain.File:
		return r.withContent(step, func(content io.Reader) error {
			return r.txn.Append(current, content, step.After.Size-step.Before.Size, step.After.Digest)
		})
	}
	return nil
}

// cutBack takes an append back. Force may bring it to a file that has been rewritten since, where a
// cut at the old length would leave neither version.
func (r *restorer) cutBack(step domain.Step, current domain.Entry) error {
	if !r.force {
		return r.txn.Truncate(current, step.After.Size)
	}
	if !step.After.Digest.IsZero() {
		whole := domain.Step{Action: domain.Set, Path: step.Path, Before: domain.State{Kind: domain.File}, After: step.After}
		if err := r.check(domain.ByUndo, whole); err != nil {
			return err
		}
		return r.set(whole, current)
	}
	switch intact, err := r.holdsAppended(step, current); {
	case err != nil:
		return err
	case intact:
		return r.txn.Truncate(current, step.After.Size)
	}
	r.call.Warnf("%q stays as it is: it was rewritten after the append, and history has no copy of a large file that was only appended to", step.Path)
	return nil
}

// makeWritable makes a directory writable until the plan is done.
func (r *restorer) makeWritable(dir domain.RelativePath) error {
	entry, err := r.stat(dir)
	if err != nil || entry.Kind != domain.Directory || entry.Mode&disk.OwnerAccess == disk.OwnerAccess {
		return err
	}
	return r.setDirectoryMode(dir, entry.Mode)
}

func (r *restorer) setDirectoryMode(dir domain.RelativePath, mode fs.FileMode) error {
	delete(r.readOnly, dir)
	if mode&disk.OwnerAccess != disk.OwnerAccess {
		r.readOnly[dir] = mode
	}
	return r.txn.Chmod(dir, mode|disk.OwnerAccess)
}

func (r *restorer) set(step domain.Step, current domain.Entry) error {
	want := step.After
	switch {
	case want.Kind == domain.Special || want.Kind == domain.Missing && (current.Kind == domain.Missing || step.Before.Kind == domain.Missing):
		return nil
	case want.Kind == domain.Directory && current.Kind == domain.Directory:
		if isDirectoryOp(step) {
			return nil
		}
		return r.setDirectoryMode(step.Path, want.Mode)
	case want.Kind == domain.Missing && step.Before.Kind == domain.Directory && current.Kind == domain.Directory:
		return r.removeIfEmpty(current)
	}
	inPlace := want.Kind != domain.Missing && want.Kind != domain.Directory && (current.Kind == domain.File || current.Kind == domain.Link)
	if !inPlace {
		if err := r.clear(current, step.Before.Kind); err != nil || want.Kind == domain.Missing {
			return err
		}
		current = domain.Entry{Path: step.Path}
		if err := r.makeWay(step.Path); err != nil {
			return err
		}
	}
	return r.make(step, current)
}

func (r *restorer) make(step domain.Step, current domain.Entry) error {
	switch want := step.After; want.Kind {
	case domain.Directory:
		if err := r.txn.Mkdir(step.Path); err != nil {
			return err
		}
		return r.setDirectoryMode(step.Path, want.Mode)
	case domain.Link:
		return r.txn.PutLink(current, want.Target)
	default:
		attributes := port.Attributes{Mode: want.Mode, ExactMode: true}
		if current.Kind == domain.File {
			attributes.Like = current.Path
		}
		return r.withContent(step, func(content io.Reader) error { return r.txn.PutFile(current, content, attributes) })
	}
}

// removeIfEmpty leaves a directory that later changes have filled.
func (r *restorer) removeIfEmpty(dir domain.Entry) error {
	empty, err := disk.IsEmpty(r.judge.Files, dir.Path)
	if err != nil {
		return err
	}
	if !empty && !r.txn.Change.Revert {
		r.call.Warnf("the directory %q stays, because it holds things that this change did not make", dir.Path)
		return nil
	}
	return r.clear(dir, domain.Directory)
}

// clear removes an entry. The rules have been checked for the kind that the step expected there;
// anything else is in the way of a forced undo, and must pass them now.
func (r *restorer) clear(entry domain.Entry, expected domain.Kind) error {
	if entry.Kind == domain.Missing {
		return nil
	}
	beneath, err := disk.Beneath(r.call.Ctx, r.judge.Files, entry)
	if err != nil {
		return err
	}
	delete(r.readOnly, entry.Path)
	for _, gone := range beneath {
		delete(r.readOnly, gone.Path)
	}
	if entry.Kind == expected || r.txn.Change.Revert {
		return r.txn.Remove(entry, beneath)
	}
	if !r.force {
		return changedAfterwards(entry.Path)
	}
	if _, err := r.judge.CheckDeletion(r.call, judge.Target{Given: entry.Path, Entry: entry}); err != nil {
		return err
	}
	return r.txn.Remove(entry, beneath)
}

// makeWay makes the directories above path that are gone. Their names were once there, so they need no check.
func (r *restorer) makeWay(path domain.RelativePath) error {
	parent, err := r.stat(path.Parent())
	switch {
	case err != nil || parent.Kind == domain.Directory:
		return err
	case !r.force && !r.judge.Policy.IsRebuildable(path, domain.File):
		return changedAfterwards(path.Parent())
	}
	if err := r.makeWay(path.Parent()); err != nil {
		return err
	}
	if err := r.clear(parent, domain.Missing); err != nil {
		return err
	}
	return r.txn.Mkdir(path.Parent())
}

func (r *restorer) moveBack(step domain.Step, destination domain.Entry) error {
	source, err := r.stat(step.From)
	if err != nil || source.Kind != step.After.Kind {
		return err
	}
	if !r.txn.Change.Revert {
		from, to := judge.Target{Given: source.Path, Entry: source}, judge.Target{Given: step.Path, Entry: destination}
		beneath, err := disk.Beneath(r.call.Ctx, r.judge.Files, source)
		if err != nil {
			return err
		}
		for _, end := range []judge.Target{from, to} {
			if err := r.judge.CheckBeneath(r.call, domain.Moving, from, end, beneath); err != nil {
				return err
			}
		}
	}
	if !r.isSpellingOf(source, destination) {
		if err := r.clear(destination, domain.Missing); err != nil {
			return err
		}
	}
	if err := r.makeWay(step.Path); err != nil {
		return err
	}
	return r.txn.Move(source, step.Path)
}

func (r *restorer) withContent(step domain.Step, use func(io.Reader) error) error {
	content, err := r.history.Open(step.After.Digest)
	if errors.Is(err, domain.FileNotFound) {
		return domain.Unavailable.Errorf("history does not have what %q held, so nothing was touched", step.Path)
	} else if err != nil {
		return err
	}
	defer content.Close()
	return use(content)
}
