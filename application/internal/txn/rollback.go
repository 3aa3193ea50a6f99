package txn

import (
	"errors"
	"io"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// rolledBack is the note that cancels the last intent, so that an interrupted rollback resumes where it stopped.
var rolledBack = port.Intent{}

// finishInterrupted finishes the transaction of a process that was killed, or whose rollback failed.
func (w *writer) finishInterrupted() error {
	pending, err := w.notes.Pending()
	if err != nil || len(pending.Intents) == 0 {
		return err
	}
	w.token, w.stale = pending.Token, true
	for _, intent := range pending.Intents {
		if intent == rolledBack {
			w.intents = w.intents[:max(0, len(w.intents)-1)]
		} else {
			w.intents = append(w.intents, intent)
		}
	}
	if pending.Committed || pending.Rebooted && w.mayBeAcknowledged() {
		if err := w.removeStashes(); err != nil {
			w.call.Warnf("temporary files of an earlier change could not be removed: %s", domain.Explain(err).Message)
		}
		return w.clear()
	}
	if err := w.rollBack(); err != nil {
		return domain.Unavailable.Wrapf(err, "an interrupted change must be taken back first, and that failed: %s", domain.Explain(err).Message)
	}
	return nil
}

// mayBeAcknowledged reports whether the notes describe at most one step, with no sign that it broke off.
// Such notes are cleared without a sync, so after a power cut they may outlive their change, and later ones.
func (w *writer) mayBeAcknowledged() bool {
	steps := w.contentSteps()
	if len(steps) != 1 {
		return len(steps) == 0 && !w.hasTemporaries()
	}
	step := steps[0]
	entry, err := w.files.Stat(step.Path)
	if step.Action != domain.Set {
		step.After.Digest = domain.Digest{}
	}
	if step.Action == domain.Append && step.Before.Size < entry.Size && entry.Size < step.After.Size {
		return false
	}
	if !w.hasTemporaries() {
		return true
	}
	taken, _ := disk.Holds(w.files, entry, step.After)
	return err == nil && taken && !w.exists(w.intents[len(w.intents)-1].Draft)
}

func (w *writer) hasTemporaries() bool {
	return slices.ContainsFunc(w.intents, func(intent port.Intent) bool { return w.exists(intent.Draft) || w.exists(intent.Stash) })
}

// exists reports whether an intent's temporary name, if it has one, is in use.
func (w *writer) exists(temporary domain.RelativePath) bool {
	if temporary.IsRoot() {
		return false
	}
	entry, _ := w.files.Stat(temporary)
	return entry.Kind != domain.Missing
}

// rollBack takes the steps back, last first. Each may have been taken in full, in part or not at all,
// and the owner may have changed its path since: what the transaction did not write is left alone.
func (w *writer) rollBack() error {
	w.history.Abandon()
	if len(w.intents) == 0 && !w.stale {
		return nil
	}
	for i := len(w.intents) - 1; i >= 0; i-- {
		if err := w.takeBack(w.intents[i]); err != nil {
			return err
		}
		_ = w.notes.Note(w.token, rolledBack) // a full disk must not stop a rollback
	}
	if err := w.history.Discard(w.token); err != nil && (w.recorded || w.stale) {
		w.call.Warnf("history may list a change that was taken back: %s", domain.Explain(err).Message)
	}
	return w.clear()
}

func (w *writer) takeBack(intent port.Intent) error {
	step := intent.Step
	if step.Action == 0 {
		return ignoreLinked(w.files.RemoveAll(intent.Draft))
	}
	current, err := w.files.Stat(step.Path)
	if err != nil {
		return ignoreLinked(err)
	}
	switch {
	case step.Action == domain.Move:
		return w.moveBack(step, current)
	case step.Action == domain.Append:
		return w.cutAppended(step, current)
	case step.Action == domain.Truncate:
		return w.restoreTail(intent, current)
	case !intent.Stash.IsRoot():
		return w.unstash(intent, current)
	case step.Before.Kind == domain.Missing:
		return w.removeCreated(intent, current)
	case current.Kind == step.Before.Kind && current.Mode != step.Before.Mode:
		return w.files.Chmod(step.Path, step.Before.Mode)
	}
	return nil
}

// ignoreLinked drops the error for a path whose directory the owner has since replaced by a link.
func ignoreLinked(err error) error {
	if errors.Is(err, domain.Forbidden) {
		return nil
	}
	return err
}

func (w *writer) moveBack(step domain.Step, current domain.Entry) error {
	origin, err := w.files.Stat(step.From)
	if err != nil || origin.Kind != domain.Missing || current.Kind != step.After.Kind || !w.isDirectory(step.From.Parent()) {
		return ignoreLinked(err)
	}
	return w.files.Rename(step.Path, step.From)
}

func (w *writer) cutAppended(step domain.Step, current domain.Entry) error {
	if current.Kind != domain.File || current.Size <= step.Before.Size || current.Size > step.After.Size {
		return nil
	}
	if w.stale && current.Size == step.After.Size {
		if digest, err := disk.DigestRange(w.files, step.Path, step.Before.Size, step.After.Size); err != nil || digest != step.After.Digest {
			return err
		}
	} else if w.stale {
		// Part of an append cannot be told from another writer's bytes, so it is kept if there is room.
		_, _ = w.setAside(step.Path, step.Path, step.Before.Size)
	}
	return w.files.Truncate(step.Path, step.Before.Size)
}

// setAside saves a file, from an offset on, in the state directory as name.
func (w *writer) setAside(path, name domain.RelativePath, from int64) (string, error) {
	file, err := w.openStash(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return w.history.SetAside(name, io.NewSectionReader(file, from, file.Entry().Size-from))
}

func (w *writer) restoreTail(intent port.Intent, current domain.Entry) error {
	step, files := intent.Step, w.files
	if current.Kind != domain.File || current.Size < step.After.Size || current.Size >= step.Before.Size {
		return nil
	}
	tail, err := files.Open(intent.Stash)
	if errors.Is(err, domain.FileNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	defer tail.Close()
	done := current.Size - step.After.Size
	return files.Append(step.Path, io.NewSectionReader(tail, done, tail.Entry().Size-done))
}

func (w *writer) unstash(intent port.Intent, current domain.Entry) error {
	files, path := w.files, intent.Step.Path
	stashed, err := files.Stat(intent.Stash)
	if err != nil || stashed.Kind == domain.Missing {
		return err
	}
	if current.Kind == domain.Missing {
		return files.Rename(intent.Stash, path)
	}
	if placed, err := w.isPlaced(intent); err != nil {
		return err
	} else if !placed && stashed.Stamp.Inode == current.Stamp.Inode {
		return files.Remove(intent.Stash) // only a second name for the file, which is still there
	}
	if ours, err := w.isOurs(current, intent.Step.After); err != nil {
		return err
	} else if ours {
		return files.Replace(intent.Stash, path)
	}
	return w.rescue(stashed, path)
}

// rescue finds another place for a stash whose path the owner has written since.
func (w *writer) rescue(stash domain.Entry, path domain.RelativePath) error {
	const told = "%q was changed after an interrupted call; what it held before that call is now in %q"
	if stash.Kind != domain.File || w.readable(path, domain.File) {
		beside := path.Parent().Child("recovered-" + w.token + "-" + path.Name()[:min(len(path.Name()), 200)])
		w.call.Warnf(told, path, beside)
		return w.files.Rename(stash.Path, beside)
	}
	name, err := w.setAside(stash.Path, path, 0)
	if err != nil {
		return err
	}
	w.call.Warnf(told+" in the state directory", path, name)
	return w.files.Remove(stash.Path)
}

func (w *writer) removeCreated(intent port.Intent, current domain.Entry) error {
	placed, err := w.isPlaced(intent)
	if err != nil || !placed {
		return err
	}
	if ours, err := w.isOurs(current, intent.Step.After); err != nil || !ours {
		return err
	}
	if err := w.files.Remove(current.Path); !errors.Is(err, domain.NotEmpty) {
		return err
	}
	return nil
}

// isPlaced reports whether an intent's draft, if it has one, has left its temporary name.
func (w *writer) isPlaced(intent port.Intent) (bool, error) {
	if intent.Draft.IsRoot() {
		return true, nil
	}
	draft, err := w.files.Stat(intent.Draft)
	return draft.Kind == domain.Missing, err
}

// isOurs reports whether an entry is what a step wrote. One restored with no read permission is judged by its size.
func (w *writer) isOurs(entry domain.Entry, written domain.State) (bool, error) {
	ours, err := disk.Holds(w.files, entry, written)
	if errors.Is(err, domain.PermissionDenied) {
		return true, nil
	}
	return ours, err
}
