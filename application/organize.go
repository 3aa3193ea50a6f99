package application

import (
	"context"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// CreateDirectory makes a directory and its parents. One that exists is no error, and no change.
func (f *Files) CreateDirectory(ctx context.Context, path domain.RelativePath) (domain.Change, error) {
	return runUpdate(ctx, f.guard, "Files.CreateDirectory", func(tx *guard.Tx) error {
		return tx.Mkdir(path)
	})
}

// Delete removes a file, or a link itself.
func (f *Files) Delete(ctx context.Context, path domain.RelativePath) (domain.Change, error) {
	return runUpdate(ctx, f.guard, "Files.Delete", func(tx *guard.Tx) error {
		return tx.Remove(path)
	})
}

// DeleteDirectory removes an empty directory or, if recursive, any directory but the root.
func (f *Files) DeleteDirectory(ctx context.Context, path domain.RelativePath, recursive bool) (domain.Change, error) {
	return runUpdate(ctx, f.guard, "Files.DeleteDirectory", func(tx *guard.Tx) error {
		return tx.RemoveDirectory(path, recursive)
	})
}

// Move renames a file, directory or link. It replaces the destination only if overwrite is set.
func (f *Files) Move(ctx context.Context, from, to domain.RelativePath, overwrite bool) (domain.Change, error) {
	return runUpdate(ctx, f.guard, "Files.Move", func(tx *guard.Tx) error {
		return tx.Move(from, to, overwrite)
	})
}

// Copy duplicates a file or directory. It replaces the destination only if overwrite is set.
func (f *Files) Copy(ctx context.Context, from, to domain.RelativePath, overwrite bool) (domain.Change, error) {
	return runUpdate(ctx, f.guard, "Files.Copy", func(tx *guard.Tx) error {
		return tx.Copy(from, to, overwrite)
	})
}
