package guard

import (
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Remove deletes a file, or a link itself.
func (tx *Tx) Remove(path domain.RelativePath) error {
	t, err := tx.findExisting(path, linkItself, tx.policy.Write)
	if err != nil {
		return err
	}
	if t.Kind == domain.Directory {
		return domain.InvalidArgument.Errorf("%q is a directory; use delete_directory", path)
	}
	if err := tx.checkRemoval(t, nil); err != nil {
		return err
	}
	return tx.remove(t.Entry, nil)
}

// RemoveDirectory deletes an empty directory or, if recursive, one with all that it holds.
// Of a link to a directory it deletes the link.
func (tx *Tx) RemoveDirectory(path domain.RelativePath, recursive bool) error {
	t, err := tx.findExisting(path, linkItself, tx.policy.Write)
	switch {
	case err != nil:
		return err
	case t.Path.IsRoot():
		return domain.Forbidden.Errorf("the root itself cannot be deleted")
	case t.Kind == domain.File:
		return domain.InvalidArgument.Errorf("%q is not a directory; use delete_file", path)
	}
	if err := tx.checkRemoval(t, nil); err != nil {
		return err
	}
	if !recursive && t.Kind == domain.Directory {
		if empty, err := tx.isEmpty(t.Path); err != nil {
			return err
		} else if !empty {
			return domain.NotEmpty.Errorf("%q is not empty; pass recursive to delete it with all that it holds", path)
		}
	}
	return tx.removeTree(t)
}

// removeTree checks the rules on a target and all beneath it, then removes it.
func (tx *Tx) removeTree(t target) error {
	beneath, err := tx.beneath(t.Entry)
	if err != nil {
		return err
	}
	if err := tx.checkRemoval(t, beneath); err != nil {
		return err
	}
	return tx.remove(t.Entry, beneath)
}

func (tx *Tx) checkRemoval(t target, beneath []domain.Entry) error {
	if err := tx.checkDelete(t.given); err != nil {
		return err
	}
	if t.Kind == domain.Directory {
		if err := tx.checkDirectoryOps(t.given); err != nil {
			return err
		}
	}
	if err := tx.checkTextOnDisk(t.Entry, t.Path); err != nil {
		return err
	}
	return tx.checkBeneath(tx.policy.Write, t, t, beneath)
}

// findExisting resolves a path that must exist, be no special file, and pass the judge.
func (c *call) findExisting(path domain.RelativePath, mode linkMode, by judge) (target, error) {
	t, err := c.find(path, mode)
	if err != nil {
		return t, err
	}
	if err := c.check(by, t, c.judgedKind(t.Path, t.Kind)); err != nil {
		return t, err
	}
	switch t.Kind {
	case domain.Missing:
		return t, c.notFound(path)
	case domain.Special:
		return t, refuseSpecial(path)
	default:
		return t, nil
	}
}

// checkBeneath applies the rules to the entries beneath from, as they would be named beneath at.
// It does not name an entry that may not be read.
func (c *call) checkBeneath(by judge, from, at target, entries []domain.Entry) error {
	for _, entry := range entries {
		renamed := target{entry.Path.Rebase(from.Path, at.given), entry}
		renamed.Path = entry.Path.Rebase(from.Path, at.Path)
		kind := c.judgedKind(entry.Path, entry.Kind)
		if rule := c.policy.Read(entry.Path, kind); c.policy.Enforces(rule) {
			return domain.Forbidden.Errorf("the directory holds an entry that the policy hides: %s",
				domain.Explain(c.refuse(rule, from.given.Child("…"))).Message)
		}
		if entry.Kind == domain.Special {
			return refuseSpecial(entry.Path.Rebase(from.Path, from.given))
		}
		if err := c.check(by, renamed, c.judgedKindAt(entry, renamed.Path)); err != nil {
			return err
		}
		if err := c.checkTextOnDisk(entry, renamed.given); err != nil {
			return err
		}
	}
	return nil
}

func (g *Guard) isEmpty(dir domain.RelativePath) (bool, error) {
	entries, err := g.ports.Files.Names(dir)
	for _, entry := range entries {
		if !domain.IsBookkeeping(entry.Path) {
			return false, nil
		}
	}
	return true, err
}
