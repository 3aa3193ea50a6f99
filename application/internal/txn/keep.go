package txn

import (
	"bytes"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitrules"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// What a step displaces goes into history, so that it can be undone. It is copied, and not linked: a container that has
// the file mounted would go on writing history's version.

// keepAhead puts a file in history before it is displaced. If that fails, keep tries again and says why.
func (t *Txn) keepAhead(file domain.Entry) {
	snapshot := port.Snapshot{Path: file.Path}
	if !t.Change.TooLarge && t.kept+file.Size <= t.writer.history.Capacity() && Capture(t.writer.files, t.writer.history, &snapshot) == nil {
		t.early = snapshot
	}
}

// isFresh reports whether another write to a file could leave the same Stamp.
func isFresh(file domain.Entry) bool {
	const clockTick = 20 * time.Millisecond
	return time.Since(time.Unix(0, file.Stamp.Changed)).Abs() < clockTick
}

// digestIn returns the digest in a snapshot, if that is of this very inode at this size and time.
func digestIn(snapshot port.Snapshot, path domain.RelativePath, file domain.Entry) domain.Digest {
	if snapshot.Path == path && snapshot.State.Size == file.Size && snapshot.Stamp.Inode == file.Stamp.Inode && snapshot.Stamp.Modified == file.Stamp.Modified {
		return snapshot.State.Digest
	}
	return domain.Digest{}
}

// keep describes a displaced entry and puts its content in history. It reads the stash, which is
// exactly what was displaced, unless keepAhead has saved that very inode at that size and time.
func (t *Txn) keep(entry domain.Entry, stash domain.RelativePath) (state domain.State, err error) {
	state = disk.StateOf(entry)
	if entry.Kind == domain.Link {
		state.Target, err = t.writer.files.ReadLink(stash)
	}
	if entry.Kind != domain.File {
		return state, err
	}
	if err := t.checkUnchanged(entry.Path, stash); err != nil {
		return state, err
	}
	if t.Change.TooLarge || !t.reserve(entry.Size) {
		return state, t.giveUpKeeping(entry.Path, stash)
	}
	file, err := t.writer.openStash(stash)
	if err != nil {
		return state, blame(err, stash, entry.Path)
	}
	defer file.Close()
	displaced, early := file.Entry(), t.early
	t.early = port.Snapshot{}
	if state.Size, state.Digest = displaced.Size, digestIn(early, entry.Path, displaced); state.Digest != (domain.Digest{}) {
		return state, nil
	}
	state.Digest, err = t.writer.history.Put(disk.Content(file), state.Size)
	return state, err
}

// checkUnchanged fails with Conflict if a file was written from outside after this Txn read it.
func (t *Txn) checkUnchanged(path, stash domain.RelativePath) error {
	read, ok := t.seen[path]
	if !ok {
		return nil
	}
	delete(t.seen, path)
	now, err := t.writer.files.Stat(stash)
	if err == nil && (now.Size != read.Size || now.Stamp.Modified != read.Stamp.Modified) {
		return changedMeanwhile(path)
	}
	return err
}

func changedMeanwhile(path domain.RelativePath) error {
	return domain.Conflict.Errorf("%q was changed by another program during the call; nothing was changed, so try again", path)
}

func (t *Txn) reserve(size int64) bool {
	if capacity := t.writer.history.Capacity(); capacity == 0 || t.kept+size > capacity {
		return false
	}
	t.kept += size
	return true
}

// giveUpKeeping deals with a displaced file that history has no room for. A cautious Txn sets the file aside instead.
func (t *Txn) giveUpKeeping(path, stash domain.RelativePath) error {
	if !t.Change.Revert {
		t.Change.TooLarge = true
	}
	if !t.Cautious || t.Preserved[path] || gitrules.IsBoilerplate(path, domain.File) {
		return nil
	}
	name, err := t.writer.setAside(stash, path, 0)
	if err == nil {
		t.writer.call.Warnf("what %q held does not fit in history, and is set aside in the state directory as %q", path, name)
	}
	return err
}

// hasSpareRoom reports whether history can afford content that an undo can do without.
func (t *Txn) hasSpareRoom(size int64) bool { return t.kept+size < t.writer.history.Capacity()/2 }

func (t *Txn) isShown(content []byte) bool {
	return len(content) <= maxShownContent && t.hasSpareRoom(int64(len(content)))
}

// KeepForDiff stores small new content, so that history can show it after the file has changed again.
func (t *Txn) KeepForDiff(content []byte) error {
	if !t.isShown(content) {
		return nil
	}
	_, err := t.writer.history.Put(bytes.NewReader(content), int64(len(content)))
	return t.Fail(err)
}

// Capture puts the file at a snapshot's path in history, and fills the snapshot in.
// A file that is unreadable, or has just gone, leaves it as it is.
func Capture(files port.FileReader, history port.HistoryWriter, snapshot *port.Snapshot) (err error) {
	if file, unreadable := files.Open(snapshot.Path); unreadable == nil {
		defer file.Close()
		entry := file.Entry()
		snapshot.State, snapshot.Stamp = disk.StateOf(entry), entry.Stamp
		if isFresh(entry) {
			snapshot.Stamp.Changed = 0 // matches no file, so the next look reads it again
		}
		snapshot.State.Digest, err = history.Put(disk.Content(file), entry.Size)
	}
	return err
}
