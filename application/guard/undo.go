package guard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitrules"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/undo"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// UndoRequest chooses what to take back. With no ID, Since or SinceTime, that is the newest change that
// is neither undone nor itself an undo, that is known to be the assistant's, and whose job has ended.
type UndoRequest struct {
	ID    domain.ChangeID // this change alone
	Since domain.ChangeID // this change and all after it
	Force bool            // overwrite what was changed afterwards, which history keeps, and do without what history lacks

	SinceTime time.Time           // all changes from this time on
	Path      domain.RelativePath // only this file or directory, by its old name or its new one
	DryRun    bool                // change nothing, but fail and warn as the undo would

	pairing *pairing
}

// Undo takes changes back, as one change. Of a DryRun it returns the change that it would have made, with no ID.
// On a full disk it first removes what the changes' commands wrote, which Tx.Undo cannot.
func (g *Guard) Undo(ctx context.Context, operation string, request UndoRequest) (domain.Change, error) {
	done, err := g.UndoAcross(ctx, operation, request, func(string) *Guard { return nil })
	return done.Change, err
}

func (g *Guard) undo(ctx context.Context, operation string, request UndoRequest) (domain.Change, error) {
	g.ports.Reserve.Yield()
	var plan *undo.Plan
	var preview domain.Change
	attempt := func(tx *Tx) (err error) {
		if plan == nil {
			plan, err = tx.View.planUndo(request)
		}
		if err == nil {
			preview, err = tx.carryOut(plan, request.DryRun)
		}
		if request.pairing != nil {
			tx.txn.Change.Twin = request.pairing.twin
		}
		return err
	}
	change, err := g.Update(ctx, operation, attempt)
	// The largest file is often enough, and what stays can be kept for a redo.
	for most := 1; errors.Is(err, domain.ErrDiskFull) && plan != nil && g.makeRoom(ctx, operation, plan, most); most *= 16 {
		change, err = g.Update(ctx, operation, attempt)
	}
	if request.DryRun {
		return preview, err
	}
	return change, err
}

// makeRoom removes some of a plan's bulk, and reports whether there was any.
func (g *Guard) makeRoom(ctx context.Context, operation string, plan *undo.Plan, most int) bool {
	for _, keep := range []bool{true, false} {
		var cleared []domain.RelativePath
		var view *View
		_, err := g.Update(ctx, operation, func(tx *Tx) error {
			bulk, err := tx.View.undoer().Bulk(tx.View.call, plan)
			bulk, view = bulk[:min(most, len(bulk))], &tx.View
			for _, file := range bulk {
				cleared = append(cleared, file.Path)
				view.call.Mention(file.Path)
			}
			if !keep {
				view.call.Event.Reason = "the disk was full, so no copy was kept"
			}
			return cmp.Or(err, undo.Clear(tx.txn, bulk, keep))
		})
		if errors.Is(err, domain.ErrDiskFull) {
			continue
		}
		if err != nil || len(cleared) == 0 {
			break
		}
		if plan.Skip(cleared); !keep {
			view.call.Warnf("the disk was full, so what the command wrote, such as %q, was removed without a copy, and cannot be brought back", cleared[0])
		}
		return true
	}
	return false
}

// Undo takes changes back. It fails with Conflict if one of their paths was changed afterwards,
// and with Forbidden if the policy would not let the caller write one of them.
func (tx *Tx) Undo(request UndoRequest) error {
	plan, err := tx.view().planUndo(request)
	if err == nil {
		_, err = tx.carryOut(plan, request.DryRun)
	}
	return err
}

func (v *View) undoer() undo.Undoer {
	return undo.Undoer{Judge: v.guard.judge, History: v.guard.ports.History, Watch: v.guard.ports.Watch}
}

func (tx *Tx) carryOut(plan *undo.Plan, dryRun bool) (preview domain.Change, err error) {
	v, changes := &tx.View, plan.Changes()
	oldest := changes[len(changes)-1]
	plan.Abandoned = sync.OnceValues(func() (map[string]bool, error) { return v.abandonedObjects(changes) })
	allow := func(growth int64) error { return tx.checkRegrowth(oldest, growth) }
	if dryRun {
		return v.undoer().Preview(v.call, plan, allow)
	}
	if slices.ContainsFunc(changes, func(change domain.Change) bool { return change.Door == domain.OwnerDoor }) {
		tx.txn.Change.Door = domain.OwnerDoor
	}
	return preview, v.undoer().Undo(v.call, tx.txn, plan, allow)
}

// checkRegrowth lets the root grow to its quota, or to the size that it had before a change if that is more.
func (tx *Tx) checkRegrowth(change domain.Change, growth int64) error {
	overQuota := tx.View.guard.policy.Rules().Quota.Check(tx.used, growth)
	if overQuota == nil {
		return nil
	}
	before := change.SizeBefore
	if before == 0 { // it was not measured, so it is reckoned from all that was recorded since
		before = tx.used
		for later, err := range tx.View.Changes(0) {
			if err != nil || later.ID < change.ID {
				break
			}
			if !later.Revert {
				before -= domain.Growth(later.Steps...)
			}
		}
	}
	if tx.used+growth <= before {
		return nil
	}
	return overQuota
}

// abandonedObjects returns the files that these changes wrote, and those of later ones that are undone.
func (v *View) abandonedObjects(undoing []domain.Change) (map[string]bool, error) {
	keys, isGoing := map[string]bool{}, map[domain.ChangeID]bool{}
	for _, change := range undoing {
		isGoing[change.ID] = true
	}
	for change, err := range v.Changes(0) {
		if err != nil || change.ID < undoing[len(undoing)-1].ID {
			return keys, err
		}
		for _, step := range change.Steps {
			if (change.Undone || isGoing[change.ID]) && len(change.Undoes) == 0 && step.Action == domain.Set && step.Before.Kind == domain.Missing {
				keys[gitrules.ObjectKey(step.Path)] = true
			}
		}
	}
	return keys, nil
}
