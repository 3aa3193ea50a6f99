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
	Offset         int    // lines to skip
	Encoding       string // a charset; empty detects each file's
}

// Match is a line that matches a pattern, or stands near one that does.
type Match struct {
	Path    domain.RelativePath
	Number  int64  // from 1
	Text    []byte // valid UTF-8, but only until yield returns
	Context bool   // it only stands near a match
	Clipped bool   // Text is a part of a long line
}

// Find yields the entries that match, depth first and by name, until yield returns false.
func (f *Files) Find(ctx context.Context, request SearchFilesRequest, yield func(domain.Entry) bool) (Coverage, error) {
	s := scope{request.Path, request.Exclude, request.IncludeIgnored, request.Offset}
	found := results[domain.Entry]{skip: request.Offset, yield: yield}
	return f.explore(ctx, "Files.Find", s, func(ctx context.Context, w *walker) error {
		wanted, err := f.globs(request.Pattern)
		if err != nil {
			return err
		}
		return w.walk(ctx, func(entry domain.Entry) error {
			w.coverage.StoppedAt = entry.Path
			if w.matches(wanted, entry) && !found.add(entry) {
				return errEnough
			}
			return nil
		})
	})
}

// Grep yields the lines that match and their context, in the order of Find, until yield returns false.
// With FilesOnly it yields one Match for each file, with only its Path. It passes over binary files and links.
func (f *Files) Grep(ctx context.Context, request SearchContentRequest, yield func(Match) bool) (Coverage, error) {
	s := scope{path: request.Path, includeIgnored: request.IncludeIgnored, offset: request.Offset}
	glob, negated := strings.CutPrefix(request.Glob, "!")
	if negated {
		s.exclude, glob = []string{glob}, ""
	}
	return f.explore(ctx, "Files.Grep", s, func(ctx context.Context, w *walker) error {
		wanted, globErr := f.globs(cmp.Or(glob, "*"))
		named, encodingErr := text.Named(request.Encoding)
		pattern, err := search.Compile(search.Query{
			Pattern: request.Pattern, Literal: request.Literal, IgnoreCase: request.IgnoreCase, Context: request.Context, Encoding: named,
		})
		if err := cmp.Or(err, globErr, encodingErr); err != nil {
			return err
		}
		job := &contentSearch{view: w.view, pattern: pattern, filesOnly: request.FilesOnly, found: results[Match]{skip: request.Offset, yield: yield}}
		defer job.addTo(&w.coverage)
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
