package guard

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// review judges what runs have changed since the checkpoint, reverts what must not stand, and records the rest.
type review struct {
	*call
	level    access // asCommand: all is the run's doing. asJob: some may be the owner's, so little is reverted
	command  string
	jobViews []*exposure // of this process's jobs
	foreign  bool        // some run is another process's, whose policy may be wider

	breaches []breach // of a job: broken rules that were not reverted
	notes    []string
}

// breach is a step that breaks a rule.
type breach struct {
	effect
	rule string
}

// repair is a repository's settings, less what a command may not set.
type repair struct {
	path    domain.RelativePath
	content []byte
}

func (r *review) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// conclude needs the lock and a refreshed index. overQuota reverts everything.
func (r *review) conclude(overQuota bool) (domain.Change, error) {
	found, err := r.compare(nil)
	if err != nil {
		return domain.Change{}, err
	}
	effects := r.attribute(found)
	doomed, repairs := r.judge(effects, overQuota)
	var failure error
	if len(doomed) > 0 || len(repairs) > 0 {
		if err := r.revert(doomed, repairs, storedBytes(effects)-storedBytes(doomed)); err != nil {
			r.notes = nil // they tell of a revert that did not happen
			failure = domain.Unavailable.Wrapf(err, "what broke the rules could not be reverted, and is still there: %s", domain.Explain(err).Message)
		}
		if err = r.ports.Index.Refresh(r.ctx); err == nil {
			found, err = r.compare(nil)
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
	change, err := r.save(found, r.changeOf(r.undoable(effects)))
	return change, errors.Join(failure, err)
}

func (r *review) changeOf(steps []domain.Step) domain.Change {
	change := domain.Change{Time: time.Now(), Door: domain.CommandDoor, Operation: "run_command", Detail: r.command, Steps: steps}
	if r.level == asJob {
		change.Operation = "job"
	}
	return change
}

// recordBeyondPolicy keeps the old content of files that a wider policy let a run change, and returns
// the remaining differences. They are a change of their own, so that this policy can still undo the rest.
func (r *review) recordBeyondPolicy(found []difference) ([]difference, error) {
	beyond := slices.DeleteFunc(slices.Clone(found), func(d difference) bool {
		before := d.before.State
		rule := r.policy.Write(d.after.Path, before.Kind)
		bySetting := rule == domain.HiddenRule || rule == domain.ExtensionRule || rule == domain.WriteDirsRule
		known := before.Kind != domain.Missing && (before.Kind != domain.File || !before.Digest.IsZero())
		return !bySetting || !r.policy.Enforces(rule) || !known || !d.changed() || domain.IsGitConfig(d.after.Path)
	})
	if !slices.ContainsFunc(beyond, func(d difference) bool { return d.before.State.Kind == domain.File }) {
		return found, nil
	}
	steps := make([]domain.Step, 0, len(beyond))
	for _, e := range effectsOf(beyond) {
		steps = append(steps, r.sealed(e.Step))
	}
	if _, err := r.save(beyond, r.changeOf(steps)); err != nil {
		return nil, err
	}
	return r.compare(nil)
}

// sealed gives a written file that is not in the checkpoint a digest, so that undo notices a later edit.
func (r *review) sealed(step domain.Step) domain.Step {
	if step.Action == domain.Set && step.After.Kind == domain.File && step.After.Digest.IsZero() && r.KeepsHistory() {
		step.After.Digest, _ = r.digestOf(step.Path, 0) // if it cannot be read, its size must do
	}
	return step
}

// attribute returns the steps that a run could have taken.
func (r *review) attribute(found []difference) []effect {
	return effectsOf(slices.DeleteFunc(slices.Clone(found), func(d difference) bool {
		return !d.changed() || r.isShielded(d)
	}))
}

// revert takes steps back as a change of its own, which keeps what it removes: that may be the owner's edit.
// It leaves room in history for the steps that stand, or recording those would prune it at once.
func (r *review) revert(doomed []effect, repairs []repair, standing int64) error {
	var lost []string
	doomed = slices.DeleteFunc(slices.Clone(doomed), func(e effect) bool {
		if !e.isRestorable() {
			lost = append(lost, fmt.Sprintf("%q", e.Path))
		}
		return !e.isRestorable()
	})
	if len(lost) > 0 {
		r.note("These have no checkpoint, so they stay as the command left them: %s.", listSome(lost))
	}
	change, err := r.transact(func(tx *Tx) error {
		tx.change.Door, tx.change.Operation, tx.change.Detail, tx.change.Revert = domain.CommandDoor, "revert", r.command, true
		tx.cautious, tx.kept = true, standing
		if err := tx.newRestorer(true).restore(inverseOf(stepsOf(doomed))); err != nil {
			return err
		}
		for _, fix := range repairs {
			file, err := tx.ports.Files.Stat(fix.path)
			if err == nil && file.Kind == domain.File {
				err = tx.putFile(file, bytes.NewReader(fix.content), attributesOf(file))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if change.ID != 0 && len(r.notes) > 0 {
		r.note("What the revert removed is kept in history as change %d.", change.ID)
	}
	return err
}

func (r *review) isLeftOut(e effect) bool {
	return !e.renamed && r.policy.IsRebuildable(e.Path, max(e.Before.Kind, e.After.Kind))
}

// undoable returns the steps that history can take back, and says which it cannot.
func (r *review) undoable(effects []effect) []domain.Step {
	var steps []domain.Step
	var rebuildable, unsaved []string
	for _, e := range effects {
		switch {
		case r.isLeftOut(e):
			if name := r.rebuildableName(e.Path); !slices.Contains(rebuildable, name) {
				rebuildable = append(rebuildable, name)
			}
		case !e.isRestorable() && r.ports.History.Capacity() > 0:
			unsaved = append(unsaved, fmt.Sprintf("%q", e.Path))
		case slices.ContainsFunc(endsOf(e.Step), r.isForbidden), domain.IsGitConfig(e.Path) && r.isBreach(e):
			// Left by a job or a failed revert. Recording it would put the whole change beyond this policy's undo.
		default:
			steps = append(steps, r.sealed(e.Step))
		}
	}
	if len(rebuildable) > 0 {
		r.note("Changes in rebuildable directories (%s) are left out of history; MCP_SANDBOX_REBUILDABLE names them.", listSome(rebuildable))
	}
	if len(unsaved) > 0 {
		r.note("These were unreadable or too large for the checkpoint (MCP_SANDBOX_HISTORY_SIZE), so undo cannot restore them: %s.", listSome(unsaved))
	}
	return steps
}

func (r *review) isBreach(e effect) bool {
	return slices.ContainsFunc(r.breaches, func(b breach) bool { return b.Path == e.Path })
}

func (r *review) isForbidden(end domain.Entry) bool {
	rule := r.policy.Write(end.Path, r.judgedKind(end.Path, end.Kind))
	return r.policy.Enforces(rule) && (rule != domain.ProtectedRule || !domain.IsGitConfig(end.Path))
}

func (g *Guard) rebuildableName(path domain.RelativePath) string {
	for step := range path.Descent() {
		if g.policy.IsRebuildable(step, domain.Directory) {
			return step.Name()
		}
	}
	return path.Name()
}

// listBreaches names each path with its rule, leaving out what lies beneath a path that it names.
func listBreaches(breaches []breach) string {
	paths := make(map[domain.RelativePath]bool, len(breaches))
	for _, b := range breaches {
		paths[b.Path] = true
	}
	var items []string
	for _, b := range breaches {
		if !withinSet(paths, b.Path.Parent()) {
			items = append(items, fmt.Sprintf("%q (%s)", b.Path, b.rule))
		}
	}
	return listSome(items)
}

func listSome(items []string) string {
	const most = 10
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}
