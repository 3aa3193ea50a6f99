// Package tree removes the temporary directories that commands have worked in.
package tree

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Remove is os.RemoveAll for a tree with directories that cannot be written or read, as Go's module cache and an overlay leave.
func Remove(dir string) error {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // if this matters, RemoveAll says so
		}
		return nil
	})
	return os.RemoveAll(dir)
}
