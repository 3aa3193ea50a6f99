package mounts

import (
	"errors"

	"golang.org/x/sys/unix"
)

// clone returns a detached copy of the mounts at name, which is empty for dir itself.
func clone(dir int, name string, attributes uint64) (int, error) {
	fd, err := unix.OpenTree(dir, name, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW)
	if err != nil || attributes == 0 {
		return fd, err
	}
	if err := restrict(fd, "", unix.AT_RECURSIVE, attributes); err != nil {
		_ = unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// attach mounts what clone returned, and closes it.
func attach(tree, dir int, name string) error {
	defer unix.Close(tree)
	return unix.MoveMount(tree, "", dir, name, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

func restrict(dir int, name string, flags uint, attributes uint64) error {
	return unix.MountSetattr(dir, name, flags|unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: attributes})
}

// locate returns a handle on the entry itself, following no link on the way.
func locate(dir int, name string) (int, error) {
	return unix.Openat2(dir, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

func kindOf(fd int) uint32 {
	var stat unix.Stat_t
	_ = unix.Fstat(fd, &stat)
	return stat.Mode & unix.S_IFMT
}

func isGone(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) }
