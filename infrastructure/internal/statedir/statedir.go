// Package statedir holds what the adapters that keep files in the state directory have in common:
// private files, locks between processes, and errors that are safe to show.
package statedir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Nobody but the owner may read the state: it holds copies of the root's files.
const (
	DirMode  fs.FileMode = 0o700
	FileMode fs.FileMode = 0o600
)

// Open opens a file, creating it and its directories if they are missing.
func Open(path string, flag int) (*os.File, error) {
	file, err := os.OpenFile(path, flag|os.O_CREATE, FileMode)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(filepath.Dir(path), DirMode); err != nil {
		return nil, err
	}
	return os.OpenFile(path, flag|os.O_CREATE, FileMode)
}

// Exclusively runs do while it holds the lock on the file at path.
func Exclusively(path string, do func() error) error {
	file, err := Open(path, os.O_RDWR)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := Lock(file); err != nil {
		return err
	}
	defer Unlock(file)
	return do()
}

// SaveCache replaces a file so that other processes read the old content or the new. It does not sync, and leaves
// the old file if it fails, since a cache that is lost costs only time.
func SaveCache(path string, content []byte) {
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+"-")
	if err != nil {
		return
	}
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
}

// Full returns the error for a disk with no room.
func Full(cause error) error {
	return domain.Unavailable.Wrapf(errors.Join(domain.ErrDiskFull, cause), "the disk that holds the state directory is full; "+
		"free some space, or set MCP_SANDBOX_STATE_DIR to another disk")
}

// Explain turns the failure of an action, such as "write the journal", into an Unavailable without a
// host path. It leaves nil and domain errors as they are.
func Explain(action string, err error) error {
	if _, known := errors.AsType[*domain.Error](err); known || err == nil {
		return err
	}
	if IsFull(err) {
		return Full(err)
	}
	reason := "the log has the details"
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		reason = errno.Error()
	}
	return domain.Unavailable.Wrapf(err, "cannot %s in the state directory (%s); "+
		"set MCP_SANDBOX_STATE_DIR to a local directory that you can write", action, reason)
}
