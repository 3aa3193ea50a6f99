package guard

import (
	"errors"
	"io"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// rolledBack is the note that cancels the last intent, so that an interrupted rollback resumes where it stopped.
var rolledBack = port.Intent{}

// recoverBatch finishes the batch of a process that was killed, or whose rollback failed.
func (c *call) recoverBatch() error {
	pending, err := c.ports.Journal.Pending()
	if err != nil || len(pending.Intents) == 0 {
		return err
	}
	b := &batch{call: c, token: pending.Token, stale: true}
	for _, intent := range pending.Intents {
		if intent == rolledBack {
			b.intents = b.intents[:max(0, len(b.intents)-1)]
		} else {
			b.intents = append(b.intents, intent)
		}
	}
	if pending.Committed || pending.Rebooted && b.mayBeAcknowledged() {
		if err := b.removeStashes(); err != nil {
			c.warn("temporary files of an earlier change could not be removed: %s", domain.Explain(err).Message)
		}
		return b.clear()
	}
	if err := b.rollBack(); err != nil {
		return domain.Unavailable.Wrapf(err, "an interrupted change must be taken back first, and that failed: %s", domain.Explain(err).Message)
	}
	return nil
}

// mayBeAcknowledged reports whether the notes describe at most one step, with no sign that it broke off.
// Such notes are cleared without a sync, so after a power cut they may outlive their change, and later ones.
func (b *batch) mayBeAcknowledged() bool {
	steps := b.contentSteps()
	if len(steps) != 1 {
		return len(steps) == 0 && !b.hasTemporaries()
	}
	step := steps[0]
	entry, err := b.ports.Files.Stat(step.Path)
	if step.Action != domain.Set {
		step.After.Digest = domain.Digest{}
	}
	if step.Action == domain.Append && step.Before.Size < entry.Size && entry.Size < step.After.Size {
		return false
	}
	if !b.hasTemporaries() {
		return true
	}
	taken, _ := b.holds(entry, step.After)
	return err == nil && taken && !b.exists(b.intents[len(b.intents)-1].Draft)
}

func (b *batch) hasTemporaries() bool {
	return slices.ContainsFunc(b.intents, func(intent port.Intent) bool { return b.exists(intent.Draft) || b.exists(intent.Stash) })
}

// exists reports whether an intent's temporary name, if it has one, is in use.
func (b *batch) exists(temporary domain.RelativePath) bool {
	if temporary.IsRoot() {
		return false
	}
	entry, _ := b.ports.Files.Stat(temporary)
	return entry.Kind != domain.Missing
}

// rollBack takes the steps back, last first. Each may have been taken in full, in part or not at all,
// and the owner may have changed its path since: what the batch did not write is left alone.
func (b *batch) rollBack() error {
	b.ports.History.Abandon()
	if len(b.intents) == 0 && !b.stale {
		return nil
	}
	for i := len(b.intents) - 1; i >= 0; i-- {
		if err := b.takeBack(b.intents[i]); err != nil {
			return err
		}
		_ = b.ports.Journal.Note(b.token, rolledBack) // a full disk must not stop a rollback
	}
	if err := b.ports.History.Discard(b.token); err != nil && (b.recorded || b.stale) {
		b.warn("history may list a change that was taken back: %s", domain.Explain(err).Message)
	}
	return b.clear()
}

func (b *batch) takeBack(intent port.Intent) error {
	step := intent.Step
	if step.Action == 0 {
		return ignoreLinked(b.ports.Files.RemoveAll(intent.Draft))
	}
	current, err := b.ports.Files.Stat(step.Path)
	if err != nil {
		return ignoreLinked(err)
	}
	switch {
	case step.Action == domain.Move:
		return b.moveBack(step, current)
	case step.Action == domain.Append:
		return b.cutAppended(step, current)
	case step.Action == domain.Truncate:
		return b.restoreTail(intent, current)
	case !intent.Stash.IsRoot():
		return b.unstash(intent, current)
	case step.Before.Kind == domain.Missing:
		return b.removeCreated(intent, current)
	case current.Kind == step.Before.Kind && current.Mode != step.Before.Mode:
		return b.ports.Files.Chmod(step.Path, step.Before.Mode)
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

func (b *batch) moveBack(step domain.Step, current domain.Entry) error {
	origin, err := b.ports.Files.Stat(step.From)
	if err != nil || origin.Kind != domain.Missing || current.Kind != step.After.Kind || !b.isDirectory(step.From.Parent()) {
		return ignoreLinked(err)
	}
	return b.ports.Files.Rename(step.Path, step.From)
}

func (b *batch) cutAppended(step domain.Step, current domain.Entry) error {
	if current.Kind != domain.File || current.Size <= step.Before.Size || current.Size > step.After.Size {
		return nil
	}
	if b.stale && current.Size == step.After.Size {
		if digest, err := b.digestOf(step.Path, step.Before.Size); err != nil || digest != step.After.Digest {
			return err
		}
	} else if b.stale {
		// Part of an append cannot be told from another writer's bytes, so it is kept if there is room.
		_, _ = b.setAside(step.Path, step.Path, step.Before.Size)
	}
	return b.ports.Files.Truncate(step.Path, step.Before.Size)
}

// setAside saves a file, from an offset on, in the state directory as name.
func (g *Guard) setAside(path, name domain.RelativePath, from int64) (string, error) {
	file, err := g.openStash(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return g.ports.History.SetAside(name, io.NewSectionReader(file, from, file.Entry().Size-from))
}

func (b *batch) restoreTail(intent port.Intent, current domain.Entry) error {
	step, files := intent.Step, b.ports.Files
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

func (b *batch) unstash(intent port.Intent, current domain.Entry) error {
	files, path := b.ports.Files, intent.Step.Path
	stashed, err := files.Stat(intent.Stash)
	if err != nil || stashed.Kind == domain.Missing {
		return err
	}
	if current.Kind == domain.Missing {
		return files.Rename(intent.Stash, path)
	}
	if placed, err := b.isPlaced(intent); err != nil {
		return err
	} else if !placed && stashed.Stamp.Inode == current.Stamp.Inode {
		return files.Remove(intent.Stash) // only a second name for the file, which is still there
	}
	if ours, err := b.isOurs(current, intent.Step.After); err != nil {
		return err
	} else if ours {
		return files.Replace(intent.Stash, path)
	}
	rescued := path.Parent().Child("recovered-" + b.token + "-" + path.Name()[:min(len(path.Name()), 200)])
	b.warn("%q was changed after an interrupted call; what it held before that call is now in %q", path, rescued)
	return files.Rename(intent.Stash, rescued)
}

func (b *batch) removeCreated(intent port.Intent, current domain.Entry) error {
	placed, err := b.isPlaced(intent)
	if err != nil || !placed {
		return err
	}
	if ours, err := b.isOurs(current, intent.Step.After); err != nil || !ours {
		return err
	}
	if err := b.ports.Files.Remove(current.Path); !errors.Is(err, domain.NotEmpty) {
		return err
	}
	return nil
}

// isPlaced reports whether an intent's draft, if it has one, has left its temporary name.
func (b *batch) isPlaced(intent port.Intent) (bool, error) {
	if intent.Draft.IsRoot() {
		return true, nil
	}
	draft, err := b.ports.Files.Stat(intent.Draft)
	return draft.Kind == domain.Missing, err
}

// isOurs reports whether an entry is what a step wrote. One restored with no read permission is judged by its size.
func (b *batch) isOurs(entry domain.Entry, written domain.State) (bool, error) {
	ours, err := b.holds(entry, written)
	if errors.Is(err, domain.PermissionDenied) {
		return true, nil
	}
	return ours, err
}
