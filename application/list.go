package application

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// ListRequest asks for a directory's entries.
type ListRequest struct {
	Path   domain.RelativePath
	SortBy string // name (the default), size (largest first) or modified (newest first)
	Offset int    // entries to skip
}

// List gives each entry's kind, name, size and modified time.
func (f *Files) List(ctx context.Context, request ListRequest) (Listing, error) {
	var listing Listing
	err := f.guard.Read(ctx, "list_directory", func(v *guard.View) error {
		page, err := f.newPager(request.Offset)
		if err != nil {
			return err
		}
		found, err := v.List(request.Path)
		if err := cmp.Or(err, sortEntries(found.Entries, request.SortBy)); err != nil {
			return err
		}
		page.Withheld = found.Withheld
		var line []byte
		for _, entry := range found.Entries {
			if line = appendEntry(line[:0], entry); !page.add(line, false) {
				break
			}
		}
		listing = page.listing()
		return nil
	})
	return listing, err
}

// sortEntries reorders entries that are sorted by name, which settles ties.
func sortEntries(entries []domain.Entry, by string) error {
	switch strings.ToLower(by) {
	case "", "name":
	case "size":
		slices.SortStableFunc(entries, func(a, b domain.Entry) int { return cmp.Compare(b.Size, a.Size) })
	case "modified":
		slices.SortStableFunc(entries, func(a, b domain.Entry) int { return b.Modified.Compare(a.Modified) })
	default:
		return domain.InvalidArgument.Errorf("sortBy is %.40q; it must be name, size or modified", by)
	}
	return nil
}

func appendEntry(line []byte, entry domain.Entry) []byte {
	label, size := "[FILE] ", "-"
	switch entry.Kind {
	case domain.Directory:
		label = "[DIR] "
	case domain.Link:
		label = "[LINK] "
	case domain.File:
		size = domain.FormatSize(entry.Size)
	default:
		size = entry.Kind.String()
	}
	line = appendName(append(line, label...), entry.Path.Name())
	line = append(append(append(line, "  "...), size...), "  "...)
	return entry.Modified.UTC().AppendFormat(line, time.RFC3339)
}
