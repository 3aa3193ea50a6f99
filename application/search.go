package application

import (
	"cmp"
	"context"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/search"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// SearchFilesRequest asks for the paths beneath a directory that match a glob.
type SearchFilesRequest struct {
	Pattern        string // one without a slash matches a name at any depth
	Path           domain.RelativePath
	Exclude        []string
	IncludeIgnored bool
	Offset         int // paths to skip
}

// SearchContentRequest asks for the lines that match a pattern, in a file or beneath a directory.
type SearchContentRequest struct {
	Pattern        string // RE2, unless Literal
	Path           domain.RelativePath
	Glob           string // only the files that match it or, after "!", that do not
	Literal        bool
	IgnoreCase     bool
	Context        int // lines on either side of a match
	FilesOnly      bool
	IncludeIgnored bool
	Offset         int    // lines of the result to skip
	Encoding       string // a charset; empty detects each file's
}

// SearchFiles gives one path a line, from the root, depth first and by name.
func (f *Files) SearchFiles(ctx context.Context, request SearchFilesRequest) (Listing, error) {
	s := scope{request.Path, request.Exclude, request.IncludeIgnored, request.Offset}
	return f.explore(ctx, "search_files", s, func(ctx context.Context, w *walker, page *pager) error {
		wanted, err := f.globs(request.Pattern)
		if err != nil {
			return err
		}
		var line []byte
		return w.walk(ctx, func(entry domain.Entry) error {
			if page.StoppedAt = entry.Path; !w.matches(wanted, entry) {
				return nil
			}
			if line = appendName(line[:0], entry.Path.String()); !page.add(line, false) {
				return errPageFull
			}
			return nil
		})
	})
}

// SearchContent gives matches as path:line:text and their context as path-line-text, in the order of
// SearchFiles. It passes over binary files and links.
func (f *Files) SearchContent(ctx context.Context, request SearchContentRequest) (Listing, error) {
	s := scope{path: request.Path, includeIgnored: request.IncludeIgnored, offset: request.Offset}
	glob, negated := strings.CutPrefix(request.Glob, "!")
	if negated {
		s.exclude, glob = []string{glob}, ""
	}
	return f.explore(ctx, "search_content", s, func(ctx context.Context, w *walker, page *pager) error {
		wanted, globErr := f.globs(cmp.Or(glob, "*"))
		named, encodingErr := text.Named(request.Encoding)
		pattern, err := search.Compile(search.Query{
			Pattern: request.Pattern, Literal: request.Literal, IgnoreCase: request.IgnoreCase, Context: request.Context, Encoding: named,
		})
		if err := cmp.Or(err, globErr, encodingErr); err != nil {
			return err
		}
		job := &contentSearch{view: w.view, pattern: pattern, filesOnly: request.FilesOnly, page: page}
		if w.start.Kind != domain.Directory {
			return job.searchOne(ctx, w.start)
		}
		return job.searchAll(ctx, func(ctx context.Context, take func(domain.Entry) error) error {
			return w.walk(ctx, func(entry domain.Entry) error {
				if entry.Kind != domain.File || glob != "" && !w.matches(wanted, entry) {
					return nil
				}
				return take(entry)
			})
		})
	})
}
