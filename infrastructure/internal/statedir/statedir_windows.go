package statedir

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// lockedByte lies far beyond any content, because Windows keeps others from reading a locked range.
func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: 1 << 30} }

// Lock waits for the lock on an open file. The lock ends with the file or the process.
func Lock(file *os.File) error { return lock(file, 0) }

// TryLock takes the lock if no other open file has it.
func TryLock(file *os.File) (bool, error) {
	err := lock(file, windows.LOCKFILE_FAIL_IMMEDIATELY)
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, nil
	}
	return err == nil, err
}

func lock(file *os.File, flags uint32) error {
	return windows.LockFileEx(windows.Handle(file.Fd()), windows.LOCKFILE_EXCLUSIVE_LOCK|flags, 0, 1, 0, lockedByte())
}

// Unlock frees the lock. Closing is not as prompt.
func Unlock(file *os.File) {
	_ = windows.UnlockFileEx(windows.Handle(file.Fd()), 0, 1, 0, lockedByte())
}

// AwaitRelease does nothing: no helper holds a file on Windows.
func AwaitRelease(*os.File) {}

// IsFull reports whether err means that the disk, or the user's share of it, is used up.
func IsFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL) ||
		errors.Is(err, windows.ERROR_DISK_QUOTA_EXCEEDED)
}

// SyncDir does nothing: Windows cannot sync a directory, and NTFS logs changes to entries itself.
func SyncDir(string) error { return nil }
