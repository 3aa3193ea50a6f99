package guard

import (
	"cmp"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/judge"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Remove deletes a file, or a link itself.
func (tx *Tx) Remove(path domain.RelativePath) error {
	return tx.withConsent(func() error { return tx.removeFile(path) }, func() (plannedFile, error) { return tx.planRemove(path) })
}

func (tx *Tx) removeFile(path domain.RelativePath) error {
	t, err := tx.view().findExisting(path, linkItself, domain.Changing)
	if err != nil {
		return err
	}
	if t.Kind == domain.Directory {
		return domain.DeleteAsDirectory.For(domain.InvalidArgument.Errorf("%q is a directory", path))
	}
	return tx.remove(t)
}

// RemoveDirectory deletes a directory that holds only system litter or, if recursive, anything.
// Of a link to a directory it deletes the link.
func (tx *Tx) RemoveDirectory(path domain.RelativePath, recursive bool) error {
	v := tx.view()
	t, err := v.findExisting(path, linkItself, domain.Changing)
	switch {
	case err != nil:
		return err
	case t.Path.IsRoot():
		return domain.Forbidden.Errorf("the root itself cannot be deleted")
	case t.Kind == domain.File:
		return domain.DeleteAsFile.For(domain.InvalidArgument.Errorf("%q is not a directory", path))
	case !recursive && t.Kind == domain.Directory:
		held, err := v.guard.ports.Files.Names(t.Path)
		if err != nil || slices.ContainsFunc(held, func(entry domain.Entry) bool { return !domain.IsLitter(entry.Path, entry.Kind) }) {
			return cmp.Or(v.check(domain.Deleting, t), err, domain.NotEmpty.Errorf("%q is not empty; pass recursive to delete it with all that it holds", path))
		}
	}
	return tx.remove(t)
}

// remove checks the rules on a target and all beneath it, then removes it.
func (tx *Tx) remove(t judge.Target) error {
	beneath, err := tx.View.guard.judge.CheckDeletion(tx.View.call, t)
	if err != nil {
		return err
	}
	return tx.txn.Remove(t.Entry, beneath)
}
