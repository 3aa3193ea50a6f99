// Package tree removes the temporary directories that commands have worked in.
package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Remove is os.RemoveAll for a tree with directories that cannot be written or read, as Go's module cache and an overlay leave.
// It goes entry by entry, which also works under Wine.
func Remove(dir string) error {
	_ = os.Chmod(dir, 0o700) // if this matters, what follows says so
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		remove := os.Remove
		if entry.IsDir() {
			remove = Remove
		}
		err = errors.Join(err, remove(filepath.Join(dir, entry.Name())))
	}
	return errors.Join(err, os.Remove(dir))
}
