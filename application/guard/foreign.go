package guard

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// maxOriginals is the old content that is kept for one foreign edit, all of which is in memory at once.
const maxOriginals = 64 << 20

var errNoOriginals = domain.Unavailable.Errorf("this sandbox was assembled with no place for originals, so it cannot follow another program's edits")

// ForeignEdit is what another program means to do to a file.
type ForeignEdit struct {
	Path    domain.RelativePath
	Removes bool
	Size    int64 // of the new content, as far as that is known
}

// Withheld returns the topmost paths beneath a directory that may not be read, each from that directory, in order.
func (v *View) Withheld(dir domain.RelativePath) ([]domain.RelativePath, error) {
	entry, err := v.Probe(dir)
	if err != nil || entry.Kind != domain.Directory {
		return nil, err
	}
	var withheld []domain.RelativePath
	for pending := []domain.RelativePath{entry.Path}; len(pending) > 0 && v.call.Ctx.Err() == nil; pending = pending[1:] {
		entries, err := v.guard.ports.Files.Names(pending[0])
		if err != nil && !errors.Is(err, domain.PermissionDenied) && !errors.Is(err, domain.FileNotFound) { // which nobody can search
			return nil, err
		}
		for _, inner := range entries {
			if !v.guard.judge.Readable(inner.Path, inner.Kind) {
				withheld = append(withheld, inner.Path.Rebase(entry.Path, domain.RelativePath{}))
			} else if inner.Kind == domain.Directory {
				pending = append(pending, inner.Path)
			}
		}
	}
	slices.SortFunc(withheld, domain.RelativePath.Compare)
	return withheld, v.call.Ctx.Err()
}

// PermitEdits fails as Write or Remove would for these edits. Otherwise it keeps what they are about to destroy, for RecordEdits with the same key.
func (tx *Tx) PermitEdits(key string, edits []ForeignEdit) error {
	v := tx.view()
	if err := v.checkOpen(); err != nil {
		return err
	}
	if v.guard.ports.Originals == nil {
		return errNoOriginals
	}
	var originals []port.Original
	room := min(maxOriginals, v.guard.ports.History.Capacity())
	for _, edit := range edits {
		entries, err := v.checkForeign(edit)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if slices.ContainsFunc(originals, func(o port.Original) bool { return o.Path == entry.Path }) {
				continue
			}
			original, err := v.originalOf(entry, room)
			if err != nil {
				return err
			}
			originals, room = append(originals, original), room-int64(len(original.Content))
		}
	}
	return v.guard.ports.Originals.Keep(key, originals)
}

// checkForeign returns what an edit would change: its missing parents, and then the file.
func (v *View) checkForeign(edit ForeignEdit) ([]domain.Entry, error) {
	if edit.Removes {
		t, err := v.findExisting(edit.Path, linkItself, domain.Deleting)
		if err == nil && t.Kind == domain.Directory {
			err = domain.InvalidArgument.Errorf("%q is a directory, and an edit removes only files", edit.Path)
		}
		return []domain.Entry{t.Entry}, err
	}
	if err := v.CheckWrite(edit.Path, edit.Size); err != nil {
		return nil, err
	}
	t, err := v.find(edit.Path, followLink)
	if err != nil || t.Kind != domain.Missing {
		if t.Shared {
			err = domain.Forbidden.Errorf("%q has other names (hard links), which another program's edit could change too", edit.Path)
		}
		return []domain.Entry{t.Entry}, err
	}
	path, names, err := v.namesToCreate(t)
	entries := make([]domain.Entry, len(names))
	for i, name := range names {
		path = path.Join(name)
		entries[i].Path = path
	}
	return entries, err
}

func (v *View) originalOf(entry domain.Entry, room int64) (original port.Original, err error) {
	files := v.guard.ports.Files
	original = port.Original{Path: entry.Path, State: disk.StateOf(entry), Modified: disk.ModifiedOf(entry)}
	switch {
	case entry.Kind == domain.Link:
		original.State.Target, err = files.ReadLink(entry.Path)
	case entry.Kind == domain.File && entry.Size <= room:
		original.Content, err = disk.Head(files, entry.Path, entry.Size)
		original.State.Size, original.State.Digest = int64(len(original.Content)), sha256.Sum256(original.Content)
	}
	return original, err
}

// RecordEdits adds to this change what has happened to the paths since PermitEdits.
// It touches nothing in the root, and fails with FileNotFound for an unknown key.
func (tx *Tx) RecordEdits(key string) error {
	v := tx.view()
	if err := v.checkOpen(); err != nil {
		return err
	}
	if v.guard.ports.Originals == nil {
		return errNoOriginals
	}
	originals, err := v.guard.ports.Originals.Take(key)
	if err != nil {
		return err
	}
	// Where writes are found by comparing, a running job has just been credited with the edit.
	newest, err := v.guard.ports.History.Changes(0, 1)
	if err != nil {
		return err
	}
	for _, original := range originals {
		v.call.Mention(original.Path)
		step, err := tx.stepFrom(original)
		if err != nil {
			return err
		}
		isRecorded := len(newest) > 0 && newest[0].Unsure && slices.ContainsFunc(newest[0].Steps, func(s domain.Step) bool { return s.Path == step.Path && s.After == step.After })
		if step.Before == step.After || isRecorded {
			continue
		}
		if err := tx.keepOriginal(original); err != nil {
			return err
		}
		tx.txn.Record(step)
	}
	return nil
}

// stepFrom returns the step that leads from an original to what its path holds now.
func (tx *Tx) stepFrom(original port.Original) (domain.Step, error) {
	entry, err := tx.files.Stat(original.Path)
	if err != nil {
		return domain.Step{}, err
	}
	now, err := tx.View.originalOf(entry, maxOriginals)
	step := domain.Step{Action: domain.Set, Path: original.Path, Before: original.State, After: now.State, Modified: original.Modified}
	switch {
	case err != nil || entry.Kind != domain.File:
	case step.After.Digest.IsZero():
		step.After.Digest, err = disk.Digest(tx.files, entry.Path)
	default:
		err = tx.txn.KeepForDiff(now.Content)
	}
	return step, err
}

func (tx *Tx) keepOriginal(original port.Original) (err error) {
	switch {
	case original.State.Kind != domain.File:
	case original.State.Digest.IsZero():
		tx.txn.Change.TooLarge = true
	default:
		_, err = tx.View.guard.ports.History.Put(bytes.NewReader(original.Content), original.State.Size)
	}
	return err
}
