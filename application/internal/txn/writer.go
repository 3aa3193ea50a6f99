package txn

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// writer changes the disk in steps that can all be taken back until it commits.
//
// Each step is noted in the journal before it is taken, and whatever it displaces is stashed under a
// temporary name beside it, so rolling back takes renames and no free space.
type writer struct {
	call     *call.Call
	files    port.FileSystem
	notes    port.NoteLog
	history  History
	readable func(domain.RelativePath, domain.Kind) bool

	token    string
	intents  []port.Intent
	recorded bool // history is known to hold the change
	names    int  // temporary names handed out
	stale    bool // the intents were read from the journal, so others may have written since
}

func (w *writer) temporary(beside domain.RelativePath) domain.RelativePath {
	w.names++
	return domain.Temporary(beside, w.token+"-"+strconv.Itoa(w.names))
}

func (w *writer) note(intent port.Intent) error {
	if err := w.notes.Note(w.token, intent); err != nil {
		return err
	}
	w.intents = append(w.intents, intent)
	return nil
}

// draftFile writes content, synced, under a temporary name beside path.
func (w *writer) draftFile(path domain.RelativePath, content io.Reader, attributes port.Attributes) (domain.RelativePath, domain.State, error) {
	hash := sha256.New()
	draft, state, err := w.draftUnhashed(path, io.TeeReader(content, hash), attributes)
	hash.Sum(state.Digest[:0])
	return draft, state, err
}

// draftUnhashed is draftFile for a caller that finds the digest itself.
func (w *writer) draftUnhashed(path domain.RelativePath, content io.Reader, attributes port.Attributes) (domain.RelativePath, domain.State, error) {
	draft := w.temporary(path)
	if err := w.note(port.Intent{Draft: draft}); err != nil {
		return draft, domain.State{}, err
	}
	entry, err := w.files.Create(draft, content, attributes)
	return draft, disk.StateOf(entry), blame(err, draft, path)
}

// draftLink makes a link under a temporary name beside path.
func (w *writer) draftLink(path domain.RelativePath, target string) (domain.RelativePath, error) {
	draft := w.temporary(path)
	if err := w.note(port.Intent{Draft: draft}); err != nil {
		return draft, err
	}
	return draft, blame(w.files.Symlink(draft, target), draft, path)
}

// place puts a draft at step.Path, and returns where the file or link that was there now is.
func (w *writer) place(step domain.Step, draft domain.RelativePath) (stash domain.RelativePath, err error) {
	if step.Before.Kind != domain.Missing {
		stash = w.temporary(step.Path)
	}
	if err := w.note(port.Intent{Step: step, Draft: draft, Stash: stash}); err != nil {
		return stash, err
	}
	files := w.files
	switch {
	case step.Before.Kind == domain.Missing:
		err = files.Rename(draft, step.Path)
	case step.Before.Kind == domain.File && files.HardLink(step.Path, stash) == nil:
		err = files.Replace(draft, step.Path)
	default:
		// Without a second name the path is briefly empty; recovery fills it again.
		if err = files.Rename(step.Path, stash); err == nil {
			err = files.Rename(draft, step.Path)
		}
	}
	return stash, blame(blame(err, draft, step.Path), stash, step.Path)
}

// stash takes an entry away, with all beneath it, and returns where it now is.
func (w *writer) stash(entry domain.Entry) (domain.RelativePath, error) {
	stash := w.temporary(entry.Path)
	step := domain.Step{Action: domain.Set, Path: entry.Path, Before: disk.StateOf(entry)}
	if err := w.note(port.Intent{Step: step, Stash: stash}); err != nil {
		return stash, err
	}
	return stash, blame(w.files.Rename(entry.Path, stash), stash, entry.Path)
}

func (w *writer) mkdir(path domain.RelativePath) (domain.Step, error) {
	step := domain.Step{Action: domain.Set, Path: path, After: domain.State{Kind: domain.Directory}}
	if err := w.note(port.Intent{Step: step}); err != nil {
		return step, err
	}
	if err := w.files.Mkdir(path); err != nil {
		return step, err
	}
	made, err := w.files.Stat(path)
	step.After = disk.StateOf(made)
	return step, err
}

func (w *writer) chmod(entry domain.Entry, mode fs.FileMode) (domain.Step, error) {
	step := domain.Step{Action: domain.Set, Path: entry.Path, Before: disk.StateOf(entry), After: disk.StateOf(entry)}
	step.After.Mode = mode
	if err := w.note(port.Intent{Step: step}); err != nil {
		return step, err
	}
	return step, w.files.Chmod(entry.Path, mode)
}

func (w *writer) move(step domain.Step) error {
	if err := w.note(port.Intent{Step: step}); err != nil {
		return err
	}
	return w.files.Rename(step.From, step.Path)
}

func (w *writer) append(step domain.Step, content io.Reader) error {
	if err := w.note(port.Intent{Step: step}); err != nil {
		return err
	}
	return w.files.Append(step.Path, content)
}

// truncate cuts a file to size, and returns where the bytes that it cut off now are.
func (w *writer) truncate(file domain.Entry, size int64) (domain.Step, domain.RelativePath, error) {
	step := domain.Step{Action: domain.Truncate, Path: file.Path, Before: disk.StateOf(file), After: disk.StateOf(file)}
	step.After.Size = size
	source, err := w.files.Open(file.Path)
	if err != nil {
		return step, domain.RelativePath{}, err
	}
	stash, tail, err := w.draftFile(file.Path, io.NewSectionReader(source, size, file.Size-size), port.Attributes{Mode: 0o600})
	if err = errors.Join(err, source.Close()); err != nil {
		return step, stash, err
	}
	step.Before.Digest = tail.Digest
	if err := w.note(port.Intent{Step: step, Stash: stash}); err != nil {
		return step, stash, err
	}
	// The stash lacks what a program has appended while that was synced.
	if now, err := w.files.Stat(file.Path); err != nil || now.Size != file.Size {
		return step, stash, cmp.Or(err, changedMeanwhile(file.Path))
	}
	return step, stash, w.files.Truncate(file.Path, size)
}

// unshare gives a file with several hard links a copy of its own, since another name may be outside
// the root. The content stays the same, so history needs no step for it.
func (w *writer) unshare(file domain.Entry) error {
	if !file.Shared {
		return nil
	}
	return w.renew(file)
}

// renew puts a copy of a file in its place.
func (w *writer) renew(file domain.Entry) error {
	source, err := w.files.Open(file.Path)
	if err != nil {
		return err
	}
	draft, state, err := w.draftFile(file.Path, disk.Content(source), disk.AttributesOf(file))
	if err = errors.Join(err, source.Close()); err != nil {
		return err
	}
	_, err = w.place(domain.Step{Action: domain.Set, Path: file.Path, Before: disk.StateOf(file), After: state}, draft)
	return err
}

// blame turns an error about a temporary name into one about the path that the caller knows.
func blame(err error, temporary, path domain.RelativePath) error {
	known, ok := errors.AsType[*domain.Error](err)
	if !ok || temporary.IsRoot() || !strings.Contains(known.Message, temporary.Name()) {
		return err
	}
	return domain.Rephrase(err, "%s", strings.ReplaceAll(known.Message, temporary.Name(), path.Name()))
}

// openStash opens a displaced file even if its mode forbids reading, unless it has another name that would feel that.
func (w *writer) openStash(stash domain.RelativePath) (port.File, error) {
	files := w.files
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
