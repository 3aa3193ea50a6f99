package guard

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitrules"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/undo"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// planUndo finds the changes that a request means, and the steps of them.
func (v *View) planUndo(request UndoRequest) (plan *undo.Plan, err error) {
	if err := v.checkOpen(); err != nil {
		return nil, err
	}
	isSince := request.Since != 0 || !request.SinceTime.IsZero()
	switch {
	case request.ID < 0:
		return nil, errNotAnID
	case request.ID != 0 && isSince:
		return nil, domain.InvalidArgument.Errorf("give id or since, not both")
	case !v.guard.KeepsHistory():
		return nil, domain.RaiseHistorySize.For(domain.Unavailable.Errorf("history is off, so nothing can be undone"))
	}
	if request.Path, err = v.recordedPath(request.Path); err != nil {
		return nil, err
	}
	if place := gitrules.NewRepositories(v.guard.ports.Files).Locate(request.Path); place.IsEntwined() {
		return nil, domain.InvalidArgument.Errorf("%q cannot be undone without git's other files; give %q as the path", request.Path, place.Repository)
	}
	var chosen []Recorded
	switch {
	case request.pairing != nil && request.pairing.keys != nil:
		chosen, err = v.twins(request.pairing)
		isSince = request.pairing.withUndos
	case isSince:
		chosen, err = v.undoableSince(request)
	case request.ID != 0:
		chosen, err = v.undoable(request.ID)
	default:
		chosen, err = v.newestOwn(request.Path)
	}
	if err != nil {
		return nil, err
	}
	if plan = planOf(chosen, request.Path, isSince); plan.IsEmpty(v.guard.ports.Files) {
		return nil, domain.FileNotFound.Errorf("there is nothing to undo at %q in the chosen changes; history with that path lists those that touched it", request.Path)
	}
	for _, change := range chosen {
		if change.Withheld > 0 && slices.ContainsFunc(plan.Changes(), func(planned domain.Change) bool { return planned.ID == change.ID }) {
			return nil, domain.Forbidden.Errorf("change %d also touched %d paths that this policy hides; undo it under the settings that made it, such as the project profile", change.ID, change.Withheld)
		}
	}
	if err := refuseHalves(plan.Changes()); err != nil && request.pairing == nil {
		return nil, err
	}
	plan.Force = request.Force
	return plan, nil
}

var errNotAnID = domain.InvalidArgument.Errorf("changes are numbered from 1")

// recordedPath returns a path as history would have it: with the links above it resolved.
func (v *View) recordedPath(path domain.RelativePath) (domain.RelativePath, error) {
	if path.IsRoot() {
		return path, nil
	}
	entry, err := v.Lstat(path)
	return entry.Path, err
}

// planOf leaves out the steps that are taken back already, unless the undos that did so are among the changes.
func planOf(changes []Recorded, path domain.RelativePath, withUndos bool) *undo.Plan {
	targets := make([]undo.Target, len(changes))
	for i, change := range changes {
		if targets[i].Change = change.Change; !withUndos && change.Withheld == 0 {
			targets[i].Taken = change.taken
		}
	}
	return undo.NewPlan(targets, path)
}

func (v *View) mayUndo(change Recorded) bool {
	return change.Door != domain.OwnerDoor || isOwner(v.call.Ctx)
}

func errOwners(id domain.ChangeID) error {
	return domain.UndoAsOwner.For(domain.Forbidden.Errorf("change %d is the user's own decision on protected or held files, and only they can take it back", id))
}

func (v *View) undoable(id domain.ChangeID) ([]Recorded, error) {
	change, err := v.Change(id)
	if err == nil && !v.mayUndo(change) {
		err = errOwners(change.ID)
	} else if err == nil && change.Undone {
		err = domain.Conflict.Errorf("change %d is already undone; undo change %d to bring it back", change.ID, slices.Max(change.UndoneBy))
	}
	return []Recorded{change}, err
}

// newestOwn says why it passes over a change that the caller may have meant.
func (v *View) newestOwn(path domain.RelativePath) ([]Recorded, error) {
	const (
		unsure  = "change %d was found by comparing while a job ran, so it may hold the user's own edits; look at it, and undo it by its id"
		running = "change %d is from a job or command that is still running; stop that first, or undo the change by its id"
	)
	var passed domain.ChangeID // the newest that was passed over
	var reason string
	for change, err := range v.Changes(0) {
		switch {
		case err != nil:
			return nil, err
		case change.Undone || change.Revert || len(change.Undoes) > 0 || !v.mayUndo(change):
		case !path.IsRoot() && planOf([]Recorded{change}, path, false).IsEmpty(v.guard.ports.Files):
		case change.Unsure:
			passed, reason = cmp.Or(passed, change.ID), cmp.Or(reason, unsure)
		case change.Run != "" && v.guard.ports.Traces != nil && v.guard.ports.Traces.HasLog(change.Run):
			passed, reason = cmp.Or(passed, change.ID), cmp.Or(reason, running)
		default:
			if passed != 0 {
				v.call.Warnf("passed over: "+reason, passed)
			}
			return []Recorded{change}, nil
		}
	}
	switch {
	case passed != 0:
		return nil, domain.FileNotFound.Errorf("there is no change left that is surely the assistant's and finished: "+reason, passed)
	case !path.IsRoot():
		return nil, domain.FileNotFound.Errorf("there is no change left to undo at %q; with since, a path is also followed through moves", path)
	}
	return nil, domain.FileNotFound.Errorf("there is no change left to undo")
}

// undoableSince leaves out the owner's changes.
func (v *View) undoableSince(request UndoRequest) ([]Recorded, error) {
	changes, err := v.changesSince(request.Since, request.SinceTime)
	if changes = slices.DeleteFunc(changes, func(change Recorded) bool { return !v.mayUndo(change) }); err == nil && len(changes) == 0 {
		err = domain.FileNotFound.Errorf("there is no change to undo since then")
	}
	return changes, err
}

// changesSince returns the changes from an id or a time on, newest first. It leaves out reverts: what those took back was never recorded as done.
func (v *View) changesSince(first domain.ChangeID, start time.Time) (changes []Recorded, err error) {
	switch {
	case first < 0:
		return nil, errNotAnID
	case first != 0 && !start.IsZero():
		return nil, domain.InvalidArgument.Errorf("give a change or a time to start from, not both")
	case first != 0:
		if _, err := v.Change(first); err != nil {
			return nil, err
		}
	}
	for change, err := range v.Changes(0) {
		if err != nil {
			return nil, err
		}
		if change.ID < first || change.Time.Before(start) {
			break
		}
		if !change.Revert {
			changes = append(changes, change)
		}
	}
	if len(changes) == 0 && !start.IsZero() {
		return nil, domain.FileNotFound.Errorf("history has no change since %s", start.Format(time.DateTime))
	}
	return changes, nil
}
