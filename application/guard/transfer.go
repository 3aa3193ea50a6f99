package guard

import (
	"cmp"
	"io/fs"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/judge"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// transfer is a move or copy whose two ends, and all beneath them, have passed the rules.
type transfer struct {
	from, to judge.Target
	beneath  []domain.Entry // of from, parents first
}

// Move renames a file, a directory or a link itself, making the destination's missing parents.
// It replaces only if overwrite is set, and then a directory only by a directory.
func (tx *Tx) Move(from, to domain.RelativePath, overwrite bool) error {
	t, err := tx.view().planTransfer(from, to, domain.Moving, overwrite)
	if err != nil {
		return err
	}
	if t.to.Kind != domain.Missing {
		err = tx.remove(t.to)
	} else {
		t.to.Path, err = tx.makeParents(t.to)
	}
	if err != nil {
		return err
	}
	return tx.txn.Move(t.from.Entry, t.to.Path)
}

// Copy duplicates the file or directory that from leads to, making the destination's missing parents.
// Links beneath a directory are copied as links. It replaces as Move does.
func (tx *Tx) Copy(from, to domain.RelativePath, overwrite bool) error {
	t, err := tx.view().planTransfer(from, to, domain.Creating, overwrite)
	if err != nil {
		return err
	}
	all := append([]domain.Entry{t.from.Entry}, t.beneath...)
	switch t.to.Kind {
	case domain.Directory:
		err = tx.remove(t.to)
		t.to.Entry = domain.Entry{Path: t.to.Path}
	case domain.File:
		err = tx.files.CheckWritable(t.to.Path)
	default:
	}
	if err != nil {
		return err
	}
	if err := tx.checkQuota(disk.TotalSize(all) - t.to.Size); err != nil {
		return err
	}
	if t.to.Path, err = tx.makeParents(t.to); err != nil {
		return err
	}
	return tx.copyAll(all, t.to.Entry)
}

// planTransfer takes the verb of the destination: Moving for a move, and Creating for a copy.
func (v *View) planTransfer(from, to domain.RelativePath, arriving domain.Verb, overwrite bool) (t transfer, err error) {
	mode, byName, leaving := linkItself, domain.Changing, domain.Moving
	if arriving == domain.Creating {
		mode, byName, leaving = followLink, domain.Reading, domain.Reading
	}
	if t.from, err = v.findExisting(from, mode, byName); err != nil {
		return t, err
	}
	if t.to, err = v.find(to, mode); err != nil {
		return t, err
	}
	if mode == linkItself && t.to.Path == t.from.Path && !to.IsRoot() && to.Name() != t.from.Path.Name() {
		// Only the spelling changes: its case, or its Unicode form.
		t.to = judge.Target{Given: to, Entry: domain.Entry{Path: t.from.Path.Parent().Child(to.Name())}}
	}
	j := v.guard.judge
	if err := v.checkDestination(t, overwrite); err != nil {
		return t, err
	}
	if err := cmp.Or(v.check(leaving, t.from, j.OnDisk(t.from.Entry)), j.CheckAt(v.call, arriving, t.from.Entry, t.to.Given, t.to.Path)); err != nil {
		return t, err
	}
	if t.beneath, err = disk.Beneath(v.call.Ctx, j.Files, t.from.Entry); err != nil {
		return t, err
	}
	if err := j.CheckBeneath(v.call, leaving, t.from, t.from, t.beneath); err != nil {
		return t, err
	}
	return t, j.CheckBeneath(v.call, arriving, t.from, t.to, t.beneath)
}

// checkDestination judges the destination's name first, so that no other error tells of a path that is hidden.
func (v *View) checkDestination(t transfer, overwrite bool) error {
	arrival := v.guard.judge.Act(domain.Changing, t.from)
	arrival.Path, arrival.Given = t.to.Path, t.to.Given
	if err := v.guard.judge.Check(v.call, arrival); err != nil {
		return err
	}
	if t.from.Kind == domain.Link {
		if end, err := v.guard.ports.Files.Resolve(t.from.Path); err == nil && end.Path == t.to.Path && end.Kind != domain.Missing {
			return domain.InvalidArgument.Errorf("%q is a link to %q, which moving it there would destroy", t.from.Given, t.to.Given)
		}
	}
	isDir := t.from.Kind == domain.Directory
	switch {
	case t.from.Path == t.to.Path:
		return domain.InvalidArgument.Errorf("%q and %q are the same %s", t.from.Given, t.to.Given, t.from.Kind)
	case t.to.Path.Within(t.from.Path):
		return domain.InvalidArgument.Errorf("%q cannot be put inside itself", t.from.Given)
	case t.to.Kind == domain.Special:
		return judge.RefuseSpecial(t.to.Given)
	case t.to.Kind != domain.Missing && isDir != (t.to.Kind == domain.Directory):
		return domain.AlreadyExists.Errorf("%q exists and is a %s; the destination is the whole new path, with its name", t.to.Given, t.to.Kind)
	case t.to.Kind != domain.Missing && !overwrite:
		return domain.AlreadyExists.Errorf("%q exists; pass overwrite to replace it", t.to.Given)
	case t.from.Path.Within(t.to.Path):
		return domain.InvalidArgument.Errorf("%q cannot replace a directory that holds it", t.from.Given)
	case t.to.Kind == domain.File:
		return v.check(domain.Changing, t.to, v.guard.judge.OnDisk(t.to.Entry))
	}
	return nil
}

// copyAll copies entries, given parents first, so that the first of them lands on top.
func (tx *Tx) copyAll(entries []domain.Entry, top domain.Entry) error {
	destination := func(entry domain.Entry) domain.RelativePath { return entry.Path.Rebase(entries[0].Path, top.Path) }
	for i, entry := range entries {
		if err := tx.View.call.Proceed("copied", i, len(entries)); err != nil {
			return tx.txn.Fail(err)
		}
		current := domain.Entry{Path: destination(entry)}
		if i == 0 {
			current = top
		}
		if err := tx.copyEntry(entry, current); err != nil {
			return tx.txn.Fail(err)
		}
	}
	for _, entry := range slices.Backward(entries) {
		if entry.Kind == domain.Directory && entry.Mode&disk.OwnerAccess != disk.OwnerAccess {
			if err := tx.txn.Chmod(destination(entry), entry.Mode); err != nil {
				return err
			}
		}
	}
	return nil
}

func (tx *Tx) copyEntry(source, current domain.Entry) error {
	switch source.Kind {
	case domain.Directory:
		if err := tx.txn.Mkdir(current.Path); err != nil {
			return err
		}
		return tx.txn.Chmod(current.Path, source.Mode|disk.OwnerAccess)
	case domain.Link:
		target, err := tx.files.ReadLink(source.Path)
		if err != nil {
			return err
		}
		return tx.txn.PutLink(current, target)
	default:
		return tx.copyFile(source, current)
	}
}

func (tx *Tx) copyFile(source, current domain.Entry) error {
	file, err := tx.files.Open(source.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if file.Entry().Size > source.Size {
		return domain.Conflict.Errorf("%q grew while it was being copied; nothing was changed, so try again", source.Path)
	}
	attributes := port.Attributes{Mode: source.Mode & fs.ModePerm, ExactMode: true}
	if current.Kind == domain.File {
		attributes = WriteOptions{}.attributes(current)
	}
	return tx.txn.PutFile(current, disk.Content(file), attributes)
}
