package application

import (
	"context"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Stat describes what path leads to. Unlike Info, it does not read the file.
func (f *Files) Stat(ctx context.Context, path domain.RelativePath) (entry domain.Entry, err error) {
	err = f.guard.Read(ctx, "get_file_info", func(view *guard.View) error {
		entry, err = view.Stat(path)
		return err
	})
	return entry, err
}

// Entries is List for a program: all of a directory's entries, as values.
func (f *Files) Entries(ctx context.Context, dir domain.RelativePath) ([]domain.Entry, error) {
	var listing guard.Listing
	err := f.guard.Read(ctx, "list_directory", func(view *guard.View) (err error) {
		listing, err = view.List(dir)
		return err
	})
	return listing.Entries, err
}
