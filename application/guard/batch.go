package guard

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"strconv"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// batch changes the disk in steps that can all be taken back until it commits. It checks no rule.
//
// Each step is noted in the journal before it is taken, and whatever it displaces is kept under a
// temporary name beside it, so rolling back takes renames and no free space.
type batch struct {
	*call
	token    string
	intents  []port.Intent
	recorded bool // history is known to hold the change
	names    int  // temporary names handed out
	stale    bool // read from the journal: others may have written since
}

func (c *call) newBatch() *batch { return &batch{call: c, token: rand.Text()[:12]} }

func (b *batch) temporary(beside domain.RelativePath) domain.RelativePath {
	b.names++
	return domain.Temporary(beside, b.token+"-"+strconv.Itoa(b.names))
}

func (b *batch) note(intent port.Intent) error {
	if err := b.ports.Journal.Note(b.token, intent); err != nil {
		return err
	}
	b.intents = append(b.intents, intent)
	return nil
}

// draftFile writes content, synced, under a temporary name beside path.
func (b *batch) draftFile(path domain.RelativePath, content io.Reader, attributes port.Attributes) (domain.RelativePath, domain.State, error) {
	draft := b.temporary(path)
	if err := b.note(port.Intent{Draft: draft}); err != nil {
		return draft, domain.State{}, err
	}
	hash := sha256.New()
	entry, err := b.ports.Files.Create(draft, io.TeeReader(content, hash), attributes)
	if err != nil {
		return draft, domain.State{}, blame(err, draft, path)
	}
	state := stateOf(entry)
	hash.Sum(state.Digest[:0])
	return draft, state, nil
}

// draftLink makes a link under a temporary name beside path.
func (b *batch) draftLink(path domain.RelativePath, target string) (domain.RelativePath, error) {
	draft := b.temporary(path)
	if err := b.note(port.Intent{Draft: draft}); err != nil {
		return draft, err
	}
	return draft, blame(b.ports.Files.Symlink(draft, target), draft, path)
}

// place puts a draft at step.Path, and returns where the file or link that was there now is.
func (b *batch) place(step domain.Step, draft domain.RelativePath) (stash domain.RelativePath, err error) {
	if step.Before.Kind != domain.Missing {
		stash = b.temporary(step.Path)
	}
	if err := b.note(port.Intent{Step: step, Draft: draft, Stash: stash}); err != nil {
		return stash, err
	}
	files := b.ports.Files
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
func (b *batch) stash(entry domain.Entry) (domain.RelativePath, error) {
	stash := b.temporary(entry.Path)
	step := domain.Step{Action: domain.Set, Path: entry.Path, Before: stateOf(entry)}
	if err := b.note(port.Intent{Step: step, Stash: stash}); err != nil {
		return stash, err
	}
	return stash, blame(b.ports.Files.Rename(entry.Path, stash), stash, entry.Path)
}

func (b *batch) mkdir(path domain.RelativePath) (domain.Step, error) {
	step := domain.Step{Action: domain.Set, Path: path, After: domain.State{Kind: domain.Directory}}
	if err := b.note(port.Intent{Step: step}); err != nil {
		return step, err
	}
	if err := b.ports.Files.Mkdir(path); err != nil {
		return step, err
	}
	made, err := b.ports.Files.Stat(path)
	step.After = stateOf(made)
	return step, err
}

func (b *batch) chmod(dir domain.Entry, mode fs.FileMode) (domain.Step, error) {
	step := domain.Step{Action: domain.Set, Path: dir.Path, Before: stateOf(dir), After: domain.State{Kind: dir.Kind, Mode: mode}}
	if err := b.note(port.Intent{Step: step}); err != nil {
		return step, err
	}
	return step, b.ports.Files.Chmod(dir.Path, mode)
}

func (b *batch) move(step domain.Step) error {
	if err := b.note(port.Intent{Step: step}); err != nil {
		return err
	}
	return b.ports.Files.Rename(step.From, step.Path)
}

func (b *batch) append(step domain.Step, content io.Reader) error {
	if err := b.note(port.Intent{Step: step}); err != nil {
		return err
	}
	return b.ports.Files.Append(step.Path, content)
}

// truncate cuts a file to size, and returns where the bytes that it cut off now are.
func (b *batch) truncate(file domain.Entry, size int64) (domain.Step, domain.RelativePath, error) {
	step := domain.Step{Action: domain.Truncate, Path: file.Path, Before: stateOf(file), After: stateOf(file)}
	step.After.Size = size
	source, err := b.ports.Files.Open(file.Path)
	if err != nil {
		return step, domain.RelativePath{}, err
	}
	stash, tail, err := b.draftFile(file.Path, io.NewSectionReader(source, size, file.Size-size), port.Attributes{Mode: 0o600})
	if err = errors.Join(err, source.Close()); err != nil {
		return step, stash, err
	}
	step.Before.Digest = tail.Digest
	if err := b.note(port.Intent{Step: step, Stash: stash}); err != nil {
		return step, stash, err
	}
	return step, stash, b.ports.Files.Truncate(file.Path, size)
}

// unshare gives a file with several hard links a copy of its own, since another name may be outside
// the root. The content stays the same, so history needs no step for it.
func (b *batch) unshare(file domain.Entry) error {
	if !file.Shared {
		return nil
	}
	source, err := b.ports.Files.Open(file.Path)
	if err != nil {
		return err
	}
	draft, state, err := b.draftFile(file.Path, contentOf(source), attributesOf(file))
	if err = errors.Join(err, source.Close()); err != nil {
		return err
	}
	_, err = b.place(domain.Step{Action: domain.Set, Path: file.Path, Before: stateOf(file), After: state}, draft)
	return err
}

func attributesOf(file domain.Entry) port.Attributes {
	return port.Attributes{Mode: file.Mode, ExactMode: true, Like: file.Path}
}
