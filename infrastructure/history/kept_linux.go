package history

import (
	"os"

	"golang.org/x/sys/unix"
)

// openKept follows no link and waits for no FIFO, which someone may have put in a file's place just as it was taken.
func openKept(name string) (*os.File, error) {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// isSettled reports whether a file has no other name, and nobody has it open
// for writing, which is when the kernel grants a lease.
func isSettled(file *os.File) bool {
	var stat unix.Stat_t
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		return false
	}
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	return err == nil && unix.Fstat(int(file.Fd()), &stat) == nil && stat.Nlink == 1
}
