package guard

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// The recorded steps of a Tx. Each changes the disk through the batch and keeps what undo will need.
// The methods that call them have checked the rules.

const (
	// minKeptAhead is the size from which saving a file's old content is slow enough to do on the side.
	minKeptAhead = 32 << 10
	// maxShownContent is the largest new content that history keeps only to show it in a diff.
	maxShownContent = 256 << 10
	// maxAppendBase is the largest file that history keeps a copy of when it is appended to.
	maxAppendBase = 16 << 10
	// maxHashedMove is the largest moved file that is read to notice a later edit.
	// Moving a larger one back loses nothing either.
	maxHashedMove = 16 << 20
)

// putFile writes a file in place of current, which is a file, a link or missing.
func (tx *Tx) putFile(current domain.Entry, content io.Reader, attributes port.Attributes) error {
	draft, state, err := tx.disk.draftFile(current.Path, content, attributes)
	if err != nil {
		return tx.acted(err)
	}
	return tx.acted(tx.put(current, draft, state))
}

// putBytes is putFile for content that history also keeps, to show it in a diff.
// Of a sizeable file, history's copies and the draft wait for the disk together.
func (tx *Tx) putBytes(current domain.Entry, content []byte, attributes port.Attributes) error {
	if current.Size < minKeptAhead {
		if err := tx.putFile(current, bytes.NewReader(content), attributes); err != nil {
			return err
		}
		return tx.keepForDiff(content)
	}
	var ahead errgroup.Group
	ahead.Go(func() error {
		defer tx.keepAhead(current)
		return tx.keepForDiff(content)
	})
	draft, state, err := tx.disk.draftFile(current.Path, bytes.NewReader(content), attributes)
	if err = cmp.Or(err, ahead.Wait()); err != nil {
		return tx.acted(err)
	}
	return tx.acted(tx.put(current, draft, state))
}

// keepAhead puts a file in history before it is displaced. If that fails, keep tries again and says why.
func (tx *Tx) keepAhead(file domain.Entry) {
	snapshot := port.Snapshot{Path: file.Path}
	if !tx.change.TooLarge && tx.kept+file.Size <= tx.ports.History.Capacity() && tx.captureFile(&snapshot) == nil {
		tx.early = snapshot
	}
}

// putLink makes a link in place of current, which is a file, a link or missing.
func (tx *Tx) putLink(current domain.Entry, target string) error {
	draft, err := tx.disk.draftLink(current.Path, target)
	if err != nil {
		return tx.acted(err)
	}
	return tx.acted(tx.put(current, draft, domain.State{Kind: domain.Link, Target: target}))
}

func (tx *Tx) put(current domain.Entry, draft domain.RelativePath, state domain.State) error {
	step := domain.Step{Action: domain.Set, Path: current.Path, Before: stateOf(current), After: state}
	stash, err := tx.disk.place(step, draft)
	if err != nil {
		return err
	}
	if current.Kind != domain.Missing {
		if step.Before, err = tx.keep(current, stash); err != nil {
			return err
		}
	}
	tx.record(step)
	return nil
}

// remove takes away an entry and the entries beneath it, given parents first.
func (tx *Tx) remove(entry domain.Entry, beneath []domain.Entry) error {
	stash, err := tx.disk.stash(entry)
	if err != nil {
		return tx.acted(err)
	}
	all := append([]domain.Entry{entry}, beneath...)
	if !tx.cautious && tx.kept+totalSize(all) > tx.ports.History.Capacity() {
		tx.change.TooLarge = true
	}
	for i, gone := range slices.Backward(all) {
		if err := tx.proceed("saved", len(all)-1-i, len(all)); err != nil {
			return tx.acted(err)
		}
		before, err := tx.keep(gone, gone.Path.Rebase(entry.Path, stash))
		if err != nil {
			return tx.acted(blame(err, stash, entry.Path))
		}
		tx.record(domain.Step{Action: domain.Set, Path: gone.Path, Before: before})
	}
	return nil
}

// keep describes a displaced entry and puts its content in history. It reads the stash, which is
// exactly what was displaced, unless keepAhead has saved that very inode at that size and time.
func (tx *Tx) keep(entry domain.Entry, stash domain.RelativePath) (state domain.State, err error) {
	state = stateOf(entry)
	if entry.Kind == domain.Link {
		state.Target, err = tx.ports.Files.ReadLink(stash)
	}
	if entry.Kind != domain.File {
		return state, err
	}
	if err := tx.checkUnchanged(entry.Path, stash); err != nil {
		return state, err
	}
	if tx.change.TooLarge || !tx.reserve(entry.Size) {
		return state, tx.forgo(entry.Path, stash)
	}
	file, err := tx.openStash(stash)
	if err != nil {
		return state, blame(err, stash, entry.Path)
	}
	defer file.Close()
	displaced := port.Snapshot{State: stateOf(file.Entry()), Stamp: file.Entry().Stamp}
	state.Size = displaced.State.Size
	if tx.early.Path == entry.Path && identityOf(tx.early) == identityOf(displaced) {
		state.Digest, tx.early = tx.early.State.Digest, port.Snapshot{}
		return state, nil
	}
	state.Digest, err = tx.ports.History.Put(contentOf(file), state.Size)
	return state, err
}

