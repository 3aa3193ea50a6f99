package application

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// ListRequest asks for a directory's entries.
type ListRequest struct {
	Path   domain.RelativePath
	SortBy string // name (the default), size (largest first) or modified (newest first)
	Offset int    // entries to skip
}

// Directory describes a directory's entries, from the Offset on.
func (f *Files) Directory(ctx context.Context, request ListRequest) (listing guard.Listing, err error) {
	err = runRead(ctx, f.guard, "Files.Directory", func(v *guard.View) error {
		if listing, err = v.List(request.Path); err != nil {
			return err
		}
		if err := cmp.Or(checkOffset(request.Offset), sortEntries(listing.Entries, request.SortBy)); err != nil {
			return err
		}
		listing.Entries = listing.Entries[min(request.Offset, len(listing.Entries)):]
		return nil
	})
	return listing, err
}

// Entries is Directory for all the entries, by name.
func (f *Files) Entries(ctx context.Context, dir domain.RelativePath) ([]domain.Entry, error) {
	listing, err := f.Directory(ctx, ListRequest{Path: dir})
	return listing.Entries, err
}

func checkOffset(offset int) error {
	if offset < 0 {
		return domain.InvalidArgument.Errorf("offset cannot be negative; it is the number of results to skip")
	}
	return nil
}

// sortEntries reorders entries that are sorted by name, which decides ties.
func sortEntries(entries []domain.Entry, by string) error {
	switch strings.ToLower(by) {
	case "", "name":
	case "size":
		slices.SortStableFunc(entries, func(a, b domain.Entry) int { return cmp.Compare(b.Size, a.Size) })
	case "modified":
		slices.SortStableFunc(entries, func(a, b domain.Entry) int { return b.Modified.Compare(a.Modified) })
	default:
		return domain.InvalidArgument.Errorf("the order is %.40q; it must be by name, size or modified", by)
	}
	return nil
}
