package txn

import (
	"cmp"
	"errors"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// commit makes the steps stand. After an error it must be rolled back.
func (w *writer) commit(record port.Record) (receipt port.Receipt, err error) {
	if receipt, err = w.syncAndRecord(record); err != nil {
		return receipt, err
	}
	if len(w.intents) == 0 {
		return receipt, nil
	}
	if err := w.notes.MarkCommitted(); err != nil {
		return receipt, err
	}
	// The change stands from here on. If tidying fails, the notes stay and the next lock tries again.
	if w.removeStashes() == nil {
		_ = w.clear()
	}
	return receipt, nil
}

// syncAndRecord writes history while it waits for the disk. Their order is free, since neither counts
// until the notes are marked.
func (w *writer) syncAndRecord(record port.Record) (port.Receipt, error) {
	if len(record.Change.Steps) == 0 && len(record.Snapshots) == 0 {
		return port.Receipt{}, w.syncDirectories()
	}
	synced := make(chan error, 1)
	go func() { synced <- w.syncDirectories() }()
	record.Token = w.token
	receipt, err := w.history.Commit(record)
	w.recorded = err == nil
	return receipt, cmp.Or(<-synced, err)
}

func (w *writer) syncDirectories() error {
	synced := map[domain.RelativePath]bool{}
	for _, path := range w.whereNow(renamedPaths) {
		dir := path.Parent()
		if synced[dir] {
			continue
		}
		synced[dir] = true
		if err := w.files.SyncDir(dir); err != nil && w.isDirectory(dir) {
			return err
		}
	}
	return nil
}

// renamedPaths names the directory entries that an intent makes or removes.
func renamedPaths(intent port.Intent) []domain.RelativePath {
	switch intent.Step.Action {
	case domain.Set:
		return []domain.RelativePath{intent.Step.Path}
	case domain.Move:
		return []domain.RelativePath{intent.Step.From, intent.Step.Path}
	default:
		return nil
	}
}

// whereNow collects paths from the intents, following them through later moves of directories above them.
func (w *writer) whereNow(pathsOf func(port.Intent) []domain.RelativePath) []domain.RelativePath {
	var paths []domain.RelativePath
	for _, intent := range w.intents {
		if step := intent.Step; step.Action == domain.Move && step.After.Kind == domain.Directory {
			for i, path := range paths {
				if path != step.From {
					paths[i] = path.Rebase(step.From, step.Path)
				}
			}
		}
		paths = append(paths, pathsOf(intent)...)
	}
	return paths
}

func (w *writer) isDirectory(path domain.RelativePath) bool {
	entry, err := w.files.Stat(path)
	if errors.Is(err, domain.Forbidden) {
		return false // a later step put a link above it
	}
	return err != nil || entry.Kind == domain.Directory
}

func (w *writer) removeStashes() error {
	var failures error
	for _, stash := range w.whereNow(stashOf) {
		err := w.files.RemoveAll(stash)
		if errors.Is(err, domain.PermissionDenied) {
			err = w.removeFromReadOnly(stash)
		}
		if err != nil && w.isDirectory(stash.Parent()) {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

func stashOf(intent port.Intent) []domain.RelativePath {
	if intent.Stash.IsRoot() {
		return nil
	}
	return []domain.RelativePath{intent.Stash}
}

// removeFromReadOnly removes a stash from a directory whose mode an undo has restored.
func (w *writer) removeFromReadOnly(stash domain.RelativePath) error {
	files := w.files
	dir, err := files.Stat(stash.Parent())
	if err != nil {
		return err
	}
	if err := files.Chmod(dir.Path, dir.Mode|disk.OwnerAccess); err != nil {
		return err
	}
	return errors.Join(files.RemoveAll(stash), files.Chmod(dir.Path, dir.Mode))
}

// clear drops the notes. Those of several steps are dropped durably: recovery would trust them even
// after a power cut, and take back a change that had been acknowledged.
func (w *writer) clear() error {
	if err := w.notes.Clear(); err != nil || len(w.contentSteps()) < 2 {
		return err
	}
	return w.notes.Sync()
}

// contentSteps leaves out new directories, which a rollback removes only when they are empty.
func (w *writer) contentSteps() []domain.Step {
	var steps []domain.Step
	for _, intent := range w.intents {
		if step := intent.Step; step.Action != 0 && (step.Action != domain.Set || step.After.Kind != domain.Directory) {
			steps = append(steps, step)
		}
	}
	return steps
}
