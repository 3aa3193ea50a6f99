package guard

import (
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/undo"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// UndoRequest chooses what to take back. With neither ID nor Since, that is the newest change that
// is neither undone nor itself an undo.
type UndoRequest struct {
	ID    domain.ChangeID // this change alone
	Since domain.ChangeID // this change and all after it
	Force bool            // overwrite what was changed afterwards; history keeps it
}

// Undo takes changes back. It fails with Conflict if one of their paths was changed afterwards,
// and with Forbidden if the policy would not let the caller write one of them.
func (tx *Tx) Undo(request UndoRequest) error {
	v := tx.view()
	if err := v.checkOpen(); err != nil {
		return err
	}
	chosen, err := v.choose(request)
	if err != nil {
		return err
	}
	changes := make([]domain.Change, len(chosen))
	for i, change := range chosen {
		changes[i] = change.Change
		if change.Withheld > 0 {
			return domain.Forbidden.Errorf("change %d also touched %d paths that this policy hides; undo it under the settings that made it", change.ID, change.Withheld)
		}
	}
	if err := (undo.Undoer{Judge: v.guard.judge, History: v.guard.ports.History}).Undo(v.call, tx.txn, changes, request.Force); err != nil {
		return err
	}
	return tx.txn.Fail(v.guard.policy.Rules().Quota.Check(tx.used, tx.txn.Growth()))
}

// choose returns the changes to take back, newest first.
func (v *View) choose(request UndoRequest) ([]Recorded, error) {
	switch {
	case request.ID < 0 || request.Since < 0:
		return nil, domain.InvalidArgument.Errorf("changes are numbered from 1")
	case request.ID != 0 && request.Since != 0:
		return nil, domain.InvalidArgument.Errorf("give id or since, not both")
	case !v.guard.KeepsHistory():
		return nil, domain.RaiseHistorySize.For(domain.Unavailable.Errorf("history is off, so nothing can be undone"))
	case request.Since != 0:
		return v.changesSince(request.Since)
	case request.ID != 0:
		change, err := v.Change(request.ID)
		if err == nil && change.Undone {
			err = domain.Conflict.Errorf("change %d is already undone; undo change %d to bring it back", change.ID, slices.Max(change.UndoneBy))
		}
		return []Recorded{change}, err
	}
	for change, err := range v.Changes(0) {
		if err != nil || !change.Undone && !change.Revert && len(change.Undoes) == 0 {
			return []Recorded{change}, err
		}
	}
	return nil, domain.FileNotFound.Errorf("there is no change left to undo")
}

// changesSince leaves out reverts: what they took back was never recorded as done.
func (v *View) changesSince(first domain.ChangeID) (changes []Recorded, err error) {
	if _, err := v.Change(first); err != nil {
		return nil, err
	}
	for change, err := range v.Changes(0) {
		if err != nil {
			return nil, err
		}
		if change.ID < first {
			break
		}
		if !change.Revert {
			changes = append(changes, change)
		}
	}
	if len(changes) == 0 {
		return nil, domain.FileNotFound.Errorf("there is no change to undo since %d", first)
	}
	return changes, nil
}
