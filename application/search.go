package application

import (
	"cmp"
	"context"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/search"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/document"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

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
	Documents      *bool  // look inside documents; nil leaves it to the rules
}

// Match is a line that matches a pattern, or stands near one that does.
type Match struct {
	Path    domain.RelativePath
	Number  int64  // from 1
	Text    []byte // valid UTF-8, but only until yield returns
	Context bool   // it only stands near a match
	Clipped bool   // Text is a part of a long line

	Place document.Place // in a document, whose Markdown the Number counts the lines of
}

// Unsearched says why a search of content may have missed something.
type Unsearched struct {
	Documents       int   // that it was not asked to look inside
	BrokenDocuments Tally // damaged, encrypted or past a limit
	CutDocuments    Tally // searched only up to a limit
	Scanned         Tally // documents that have pages without text
	Guessed         Tally // files whose charset is a guess, where the pattern is more than ASCII
	WithNUL         Tally // files that count as binary, but are text apart from a few zero bytes
	Placeholders    Tally // files that a cloud service would have had to download

	// LookAlike is set if nothing matched, yet something would but for its spaces, quotes, dashes or
	// the Unicode form of its accents. Its Text is only that part of the line.
	LookAlike *Match
}

// Tally is how many files are of some kind, and the first of them.
type Tally struct {
	Count int
	First domain.RelativePath
}

func (t *Tally) add(path domain.RelativePath) {
	if t.Count++; t.Count == 1 {
		t.First = path
	}
}

// Grep yields the lines that match and their context, in the order of Find, until yield returns false.
// With FilesOnly it yields one Match for each file, with only its Path. It passes over links, and over binary files
// other than the documents that it is to look inside.
func (f *Files) Grep(ctx context.Context, request SearchContentRequest, yield func(Match) bool) (Coverage, error) {
	s := scope{path: request.Path, includeIgnored: request.IncludeIgnored, offset: request.Offset}
	glob, negated := strings.CutPrefix(request.Glob, "!")
	if negated {
		s.exclude, glob = []string{glob}, ""
	}
	return f.explore(ctx, "Files.Grep", s, func(ctx context.Context, w *walker) error {
		wanted, globErr := w.globs(cmp.Or(glob, "*"))
		named, encodingErr := text.Named(request.Encoding)
		pattern, err := search.Compile(search.Query{
			Pattern: request.Pattern, Literal: request.Literal, IgnoreCase: request.IgnoreCase, Context: request.Context, Encoding: named,
		})
		if err := cmp.Or(err, globErr, encodingErr); err != nil {
			return err
		}
		documents := f.guard.Policy().Rules().ReadDocuments
		if request.Documents != nil {
			documents = *request.Documents
		}
		run := func(job *contentSearch) error {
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
		}
		matched := false
		job := &contentSearch{view: w.view, pattern: pattern, filesOnly: request.FilesOnly, documents: documents}
		job.found = results[Match]{skip: request.Offset, yield: func(match Match) bool {
			matched = true
			return yield(match)
		}}
		err = run(job)
		if job.addTo(&w.coverage); err == nil && !matched && request.Offset == 0 {
			covered := w.coverage // the second walk would count everything again
			covered.LookAlike = job.findLookAlike(run)
			w.coverage = covered
		}
		return err
	})
}

// findLookAlike searches again, with a looser pattern, as far as its first match.
func (c *contentSearch) findLookAlike(run func(*contentSearch) error) (found *Match) {
	loose, differs := c.pattern.Loosened()
	if !differs {
		return nil
	}
	// It is only a hint, so running out of time for it is no failure.
	_ = run(&contentSearch{view: c.view, pattern: loose, documents: c.documents, found: results[Match]{yield: func(match Match) bool {
		if match.Text = []byte(loose.Find(match.Text)); len(match.Text) > 0 {
			found = &match
		}
		return found == nil
	}}})
	return found
}
