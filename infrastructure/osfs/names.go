package osfs

import (
	"errors"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Mkdir implements port.FileSystem.
func (r *Repository) Mkdir(p domain.RelativePath) error {
	return r.unlessRootIsGone(r.sandbox.inParent(p, directory.mkdir))
}

// unlessRootIsGone names the cause when nothing can be created because the handle is on a removed directory.
func (r *Repository) unlessRootIsGone(err error) error {
	if !errors.Is(err, domain.FileNotFound) {
		return err
	}
	if _, rootErr := r.Names(domain.RelativePath{}); !errors.Is(rootErr, domain.FileNotFound) {
		return err
	}
	return domain.Unavailable.Wrapf(err, "the sandbox's root was removed after the server started; start the server again")
}

// Symlink implements port.FileSystem.
func (r *Repository) Symlink(p domain.RelativePath, target string) error {
	return r.sandbox.inParent(p, func(dir directory, name string) error { return dir.symlink(name, target) })
}

// HardLink implements port.FileSystem.
func (r *Repository) HardLink(from, to domain.RelativePath) error {
	return r.between(from, to, directory.hardLink)
}

// Rename implements port.FileSystem.
func (r *Repository) Rename(from, to domain.RelativePath) error {
	return r.between(from, to, directory.rename)
}

// Replace implements port.FileSystem.
func (r *Repository) Replace(from, to domain.RelativePath) error {
	return r.between(from, to, directory.replace)
}

// between acts on two paths through handles on their directories. A failure is put down to the
// destination, since the source is often a temporary name, unless the source is what is missing.
func (r *Repository) between(from, to domain.RelativePath, act func(source directory, from string, destination directory, to string) error) error {
	if from.IsRoot() {
		return explain(errRoot, from)
	}
	return r.sandbox.inParent(from, func(source directory, name string) error {
		if from.Parent() == to.Parent() {
			return blame(act(source, name, source, lastName(to)), from, to)
		}
		return r.sandbox.inParent(to, func(destination directory, newName string) error {
			return blame(act(source, name, destination, newName), from, to)
		})
	})
}

func blame(err error, from, to domain.RelativePath) error {
	if faultOf(err) == errMissing {
		return explain(err, from)
	}
	return explain(err, to)
}

// Remove implements port.FileSystem.
func (r *Repository) Remove(p domain.RelativePath) error {
	if p.IsRoot() {
		return explain(errRoot, p)
	}
	return ignoreMissing(r.sandbox.inParent(p, directory.remove))
}

// RemoveAll implements port.FileSystem.
func (r *Repository) RemoveAll(p domain.RelativePath) error {
	defer r.driver.freeLater(p)()
	return r.removeAll(p)
}

func (r *Repository) removeAll(p domain.RelativePath) error {
	if err := r.Remove(p); !errors.Is(err, domain.NotEmpty) {
		return err
	}
	if entry, err := r.driver.stat(p); err == nil && entry.Mode&0o700 != 0o700 {
		_ = r.Chmod(p, entry.Mode|0o700) // if this was needed and failed, what follows says so
	}
	children, err := r.Names(p)
	if err != nil {
		return ignoreMissing(err)
	}
	for _, child := range children {
		if err := r.removeAll(child.Path); err != nil {
			return err
		}
	}
	return r.Remove(p)
}

func ignoreMissing(err error) error {
	if errors.Is(err, domain.FileNotFound) {
		return nil
	}
	return err
}

// SyncDir implements port.FileSystem.
func (r *Repository) SyncDir(dir domain.RelativePath) error {
	return explain(r.driver.syncDir(dir), dir)
}
