package guard

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// restorer takes steps from history, for an undo or a revert.
type restorer struct {
	*Tx
	force    bool
	locked   map[domain.RelativePath]fs.FileMode // read-only directories, opened for the work, and their true modes
	verified map[verified]bool
}

func (tx *Tx) newRestorer(force bool) *restorer {
	return &restorer{Tx: tx, force: force, locked: map[domain.RelativePath]fs.FileMode{}, verified: map[verified]bool{}}
}

// restore takes the steps of one plan, in order.
func (r *restorer) restore(plan []domain.Step) error {
	for i, step := range plan {
		if err := r.proceed("restored", i, len(plan)); err != nil {
			return err
		}
		if err := r.take(step); err != nil {
			return err
		}
	}
	for _, dir := range slices.Backward(slices.SortedFunc(maps.Keys(r.locked), domain.RelativePath.Compare)) {
		if err := r.chmod(dir, r.locked[dir]); err != nil {
			return err
		}
	}
	clear(r.locked)
	return nil
}

// isMarker reports whether a step changes nothing, and only makes its undo a change.
func isMarker(step domain.Step) bool {
	return step.Action == domain.Set && step.Before.Kind == domain.Missing && step.After.Kind == domain.Missing
}

func (r *restorer) take(step domain.Step) error {
	if isMarker(step) {
		r.record(step)
		return nil
	}
	for _, path := range pathsOf([]domain.Step{step}) {
		if err := r.unlock(path.Parent()); err != nil {
			return err
		}
	}
	if !r.force {
		if err := r.checkDrift(step); err != nil {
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
			return r.append(current, content, growthOf(step), step.After.Digest)
		})
	}
	return nil
}

// cutBack takes an append back. Force may bring it to a file that has been rewritten since, where a
// cut at the old length would leave neither version.
func (r *restorer) cutBack(step domain.Step, current domain.Entry) error {
	if !r.force {
		return r.truncate(current, step.After.Size)
	}
	if !step.After.Digest.IsZero() {
		whole := domain.Step{Action: domain.Set, Path: step.Path, Before: domain.State{Kind: domain.File}, After: step.After}
		if err := r.checkRestorable(whole); err != nil {
			return err
		}
		return r.set(whole, current)
	}
	switch intact, err := r.holdsAppended(step, current); {
	case err != nil:
		return err
	case intact:
		return r.truncate(current, step.After.Size)
	}
	r.warn("%q stays as it is: it was rewritten after the append, and history has no copy of a large file that was only appended to", step.Path)
	return nil
}

// unlock makes a directory writable until the plan is done.
func (r *restorer) unlock(dir domain.RelativePath) error {
	entry, err := r.stat(dir)
	if err != nil || entry.Kind != domain.Directory || entry.Mode&ownerAccess == ownerAccess {
		return err
	}
	return r.setDirectoryMode(dir, entry.Mode)
}

func (r *restorer) setDirectoryMode(dir domain.RelativePath, mode fs.FileMode) error {
	delete(r.locked, dir)
	if mode&ownerAccess != ownerAccess {
		r.locked[dir] = mode
	}
	return r.chmod(dir, mode|ownerAccess)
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
		if err := r.mkdir(step.Path); err != nil {
			return err
		}
		return r.setDirectoryMode(step.Path, want.Mode)
	case domain.Link:
		return r.putLink(current, want.Target)
	default:
		attributes := port.Attributes{Mode: want.Mode, ExactMode: true}
		if current.Kind == domain.File {
			attributes.Like = current.Path
		}
		return r.withContent(step, func(content io.Reader) error { return r.putFile(current, content, attributes) })
	}
}

// removeIfEmpty leaves a directory that later changes have filled.
func (r *restorer) removeIfEmpty(dir domain.Entry) error {
	empty, err := r.isEmpty(dir.Path)
	if err != nil {
		return err
	}
	if !empty && !r.change.Revert {
		r.warn("the directory %q stays, because it holds things that this change did not make", dir.Path)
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
	beneath, err := r.beneath(entry)
	if err != nil {
		return err
	}
	delete(r.locked, entry.Path)
	for _, gone := range beneath {
		delete(r.locked, gone.Path)
	}
	if entry.Kind == expected || r.change.Revert {
		return r.remove(entry, beneath)
	}
	if !r.force {
		return changedAfterwards(entry.Path)
	}
	t := target{entry.Path, entry}
	if err := r.check(r.policy.Write, t, r.judgedKind(entry.Path, entry.Kind)); err != nil {
		return err
	}
	return r.removeTree(t)
}

// makeWay makes the directories above path that are gone. Their names were once there, so they need no check.
func (r *restorer) makeWay(path domain.RelativePath) error {
	parent, err := r.stat(path.Parent())
	switch {
	case err != nil || parent.Kind == domain.Directory:
		return err
	case !r.force && !r.policy.IsRebuildable(path, domain.File):
		return changedAfterwards(path.Parent())
	}
	if err := r.makeWay(path.Parent()); err != nil {
		return err
	}
	if err := r.clear(parent, domain.Missing); err != nil {
		return err
	}
	return r.mkdir(path.Parent())
}

func (r *restorer) moveBack(step domain.Step, destination domain.Entry) error {
	source, err := r.stat(step.From)
	if err != nil || source.Kind != step.After.Kind {
		return err
	}
	if !r.change.Revert {
		from, to := target{source.Path, source}, target{step.Path, destination}
		beneath, err := r.beneath(source)
		if err != nil {
			return err
		}
		for _, end := range []target{from, to} {
			if err := r.checkBeneath(r.policy.Write, from, end, beneath); err != nil {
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
	return r.move(source, step.Path)
}

func (r *restorer) withContent(step domain.Step, use func(io.Reader) error) error {
	content, err := r.ports.History.Open(step.After.Digest)
	if errors.Is(err, domain.FileNotFound) {
		return domain.Unavailable.Errorf("history does not have what %q held, so nothing was touched", step.Path)
	} else if err != nil {
		return err
	}
	defer content.Close()
	return use(content)
}
