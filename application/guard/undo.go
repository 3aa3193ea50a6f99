package guard

import (
	"errors"
	"io"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitconfig"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const maxGitConfig = 1 << 20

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
	changes, err := tx.choose(request)
	if err != nil {
		return err
	}
	plans := make([][]domain.Step, len(changes))
	for i, change := range changes {
		plans[i] = inverseOf(change.Steps)
		if err := tx.checkUndoable(change, plans[i]); err != nil {
			return err
		}
		tx.change.Undoes = append(tx.change.Undoes, change.ID)
		// A command may have made a file from one that had no checkpoint, as gzip does.
		tx.cautious = tx.cautious || request.Force || change.Door == domain.CommandDoor
	}
	r := tx.newRestorer(request.Force)
	if err := r.foresee(slices.Concat(plans...)); err != nil {
		return err
	}
	for _, plan := range plans {
		if err := r.restore(plan); err != nil {
			return err
		}
	}
	if len(tx.change.Steps) == 0 {
		last := plans[0][0].Path
		if !request.Force {
			return domain.Conflict.Errorf("%q was changed afterwards, and nothing is left to take back; pass force to mark the change undone", last)
		}
		tx.record(domain.Step{Action: domain.Set, Path: last}) // changes nothing, but makes this a change
	}
	return tx.policy.Rules().Quota.Check(tx.used, tx.growth)
}

// choose returns the changes to take back, newest first.
func (tx *Tx) choose(request UndoRequest) ([]Recorded, error) {
	switch {
	case request.ID < 0 || request.Since < 0:
		return nil, domain.InvalidArgument.Errorf("changes are numbered from 1")
	case request.ID != 0 && request.Since != 0:
		return nil, domain.InvalidArgument.Errorf("give id or since, not both")
	case !tx.KeepsHistory():
		return nil, domain.Unavailable.Errorf("history is off, so nothing can be undone; set MCP_SANDBOX_HISTORY_SIZE to keep later changes")
	case request.Since != 0:
		return tx.changesSince(request.Since)
	case request.ID != 0:
		change, err := tx.Change(request.ID)
		if err == nil && change.Undone {
			err = domain.Conflict.Errorf("change %d is already undone; undo change %d to bring it back", change.ID, slices.Max(change.UndoneBy))
		}
		return []Recorded{change}, err
	}
	for change, err := range tx.Changes(0) {
		if err != nil || !change.Undone && !change.Revert && len(change.Undoes) == 0 {
			return []Recorded{change}, err
		}
	}
	return nil, domain.FileNotFound.Errorf("there is no change left to undo")
}

// changesSince leaves out reverts: what they took back was never recorded as done.
func (tx *Tx) changesSince(first domain.ChangeID) (changes []Recorded, err error) {
	if _, err := tx.Change(first); err != nil {
		return nil, err
	}
	for change, err := range tx.Changes(0) {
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

func inverseOf(steps []domain.Step) []domain.Step {
	inverse := make([]domain.Step, 0, len(steps))
	for _, step := range slices.Backward(steps) {
		inverse = append(inverse, step.Inverse())
	}
	return inverse
}

func (tx *Tx) checkUndoable(change Recorded, plan []domain.Step) error {
	switch {
	case change.Withheld > 0:
		return domain.Forbidden.Errorf("change %d also touched %d paths that this policy hides; undo it under the settings that made it", change.ID, change.Withheld)
	case change.TooLarge:
		return domain.Unavailable.Errorf("change %d was too large for history to keep, so it cannot be undone; MCP_SANDBOX_HISTORY_SIZE sets the limit. "+
			"Earlier changes can be undone by id", change.ID)
	}
	for _, step := range plan {
		tx.mention(step.Path)
		if err := tx.checkRestorable(step); err != nil {
			return err
		}
		// Undoing a change may remove what it made, and bring back what was there, whatever its size.
		// Undoing an undo or a revert does something anew, so it gets no such leave.
		if step.Action == domain.Set && len(change.Undoes) > 0 && step.After.Kind == domain.Missing {
			if err := tx.checkDelete(step.Path); err != nil {
				return err
			}
		}
		if change.Revert {
			if err := tx.policy.CheckSize(step.Path, step.After.Size); err != nil {
				return err
			}
		}
	}
	return nil
}

func (tx *Tx) checkRestorable(step domain.Step) error {
	for _, end := range endsOf(step) {
		rule := tx.policy.Write(end.Path, tx.judgedKind(end.Path, end.Kind))
		if rule == domain.ProtectedRule && tx.isHarmlessGitConfig(step) {
			continue
		}
		// A write may make the directories above its own; its undo may remove them again.
		if rule == domain.WriteDirsRule && end.Kind == domain.Directory && step.Action == domain.Set &&
			slices.ContainsFunc(tx.policy.WritableDirs(), func(dir domain.RelativePath) bool { return dir.Within(end.Path) }) {
			continue
		}
		if err := tx.enforce(rule, end.Path); err != nil {
			return err
		}
	}
	if isDirectoryOp(step) {
		if err := tx.checkDirectoryOps(step.Path); err != nil {
			return err
		}
	}
	if step.Action == domain.Set && step.After.Kind == domain.File {
		return tx.checkTextStored(step.Path, step.After.Digest)
	}
	return nil
}

func isDirectoryOp(step domain.Step) bool {
	return (step.Before.Kind == domain.Directory) != (step.After.Kind == domain.Directory)
}

// checkTextStored is checkText for content in history.
func (g *Guard) checkTextStored(path domain.RelativePath, digest domain.Digest) error {
	if g.policy.Rules().AllowBinary {
		return nil
	}
	content, err := g.ports.History.Open(digest)
	if errors.Is(err, domain.FileNotFound) {
		return g.checkText(path, nil)
	} else if err != nil {
		return err
	}
	defer content.Close()
	return g.checkTextOf(path, content)
}

// isHarmlessGitConfig reports whether a step removes a repository's settings or changes only the
// keys that a command may change.
func (tx *Tx) isHarmlessGitConfig(step domain.Step) bool {
	if step.Action != domain.Set || !domain.IsGitConfig(step.Path) {
		return false
	}
	if step.After.Kind != domain.File {
		return step.After.Kind == domain.Missing
	}
	wanted, err := tx.stored(step.After.Digest, maxGitConfig)
	if err != nil || step.After.Size > maxGitConfig {
		return false
	}
	current, err := tx.readSmall(step.Path, maxGitConfig)
	if err != nil && !errors.Is(err, domain.FileNotFound) {
		return false
	}
	_, dropped := gitconfig.Sanitize(current, wanted)
	return len(dropped) == 0
}

func (g *Guard) readSmall(path domain.RelativePath, limit int64) ([]byte, error) {
	file, err := g.ports.Files.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(contentOf(file), limit))
}
