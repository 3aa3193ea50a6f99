package compare

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/txn"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/undo"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// review judges what runs have changed since the checkpoint, reverts what must not stand, and records the rest.
type review struct {
	tracker *Tracker
	call    *call.Call
	command string
	ofJobs  bool         // no lock was held, so some changes may be the owner's, and little is reverted
	jobs    []*recording // this process's
	foreign bool         // some run is another process's, whose policy may be wider

	left    []domain.Breach // of jobs: those that were not reverted
	notices []domain.Notice
}

func (r *review) tell(notice domain.Notice) { r.notices = append(r.notices, notice) }

// verifyIndex refreshes the index after a command. A directory that the command made unlistable would
// hide what it holds from the review, so it gets its owner's read and search permission back.
func (r *review) verifyIndex() error {
	const listable = 0o500
	t, opened := r.tracker, disk.PathSet{} // each once, since some file systems ignore a change of mode
	for {
		err := t.index.Verify(r.call.Ctx)
		t.addSuspects()
		known := len(opened)
		for path := range t.checkpoint.suspects {
			now, before := t.snapshotOf(path).State, t.checkpoint.snapshots[path].State
			if now.Kind == domain.Directory && now.Mode&listable != listable && now != before && !opened[path] && t.store.Files.Chmod(path, now.Mode|listable) == nil {
				opened[path] = true
			}
		}
		if len(opened) > known {
			continue
		}
		if known > 0 {
			r.tell(domain.Notice{Kind: domain.MadeListable, Paths: slices.SortedFunc(maps.Keys(opened), domain.RelativePath.Compare)})
		}
		return err
	}
}

// conclude needs the lock and a refreshed index. overQuota reverts everything.
func (r *review) conclude(overQuota bool) (domain.Change, error) {
	t := r.tracker
	found, err := t.compare(r.call, nil)
	if err != nil {
		return domain.Change{}, err
	}
	effects, told := r.attribute(found), len(r.notices)
	var failure error
	if doomed, repairs := r.chooseReverts(effects, overQuota); len(doomed) > 0 || len(repairs) > 0 {
		if err := r.revert(doomed, repairs, storedBytes(effects)-storedBytes(doomed)); err != nil {
			r.notices = r.notices[:told] // the rest tell of a revert that did not happen
			failure = domain.Unavailable.Wrapf(err, "what broke the rules could not be reverted, and is still there: %s", domain.Explain(err).Message)
		}
		if err = t.index.Refresh(r.call.Ctx); err == nil {
			found, err = t.compare(r.call, nil)
		}
		if err != nil {
			return domain.Change{}, errors.Join(failure, err)
		}
		effects = r.attribute(found)
	}
	if r.foreign {
		if found, err = r.recordBeyondPolicy(found); err != nil {
			return domain.Change{}, errors.Join(failure, err)
		}
		effects = r.attribute(found)
	}
	change, err := t.save(r.call, found, r.changeOf(r.undoable(effects)))
	return change, errors.Join(failure, err)
}

// changeOf names a command's change as its call is named. Jobs are recorded during any call, so theirs have a name of their own.
func (r *review) changeOf(steps []domain.Step) domain.Change {
	change := domain.Change{Time: time.Now(), Door: domain.CommandDoor, Operation: r.call.Event.Operation, Detail: r.command, Steps: steps}
	if r.ofJobs {
		change.Operation = "job"
	}
	return change
}

// recordBeyondPolicy keeps the old content of files that a wider policy let a run change, and returns
// the remaining differences. They are a change of their own, so that this policy can still undo the rest.
func (r *review) recordBeyondPolicy(found []difference) ([]difference, error) {
	beyond := slices.DeleteFunc(slices.Clone(found), func(d difference) bool {
		before := d.before.State
		verdict := r.tracker.judge.Policy.Judge(domain.Act{Path: d.after.Path, Kind: before.Kind})
		bySetting := verdict.Rule == domain.HiddenRule || verdict.Rule == domain.ExtensionRule || verdict.Rule == domain.WriteDirsRule
		known := before.Kind != domain.Missing && (before.Kind != domain.File || !before.Digest.IsZero())
		return !bySetting || verdict.Permits() || !known || !d.changed() || domain.IsGitConfig(d.after.Path)
	})
	if !slices.ContainsFunc(beyond, func(d difference) bool { return d.before.State.Kind == domain.File }) {
		return found, nil
	}
	steps := make([]domain.Step, 0, len(beyond))
	for _, e := range effectsOf(beyond) {
		steps = append(steps, r.withDigest(e.Step))
	}
	if _, err := r.tracker.save(r.call, beyond, r.changeOf(steps)); err != nil {
		return nil, err
	}
	return r.tracker.compare(r.call, nil)
}

