package application

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Duplicates yields the sets of matching files that hold the same bytes, those of the largest files first, until yield returns false.
// Empty files are left out, and the request's Offset counts sets. Only files of equal size are read, and whole only if they start alike.
func (f *Files) Duplicates(ctx context.Context, request SearchFilesRequest, yield func([]domain.Entry) bool) (Coverage, error) {
	const start = 4 << 10
	found := results[[]domain.Entry]{skip: request.Offset, yield: yield}
	return f.explore(ctx, "Files.Duplicates", request.scope(), func(ctx context.Context, w *walker) error {
		bySize := map[int64][]domain.Entry{}
		err := w.find(ctx, request, func(entry domain.Entry) bool {
			if entry.Kind == domain.File && w.view.IsPlaceholder(entry) {
				w.coverage.Placeholders.add(entry.Path)
			} else if entry.Kind == domain.File {
				entry = w.describe(entry)
				bySize[entry.Size] = append(bySize[entry.Size], entry)
			}
			return true
		})
		if err != nil {
			return err
		}
		delete(bySize, 0)
		for _, size := range slices.Backward(slices.Sorted(maps.Keys(bySize))) {
			sets := w.split(ctx, [][]domain.Entry{bySize[size]}, start)
			if size > start {
				sets = w.split(ctx, sets, size+1)
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if slices.ContainsFunc(sets, func(set []domain.Entry) bool { return !found.add(set) }) {
				return errEnough
			}
		}
		return nil
	})
}

// split divides sets by their files' first bytes, and keeps those that still have several.
func (w *walker) split(ctx context.Context, sets [][]domain.Entry, length int64) (alike [][]domain.Entry) {
	for _, set := range sets {
		byDigest := map[domain.Digest][]domain.Entry{}
		for _, file := range set {
			if len(set) == 1 || ctx.Err() != nil {
				break
			}
			w.coverage.StoppedAt = file.Path
			if digest, err := w.digest(ctx, file, length); err == nil {
				byDigest[digest] = append(byDigest[digest], file)
			} else if ctx.Err() == nil {
				w.coverage.Unreadable++
			}
		}
		maps.DeleteFunc(byDigest, func(_ domain.Digest, same []domain.Entry) bool { return len(same) == 1 })
		alike = slices.AppendSeq(alike, maps.Values(byDigest))
	}
	slices.SortFunc(alike, func(a, b []domain.Entry) int { return a[0].Path.Compare(b[0].Path) })
	return alike
}

func (w *walker) digest(ctx context.Context, entry domain.Entry, length int64) (domain.Digest, error) {
	file, err := w.view.OpenListed(entry)
	if err != nil {
		return domain.Digest{}, err
	}
	defer file.Close()
	return disk.DigestUntil(ctx, io.NewSectionReader(file, 0, length))
}
