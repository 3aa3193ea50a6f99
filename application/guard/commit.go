package guard

import (
	"cmp"
	"errors"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// commit makes the batch stand. After an error it must be rolled back.
func (b *batch) commit(record port.Record) (receipt port.Receipt, err error) {
	if receipt, err = b.syncAndRecord(record); err != nil {
		return receipt, err
	}
	if len(b.intents) == 0 {
		return receipt, nil
	}
	if err := b.ports.Journal.MarkCommitted(); err != nil {
		return receipt, err
	}
	// The change stands from here on. If tidying fails, the notes stay and the next lock tries again.
	if b.removeStashes() == nil {
		_ = b.clear()
	}
	return receipt, nil
}

// syncAndRecord writes history while it waits for the disk. Their order is free, since neither counts
// until the notes are marked.
func (b *batch) syncAndRecord(record port.Record) (port.Receipt, error) {
	if len(record.Change.Steps) == 0 && len(record.Snapshots) == 0 {
		return port.Receipt{}, b.syncDirectories()
	}
	synced := make(chan error, 1)
	go func() { synced <- b.syncDirectories() }()
	record.Token = b.token
	receipt, err := b.ports.History.Commit(record)
	b.recorded = err == nil
	return receipt, cmp.Or(<-synced, err)
}

func (b *batch) syncDirectories() error {
	synced := map[domain.RelativePath]bool{}
	for _, path := range b.whereNow(renamedPaths) {
		dir := path.Parent()
		if synced[dir] {
			continue
		}
		synced[dir] = true
		if err := b.ports.Files.SyncDir(dir); err != nil && b.isDirectory(dir) {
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
func (b *batch) whereNow(pathsOf func(port.Intent) []domain.RelativePath) []domain.RelativePath {
	var paths []domain.RelativePath
	for _, intent := range b.intents {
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

func (b *batch) isDirectory(path domain.RelativePath) bool {
	entry, err := b.ports.Files.Stat(path)
	if errors.Is(err, domain.Forbidden) {
		return false // a later step put a link above it
	}
	return err != nil || entry.Kind == domain.Directory
}

func (b *batch) removeStashes() error {
	var failures error
	for _, stash := range b.whereNow(stashOf) {
		err := b.ports.Files.RemoveAll(stash)
		if errors.Is(err, domain.PermissionDenied) {
			err = b.removeFromReadOnly(stash)
		}
		if err != nil && b.isDirectory(stash.Parent()) {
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
func (b *batch) removeFromReadOnly(stash domain.RelativePath) error {
	files := b.ports.Files
	dir, err := files.Stat(stash.Parent())
	if err != nil {
		return err
	}
	if err := files.Chmod(dir.Path, dir.Mode|ownerAccess); err != nil {
		return err
	}
	return errors.Join(files.RemoveAll(stash), files.Chmod(dir.Path, dir.Mode))
}

// clear drops the notes. Those of several steps are dropped durably: recovery would trust them even
// after a power cut, and take back a change that had been acknowledged.
func (b *batch) clear() error {
	if err := b.ports.Journal.Clear(); err != nil || len(b.contentSteps()) < 2 {
		return err
	}
	return b.ports.Journal.Sync()
}

// contentSteps leaves out new directories, which a rollback removes only when they are empty.
func (b *batch) contentSteps() []domain.Step {
	var steps []domain.Step
	for _, intent := range b.intents {
		if step := intent.Step; step.Action != 0 && (step.Action != domain.Set || step.After.Kind != domain.Directory) {
			steps = append(steps, step)
		}
	}
	return steps
}
