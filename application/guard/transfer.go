package guard

import (
	"io/fs"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// transfer is a move or copy whose two ends, and all beneath them, have passed the rules.
type transfer struct {
	from, to target
	beneath  []domain.Entry // of from, parents first
}

// Move renames a file, a directory or a link itself, making the destination's missing parents.
// It replaces only if overwrite is set, and then a directory only by a directory.
func (tx *Tx) Move(from, to domain.RelativePath, overwrite bool) error {
	t, err := tx.planTransfer(from, to, linkItself, tx.policy.Write, overwrite)
	if err != nil {
		return err
	}
	if t.to.Kind != domain.Missing {
		err = tx.removeTree(t.to)
	} else {
		err = tx.makeParents(t.to)
	}
	if err != nil {
		return err
	}
	return tx.move(t.from.Entry, t.to.Path)
}

// Copy duplicates the file or directory that from leads to, making the destination's missing parents.
// Links beneath a directory are copied as links. It replaces as Move does.
func (tx *Tx) Copy(from, to domain.RelativePath, overwrite bool) error {
	t, err := tx.planTransfer(from, to, followLink, tx.policy.Read, overwrite)
	if err != nil {
		return err
	}
	all := append([]domain.Entry{t.from.Entry}, t.beneath...)
	for _, entry := range all {
		if err := tx.policy.CheckSize(entry.Path.Rebase(t.from.Path, to), entry.Size); err != nil {
			return err
		}
	}
	switch t.to.Kind {
	case domain.Directory:
		err = tx.removeTree(t.to)
		t.to.Entry = domain.Entry{Path: t.to.Path}
	case domain.File:
		err = tx.ports.Files.CheckWritable(t.to.Path)
	default:
	}
	if err != nil {
		return err
	}
	if err := tx.checkQuota(totalSize(all) - t.to.Size); err != nil {
		return err
	}
	if err := tx.makeParents(t.to); err != nil {
		return err
	}
	return tx.copyAll(all, t.to.Entry)
}

func (tx *Tx) planTransfer(from, to domain.RelativePath, mode linkMode, source judge, overwrite bool) (t transfer, err error) {
	if t.from, err = tx.findExisting(from, mode, source); err != nil {
		return t, err
	}
	if t.to, err = tx.find(to, mode); err != nil {
		return t, err
	}
	if mode == linkItself && t.to.Path == t.from.Path && !to.IsRoot() && to.Name() != t.from.Path.Name() {
		// Only the spelling changes: its case, or its Unicode form.
		t.to = target{to, domain.Entry{Path: t.from.Path.Parent().Child(to.Name())}}
	}
	if err := tx.checkDestination(t, overwrite); err != nil {
		return t, err
	}
	if t.beneath, err = tx.beneath(t.from.Entry); err != nil {
		return t, err
	}
	if err := tx.checkBeneath(source, t.from, t.from, t.beneath); err != nil {
		return t, err
	}
	return t, tx.checkBeneath(tx.policy.Write, t.from, t.to, t.beneath)
}

func (tx *Tx) checkDestination(t transfer, overwrite bool) error {
	kind := tx.judgedKindAt(t.from.Entry, t.to.Path)
	if t.from.Kind == domain.Link {
		if end, err := tx.ports.Files.Resolve(t.from.Path); err == nil && end.Path == t.to.Path && end.Kind != domain.Missing {
			return domain.InvalidArgument.Errorf("%q is a link to %q, which moving it there would destroy", t.from.given, t.to.given)
		}
	}
	if err := tx.check(tx.policy.Write, t.to, kind); err != nil {
		return err
	}
	isDir := t.from.Kind == domain.Directory
	switch {
	case t.from.Path == t.to.Path:
		return domain.InvalidArgument.Errorf("%q and %q are the same %s", t.from.given, t.to.given, t.from.Kind)
	case t.to.Path.Within(t.from.Path):
		return domain.InvalidArgument.Errorf("%q cannot be put inside itself", t.from.given)
	case t.to.Kind == domain.Special:
		return refuseSpecial(t.to.given)
	case t.to.Kind != domain.Missing && isDir != (t.to.Kind == domain.Directory):
		return domain.AlreadyExists.Errorf("%q exists and is a %s; the destination is the whole new path, with its name", t.to.given, t.to.Kind)
	case t.to.Kind != domain.Missing && !overwrite:
		return domain.AlreadyExists.Errorf("%q exists; pass overwrite to replace it", t.to.given)
	case t.from.Path.Within(t.to.Path):
		return domain.InvalidArgument.Errorf("%q cannot replace a directory that holds it", t.from.given)
	case isDir:
		return tx.checkDirectoryOps(t.from.given)
	}
	for _, name := range []domain.RelativePath{t.from.Path, t.to.Path} {
		if err := tx.checkTextOnDisk(t.from.Entry, name); err != nil {
			return err
		}
	}
	return tx.checkTextOnDisk(t.to.Entry, t.to.Path)
}

// copyAll copies entries, given parents first, so that the first of them lands on top.
func (tx *Tx) copyAll(entries []domain.Entry, top domain.Entry) error {
	destination := func(entry domain.Entry) domain.RelativePath { return entry.Path.Rebase(entries[0].Path, top.Path) }
	for i, entry := range entries {
		if err := tx.proceed("copied", i, len(entries)); err != nil {
			return tx.acted(err)
		}
		current := domain.Entry{Path: destination(entry)}
		if i == 0 {
			current = top
		}
		if err := tx.copyEntry(entry, current); err != nil {
			return tx.acted(err)
		}
	}
	for _, entry := range slices.Backward(entries) {
		if entry.Kind == domain.Directory && entry.Mode&ownerAccess != ownerAccess {
			if err := tx.chmod(destination(entry), entry.Mode); err != nil {
				return err
			}
		}
	}
	return nil
}

func (tx *Tx) copyEntry(source, current domain.Entry) error {
	switch source.Kind {
	case domain.Directory:
		if err := tx.mkdir(current.Path); err != nil {
			return err
		}
		return tx.chmod(current.Path, source.Mode|ownerAccess)
	case domain.Link:
		target, err := tx.ports.Files.ReadLink(source.Path)
		if err != nil {
			return err
		}
		return tx.putLink(current, target)
	default:
		return tx.copyFile(source, current)
	}
}

func (tx *Tx) copyFile(source, current domain.Entry) error {
	file, err := tx.ports.Files.Open(source.Path)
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
	return tx.putFile(current, contentOf(file), attributes)
}
