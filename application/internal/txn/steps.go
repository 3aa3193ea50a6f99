package txn

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Each step of a Txn changes the disk through the writer, and keeps what undo will need.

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

// PutFile writes a file in place of current, which is a file, a link or missing.
func (t *Txn) PutFile(current domain.Entry, content io.Reader, attributes port.Attributes) error {
	draft, state, err := t.writer.draftFile(current.Path, content, attributes)
	if err != nil {
		return t.Fail(err)
	}
	return t.Fail(t.put(current, draft, state))
}

// PutBytes is PutFile for content that history also keeps, to show it in a diff.
// Of a sizeable file, history's copies and the draft wait for the disk together.
func (t *Txn) PutBytes(current domain.Entry, content []byte, attributes port.Attributes) error {
	if current.Size < minKeptAhead {
		if err := t.PutFile(current, bytes.NewReader(content), attributes); err != nil {
			return err
		}
		return t.KeepForDiff(content)
	}
	var ahead errgroup.Group
	var digest domain.Digest
	isShown := t.isShown(content)
	ahead.Go(func() (err error) {
		defer t.keepAhead(current)
		if isShown {
			digest, err = t.writer.history.Put(bytes.NewReader(content), int64(len(content)))
		}
		return err
	})
	draft, state, err := t.writer.draftUnhashed(current.Path, bytes.NewReader(content), attributes)
	if !isShown {
		digest = sha256.Sum256(content) // while the old content has the disk
	}
	if err = cmp.Or(err, ahead.Wait()); err != nil {
		return t.Fail(err)
	}
	state.Digest = digest
	return t.Fail(t.put(current, draft, state))
}

// PutLink makes a link in place of current, which is a file, a link or missing.
func (t *Txn) PutLink(current domain.Entry, target string) error {
	draft, err := t.writer.draftLink(current.Path, target)
	if err != nil {
		return t.Fail(err)
	}
	return t.Fail(t.put(current, draft, domain.State{Kind: domain.Link, Target: target}))
}

func (t *Txn) put(current domain.Entry, draft domain.RelativePath, state domain.State) error {
	step := domain.Step{Action: domain.Set, Path: current.Path, Before: disk.StateOf(current), After: state}
	stash, err := t.writer.place(step, draft)
	if err != nil {
		return err
	}
	if current.Kind != domain.Missing {
		if step.Before, err = t.keep(current, stash); err != nil {
			return err
		}
		step.Modified = disk.ModifiedOf(current)
	}
	t.Record(step)
	return nil
}

// Remove takes away an entry and the entries beneath it, given parents first.
func (t *Txn) Remove(entry domain.Entry, beneath []domain.Entry) error {
	stash, err := t.writer.stash(entry)
	if err != nil {
		return t.Fail(err)
	}
	all := append([]domain.Entry{entry}, beneath...)
	if !t.Cautious && t.kept+disk.TotalSize(all) > t.writer.history.Capacity() {
		t.Change.TooLarge = true
	}
	for i, gone := range slices.Backward(all) {
		if err := t.writer.call.Proceed("saved", len(all)-1-i, len(all)); err != nil {
			return t.Fail(err)
		}
		before, err := t.keep(gone, gone.Path.Rebase(entry.Path, stash))
		if err != nil {
			return t.Fail(blame(err, stash, entry.Path))
		}
		t.Record(domain.Step{Action: domain.Set, Path: gone.Path, Before: before, Modified: disk.ModifiedOf(gone)})
	}
	return nil
}

// Mkdir makes one directory.
func (t *Txn) Mkdir(path domain.RelativePath) error {
	step, err := t.writer.mkdir(path)
	t.Record(step)
	return t.Fail(err)
}

// Chmod sets a directory's mode.
func (t *Txn) Chmod(dir domain.RelativePath, mode fs.FileMode) error {
	current, err := t.writer.files.Stat(dir)
	if err != nil || current.Kind != domain.Directory || current.Mode == mode {
		return t.Fail(err)
	}
	step, err := t.writer.chmod(current, mode)
	if last := len(t.Change.Steps) - 1; last >= 0 && t.Change.Steps[last].Path == dir && t.Change.Steps[last].Action == domain.Set {
		t.Change.Steps[last].After = step.After
	} else {
		t.Record(step)
	}
	return t.Fail(err)
}

// ChmodFile sets the mode of an entry that is still a file, and keeps none of its content.
func (t *Txn) ChmodFile(file domain.Entry, mode fs.FileMode) error {
	if file.Kind != domain.File || file.Mode == mode {
		return nil
	}
	if err := t.writer.unshare(file); err != nil {
		return t.Fail(err)
	}
	step, err := t.writer.chmod(file, mode)
	t.Record(step)
	return t.Fail(err)
}

// Renew gives a file the present as its modification time. History needs no step for that.
func (t *Txn) Renew(file domain.Entry) error { return t.Fail(t.writer.renew(file)) }

// Move renames an entry to a path that is free.
func (t *Txn) Move(from domain.Entry, to domain.RelativePath) (err error) {
	step := domain.Step{Action: domain.Move, From: from.Path, Path: to, After: disk.StateOf(from)}
	if from.Kind == domain.Link {
		if step.After.Target, err = t.writer.files.ReadLink(from.Path); err != nil {
			return err
		}
	}
	if from.Kind == domain.File && from.Size <= maxHashedMove {
		step.After.Digest, _ = disk.Digest(t.writer.files, from.Path) // a file that cannot be read can still be moved
	}
	t.Record(step)
	return t.Fail(t.writer.move(step))
}

// Append adds content, which has this size and digest, to a file.
func (t *Txn) Append(file domain.Entry, content io.Reader, size int64, digest domain.Digest) error {
	step := domain.Step{Action: domain.Append, Path: file.Path, Before: disk.StateOf(file), After: disk.StateOf(file)}
	step.After.Size += size
	step.After.Digest = digest
	if err := t.writer.unshare(file); err != nil {
		return t.Fail(err)
	}
	var err error
	if step.Before.Digest, err = t.keepAppendBase(file); err != nil {
		return t.Fail(err)
	}
	t.Record(step)
	return t.Fail(t.writer.append(step, content))
}

// keepAppendBase stores a small file that is about to grow, so that a forced undo can bring it back after a rewrite.
func (t *Txn) keepAppendBase(file domain.Entry) (domain.Digest, error) {
	if file.Size > maxAppendBase || !t.hasSpareRoom(file.Size) {
		return domain.Digest{}, nil
	}
	content, err := disk.Head(t.writer.files, file.Path, file.Size)
	if errors.Is(err, domain.PermissionDenied) {
		return domain.Digest{}, nil // a file that cannot be read can still be appended to
	} else if err != nil {
		return domain.Digest{}, err
	}
	return t.writer.history.Put(bytes.NewReader(content), file.Size)
}

// Truncate cuts a file to size.
func (t *Txn) Truncate(file domain.Entry, size int64) error {
	if err := t.writer.unshare(file); err != nil {
		return t.Fail(err)
	}
	step, stash, err := t.writer.truncate(file, size)
	if err != nil {
		return t.Fail(err)
	}
	t.Record(step)
	_, err = t.keep(domain.Entry{Path: file.Path, Kind: domain.File, Size: file.Size - size}, stash)
	return t.Fail(err)
}
