package application

import (
	"context"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// These use cases bring the file tools of another program, such as a client's own, under the policy and into history.

// VetRead fails if another program may not read a path. For a directory it returns what that program must leave out, from there.
func (f *Files) VetRead(ctx context.Context, path domain.RelativePath) (withheld []domain.RelativePath, err error) {
	err = runRead(ctx, f.guard, "Files.VetRead", func(v *guard.View) error {
		withheld, err = v.Withheld(path)
		return err
	})
	return withheld, err
}

// PermitEdits fails if another program may not make these edits. Otherwise RecordEdits, with the same key, can record them once they are made.
func (f *Files) PermitEdits(ctx context.Context, key string, edits []guard.ForeignEdit) error {
	_, err := runUpdate(ctx, f.guard, "Files.PermitEdits", func(tx *guard.Tx) error { return tx.PermitEdits(key, edits) })
	return err
}

// RecordEdits records permitted edits as one change, which can be undone like any other.
func (f *Files) RecordEdits(ctx context.Context, key string) (domain.Change, error) {
	return runUpdate(ctx, f.guard, "Files.RecordEdits", func(tx *guard.Tx) error { return tx.RecordEdits(key) })
}