// withDigest gives a written file that is not in the checkpoint a digest, so that undo notices a later edit.
func (r *review) withDigest(step domain.Step) domain.Step {
	if step.Action == domain.Set && step.After.Kind == domain.File && step.After.Digest.IsZero() && r.tracker.history.Capacity() > 0 {
		step.After.Digest, _ = disk.Digest(r.tracker.judge.Files, step.Path) // if it cannot be read, its size must do
	}
	return step
}

// attribute returns the steps that a run could have taken.
func (r *review) attribute(found []difference) []effect {
	return effectsOf(slices.DeleteFunc(slices.Clone(found), func(d difference) bool { return !d.changed() || r.isShielded(d) }))
}

// revert takes steps back as a change of its own, which keeps what it removes: that may be the owner's edit.
// It leaves room in history for the steps that stand, or recording those would prune it at once.
func (r *review) revert(doomed []effect, repairs []repair, standing int64) error {
	t := r.tracker
	var steps []domain.Step
	var lost []domain.RelativePath
	for _, e := range doomed {
		if e.isRestorable() {
			steps = append(steps, e.Step)
		} else {
			lost = append(lost, e.Path)
		}
	}
	if len(lost) > 0 {
		r.tell(domain.Notice{Kind: domain.NotReverted, Paths: lost})
	}
	change, _, err := t.store.Run(r.call, func(tx *txn.Txn) error {
		tx.Change.Door, tx.Change.Operation, tx.Change.Detail = domain.CommandDoor, "revert", r.command
		tx.LeaveRoom(standing)
		if err := (undo.Undoer{Judge: t.judge, History: t.history}).Revert(r.call, tx, steps); err != nil {
			return err
		}
		for _, fix := range repairs {
			file, err := t.judge.Files.Stat(fix.path)
			if err == nil && file.Kind == domain.File {
				err = tx.PutFile(file, bytes.NewReader(fix.content), disk.AttributesOf(file))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if change.ID != 0 && slices.ContainsFunc(r.notices, func(notice domain.Notice) bool { return notice.Kind != domain.MadeListable }) {
		r.tell(domain.Notice{Kind: domain.RevertKept, Change: change.ID})
	}
	return err
}

func (r *review) isLeftOut(e effect) bool {
	kind := e.After.Kind
	if kind == domain.Missing {
		kind = e.Before.Kind
	}
	return !e.renamed && r.tracker.judge.Policy.IsRebuildable(e.Path, kind)
}

// undoable returns the steps that history can take back, and says which it cannot.
func (r *review) undoable(effects []effect) (steps []domain.Step) {
	var rebuildable []string
	var unsaved []domain.RelativePath
	for _, e := range effects {
		switch {
		case r.isLeftOut(e):
			if name := r.rebuildableName(e.Path); !slices.Contains(rebuildable, name) {
				rebuildable = append(rebuildable, name)
			}
		case !e.isRestorable() && r.tracker.history.Capacity() > 0:
			unsaved = append(unsaved, e.Path)
		case r.isBeyondUndo(e):
			// A job or a failed revert left it. Recording it would put the whole change beyond this policy's undo.
		default:
			steps = append(steps, r.withDigest(e.Step))
		}
	}
	if len(rebuildable) > 0 {
		r.tell(domain.Notice{Kind: domain.RebuildableLeftOut, Names: rebuildable})
	}
	if len(unsaved) > 0 {
		r.tell(domain.Notice{Kind: domain.NotUndoable, Paths: unsaved})
	}
	return steps
}

// isBeyondUndo reports whether a step is on a path that the policy lets nobody write.
func (r *review) isBeyondUndo(e effect) bool {
	j := r.tracker.judge
	return slices.ContainsFunc(j.Acts(domain.ByCommand, e.Step), func(act domain.Act) bool {
		act.Verb, act.Size = domain.Changing, 0
		act.HarmlessGit = domain.IsGitConfig(act.Path) && !slices.ContainsFunc(r.left, func(b domain.Breach) bool { return b.Path == e.Path })
		return !j.Policy.Judge(act).Permits()
	})
}

func (r *review) rebuildableName(path domain.RelativePath) string {
	for step := range path.Descent() {
		if r.tracker.judge.Policy.IsRebuildable(step, domain.Directory) {
			return step.Name()
		}
	}
	return path.Name()
}
