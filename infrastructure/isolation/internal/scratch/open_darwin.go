package scratch

import "golang.org/x/sys/unix"

// open opens a directory, giving its owner back the permissions that are needed.
func open(parent int, name string, needed uint32) (int, error) {
	var stat unix.Stat_t
	err := unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	if mode := uint32(stat.Mode); err == nil && mode&unix.S_IFMT == unix.S_IFDIR && mode&needed != needed {
		_ = unix.Fchmodat(parent, name, mode&0o777|needed, unix.AT_SYMLINK_NOFOLLOW)
	}
	return unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
}