// openStash opens a displaced file even if its mode forbids reading, unless it has another name that would feel that.
func (g *Guard) openStash(stash domain.RelativePath) (port.File, error) {
	files := g.ports.Files
	file, err := files.Open(stash)
	if !errors.Is(err, domain.PermissionDenied) {
		return file, err
	}
	entry, _ := files.Stat(stash)
	if entry.Kind != domain.File || entry.Shared || files.Chmod(stash, entry.Mode|0o400) != nil {
		return nil, err
	}
	defer files.Chmod(stash, entry.Mode) //nolint:errcheck // matters only to a rollback, which would restore a readable file
	return files.Open(stash)
}

// checkUnchanged fails with Conflict if a file was written from outside after this Tx read it.
func (tx *Tx) checkUnchanged(path, stash domain.RelativePath) error {
	read, ok := tx.seen[path]
	if !ok {
		return nil
	}
	delete(tx.seen, path)
	now, err := tx.ports.Files.Stat(stash)
	if err == nil && (now.Size != read.Size || now.Stamp.Modified != read.Stamp.Modified) {
		return domain.Conflict.Errorf("%q was changed by another program during the call; nothing was changed, so try again", path)
	}
	return err
}

func (tx *Tx) reserve(size int64) bool {
	if capacity := tx.ports.History.Capacity(); capacity == 0 || tx.kept+size > capacity {
		return false
	}
	tx.kept += size
	return true
}

// forgo gives up on keeping a file in history. A cautious Tx sets the file aside instead.
func (tx *Tx) forgo(path, stash domain.RelativePath) error {
	if !tx.change.Revert {
		tx.change.TooLarge = true
	}
	if !tx.cautious || isSampleHook(path) {
		return nil
	}
	name, err := tx.setAside(stash, path, 0)
	if err == nil {
		tx.warn("what %q held does not fit in history, and is set aside in the state directory as %q", path, name)
	}
	return err
}

// hasSpareRoom reports whether history can afford content that an undo can do without.
func (tx *Tx) hasSpareRoom(size int64) bool { return tx.kept+size < tx.ports.History.Capacity()/2 }

// keepForDiff stores small new content, so that history can show it after the file has changed again.
func (tx *Tx) keepForDiff(content []byte) error {
	if size := int64(len(content)); size > maxShownContent || !tx.hasSpareRoom(size) {
		return nil
	}
	_, err := tx.ports.History.Put(bytes.NewReader(content), int64(len(content)))
	return tx.acted(err)
}

func (tx *Tx) mkdir(path domain.RelativePath) error {
	step, err := tx.disk.mkdir(path)
	tx.record(step)
	return tx.acted(err)
}

func (tx *Tx) chmod(dir domain.RelativePath, mode fs.FileMode) error {
	current, err := tx.ports.Files.Stat(dir)
	if err != nil || current.Kind != domain.Directory || current.Mode == mode {
		return tx.acted(err)
	}
	step, err := tx.disk.chmod(current, mode)
	if last := len(tx.change.Steps) - 1; last >= 0 && tx.change.Steps[last].Path == dir && tx.change.Steps[last].Action == domain.Set {
		tx.change.Steps[last].After = step.After
	} else {
		tx.record(step)
	}
	return tx.acted(err)
}

func (tx *Tx) move(from domain.Entry, to domain.RelativePath) (err error) {
	step := domain.Step{Action: domain.Move, From: from.Path, Path: to, After: stateOf(from)}
	if from.Kind == domain.Link {
		if step.After.Target, err = tx.ports.Files.ReadLink(from.Path); err != nil {
			return err
		}
	}
	if from.Kind == domain.File && from.Size <= maxHashedMove {
		step.After.Digest, _ = tx.digestOf(from.Path, 0) // a file that cannot be read can still be moved
	}
	tx.record(step)
	return tx.acted(tx.disk.move(step))
}

func (tx *Tx) append(file domain.Entry, content io.Reader, size int64, digest domain.Digest) error {
	step := domain.Step{Action: domain.Append, Path: file.Path, Before: stateOf(file), After: stateOf(file)}
	step.After.Size += size
	step.After.Digest = digest
	if err := tx.disk.unshare(file); err != nil {
		return tx.acted(err)
	}
	var err error
	if step.Before.Digest, err = tx.keepAppendBase(file); err != nil {
		return tx.acted(err)
	}
	tx.record(step)
	return tx.acted(tx.disk.append(step, content))
}

// keepAppendBase stores a small file that is about to grow, so that a forced undo can bring it back after a rewrite.
func (tx *Tx) keepAppendBase(file domain.Entry) (domain.Digest, error) {
	if file.Size > maxAppendBase || !tx.hasSpareRoom(file.Size) {
		return domain.Digest{}, nil
	}
	content, err := tx.readSmall(file.Path, file.Size)
	if errors.Is(err, domain.PermissionDenied) {
		return domain.Digest{}, nil // a file that cannot be read can still be appended to
	} else if err != nil {
		return domain.Digest{}, err
	}
	return tx.ports.History.Put(bytes.NewReader(content), file.Size)
}

func (tx *Tx) truncate(file domain.Entry, size int64) error {
	if err := tx.disk.unshare(file); err != nil {
		return tx.acted(err)
	}
	step, stash, err := tx.disk.truncate(file, size)
	if err != nil {
		return tx.acted(err)
	}
	tx.record(step)
	_, err = tx.keep(domain.Entry{Path: file.Path, Kind: domain.File, Size: file.Size - size}, stash)
	return tx.acted(err)
}

func totalSize(entries []domain.Entry) (size int64) {
	for _, entry := range entries {
		size += entry.Size
	}
	return size
}
