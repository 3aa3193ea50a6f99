package scratch

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// open opens a directory, giving its owner back the permissions that are needed.
func open(parent int, name string, needed uint32) (int, error) {
	handle, err := unix.Openat(parent, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(handle)
	var stat unix.Stat_t
	if unix.Fstat(handle, &stat) == nil && stat.Mode&needed != needed {
		_ = unix.Chmod("/proc/self/fd/"+strconv.Itoa(handle), stat.Mode&0o777|needed)
	}
	return unix.Openat(handle, ".", unix.O_RDONLY|unix.O_CLOEXEC, 0)
}
