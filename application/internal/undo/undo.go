// Package undo plans the steps that take changes back, finds their conflicts, and takes them.
package undo

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitrules"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/judge"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/txn"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Undoer takes changes back on one root.
type Undoer struct {
	Judge   judge.Judge
	History port.ContentReader
}

func (u Undoer) newRestorer(c *call.Call, t *txn.Txn, force bool) *restorer {
	return &restorer{
		call: c, txn: t, judge: u.Judge, history: u.History,
		force: force, readOnly: map[domain.RelativePath]fs.FileMode{}, verified: map[verified]bool{},
	}
}

// Undo takes back changes, given newest first, as far as the policy allows. Unless forced, it fails
// with Conflict if one of their paths was changed afterwards.
func (u Undoer) Undo(c *call.Call, t *txn.Txn, changes []domain.Change, force bool) error {
	r := u.newRestorer(c, t, force)
	plans := make([][]domain.Step, len(changes))
	for i, change := range changes {
		plans[i] = inverseOf(change.Steps)
		if err := r.checkPlan(change, plans[i]); err != nil {
			return err
		}
	}
	if err := r.findConflicts(slices.Concat(plans...)); err != nil {
		return err
	}
	// A command may have made a file from one that had no checkpoint, as gzip does.
	t.Cautious = t.Cautious || force || slices.ContainsFunc(changes, isByCommand)
	for i, change := range changes {
		t.Change.Undoes = append(t.Change.Undoes, change.ID)
		if err := r.restore(plans[i]); err != nil {
			return t.Fail(err)
		}
	}
	if last := plans[0][0].Path; len(t.Change.Steps) == 0 {
		if !force {
			return t.Fail(domain.Conflict.Errorf("%q was changed afterwards, and nothing is left to take back; pass force to mark the change undone", last))
		}
		t.Record(domain.Step{Action: domain.Set, Path: last}) // changes nothing, but makes this a change
	}
	return nil
}

func isByCommand(change domain.Change) bool { return change.Door == domain.CommandDoor }

// Revert takes back steps that a run should not have taken. It checks no rule, and overwrites whatever is in its way.
func (u Undoer) Revert(c *call.Call, t *txn.Txn, steps []domain.Step) error {
	t.Change.Revert, t.Cautious = true, true
	return u.newRestorer(c, t, true).restore(inverseOf(steps))
}

func inverseOf(steps []domain.Step) []domain.Step {
	inverse := make([]domain.Step, 0, len(steps))
	for _, step := range slices.Backward(steps) {
		inverse = append(inverse, step.Inverse())
	}
	return inverse
}

func (r *restorer) checkPlan(change domain.Change, plan []domain.Step) error {
	by := domain.ByUndo
	switch {
	case change.TooLarge:
		return domain.RaiseHistorySize.For(domain.Unavailable.Errorf(
			"change %d was too large for history to keep, so it cannot be undone, though earlier changes can be by id", change.ID))
	case change.Revert:
		by = domain.ByReinstatement
	case len(change.Undoes) > 0:
		by = domain.ByRedo
	}
	for _, step := range plan {
		r.call.Mention(step.Path)
		if err := r.check(by, step); err != nil {
			return err
		}
	}
	return nil
}

// check asks the policy about one step of a plan.
func (r *restorer) check(by domain.Author, step domain.Step) error {
	var restored []judge.Content
	if step.Action == domain.Set && step.After.Kind == domain.File {
		restored = append(restored, judge.Stored(r.history, step.After))
	}
	for _, act := range r.judge.Acts(by, step) {
		act.HarmlessGit = r.isHarmlessGit(step)
		if err := r.judge.Check(r.call, act, restored...); err != nil {
			return err
		}
	}
	return nil
}

// isHarmlessGit reports whether a step removes a repository's settings, or changes only the keys that a command may change.
func (r *restorer) isHarmlessGit(step domain.Step) bool {
	if step.Action != domain.Set || !domain.IsGitConfig(step.Path) || step.After.Size > gitrules.MaxSettings {
		return false
	}
	if step.After.Kind != domain.File {
		return step.After.Kind == domain.Missing
	}
	wanted, lost := disk.StoredHead(r.history, step.After.Digest, gitrules.MaxSettings)
	current, err := disk.Head(r.judge.Files, step.Path, gitrules.MaxSettings)
	return lost == nil && (err == nil || errors.Is(err, domain.FileNotFound)) && gitrules.IsHarmless(current, wanted)
}

func isDirectoryOp(step domain.Step) bool {
	return (step.Before.Kind == domain.Directory) != (step.After.Kind == domain.Directory)
}
