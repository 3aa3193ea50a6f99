package osfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncNew puts a new file's content on the drive ahead of whatever is written next, such as its rename. Sync would
// flush the drive's whole cache for each file; the sync of its directory does that once, for all of a change.
func syncNew(f *os.File) error {
	if _, err := unix.FcntlInt(f.Fd(), unix.F_BARRIERFSYNC, 0); err != nil {
		return f.Sync() // not every file system has barriers
	}
	return nil
}
