//go:build unix

package statedir

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Lock waits for the lock on an open file. The lock ends with the file or the process.
func Lock(file *os.File) error { return flock(file, unix.LOCK_EX) }

// TryLock takes the lock if no other open file has it.
func TryLock(file *os.File) (bool, error) {
	err := flock(file, unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// Unlock frees the lock. Closing is not as prompt, since a child that is being started shares the descriptor.
func Unlock(file *os.File) { _ = flock(file, unix.LOCK_UN) }

func flock(file *os.File, how int) error {
	for {
		if err := unix.Flock(int(file.Fd()), how); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// Hold makes AwaitRelease wait until this process closes the file or ends. It takes a record lock, which on Linux is apart from Lock's.
// Where it is not, as on NFS, nobody waits.
func Hold(fd int) { _ = unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &unix.Flock_t{Type: unix.F_RDLCK}) }

// AwaitRelease waits while another process holds the file, but not for one that is stuck. Call it with the file locked.
func AwaitRelease(file *os.File) {
	const patience = 5 * time.Second
	for start := time.Now(); time.Since(start) < patience; time.Sleep(time.Millisecond) {
		holder := unix.Flock_t{Type: unix.F_WRLCK}
		if unix.FcntlFlock(file.Fd(), unix.F_GETLK, &holder) != nil || holder.Type != unix.F_RDLCK {
			return
		}
	}
}

// IsFull reports whether err means that the disk, or the user's share of it, is used up.
func IsFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// SyncDir makes a directory's entries durable, where the file system can.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
