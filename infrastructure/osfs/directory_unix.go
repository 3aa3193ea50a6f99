//go:build linux || darwin

package osfs

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// directory is an open directory. Its methods take single names and act on a link itself.
type directory int

func (d directory) close() { _ = unix.Close(int(d)) }

func (d directory) stat(name string) (domain.Entry, error) {
	var stat unix.Stat_t
	if err := uninterrupted(func() error { return unix.Fstatat(int(d), name, &stat, unix.AT_SYMLINK_NOFOLLOW) }); err != nil {
		return domain.Entry{}, err
	}
	return entryOf(&stat), nil
}

func (d directory) readLink(name string) (string, error) {
	buffer := make([]byte, unix.PathMax)
	var size int
	err := uninterrupted(func() (err error) {
		size, err = unix.Readlinkat(int(d), name, buffer)
		return err
	})
	if errors.Is(err, unix.EINVAL) {
		return "", errMissing // there is no link of that name
	}
	return string(buffer[:max(0, size)]), err
}

func (d directory) checkWritable(name string) error {
	err := uninterrupted(func() error { return unix.Faccessat(int(d), name, unix.W_OK, 0) })
	if errors.Is(err, unix.ETXTBSY) {
		return nil // a running program can still be replaced
	}
	return err
}

func (d directory) mkdir(name string) error {
	return uninterrupted(func() error { return unix.Mkdirat(int(d), name, 0o777) })
}

func (d directory) symlink(name, target string) error {
	return uninterrupted(func() error { return unix.Symlinkat(target, int(d), name) })
}

func (d directory) hardLink(name string, destination directory, newName string) error {
	return uninterrupted(func() error { return unix.Linkat(int(d), name, int(destination), newName, 0) })
}

func (d directory) replace(name string, destination directory, newName string) error {
	return uninterrupted(func() error { return unix.Renameat(int(d), name, int(destination), newName) })
}

func (d directory) rename(name string, destination directory, newName string) error {
	err := uninterrupted(func() error { return renameExclusive(int(d), name, int(destination), newName) })
	if !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	// NFS and its like cannot refuse to replace, so there the best that can be done is to look first.
	if _, err := destination.stat(newName); err == nil {
		return errExists
	}
	return d.replace(name, destination, newName)
}

func (d directory) remove(name string) error {
	err := uninterrupted(func() error { return unix.Unlinkat(int(d), name, 0) })
	if !errors.Is(err, unix.EISDIR) && !errors.Is(err, unix.EPERM) {
		return err
	}
	switch second := uninterrupted(func() error { return unix.Unlinkat(int(d), name, unix.AT_REMOVEDIR) }); {
	case errors.Is(second, unix.ENOTDIR):
		return err
	case errors.Is(second, unix.EEXIST):
		return errNotEmpty
	default:
		return second
	}
}
