package application

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/ignore"
	"github.com/mcpsandbox/mcp-sandbox/domain/search"
)

const (
	defaultDeadline  = 30 * time.Second
	progressInterval = 500 // entries
)

// errPageFull ends work whose result has no more room.
var errPageFull = errors.New("the page is full")

// scope is the part of the root that a tree or a search covers.
type scope struct {
	path           domain.RelativePath
	exclude        []string
	includeIgnored bool
	offset         int
}

// explore runs a tree or a search under the deadline, and returns as much as it found.
func (f *Files) explore(ctx context.Context, operation string, s scope, work func(context.Context, *walker, *pager) error) (Listing, error) {
	var listing Listing
	err := f.guard.Read(ctx, operation, func(v *guard.View) error {
		page, pageErr := f.newPager(s.offset)
		exclude, globErr := search.NewGlobs(s.exclude...)
		start, err := v.Stat(s.path)
		if err := cmp.Or(pageErr, globErr, err); err != nil {
			return err
		}
		limited, cancel := context.WithTimeout(ctx, cmp.Or(f.guard.Limits().Timeout, defaultDeadline))
		defer cancel()
		w := &walker{view: v, start: start, exclude: exclude, includeIgnored: s.includeIgnored}
		switch err := work(limited, w, page); {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, context.DeadlineExceeded):
			page.TimedOut = true
		case err != nil && !errors.Is(err, errPageFull):
			return err
		default:
			page.StoppedAt = domain.RelativePath{}
		}
		page.Withheld += w.withheld
		page.Ignored += w.ignored
		page.Unreadable += w.unreadable
		listing = page.listing()
		return nil
	})
	return listing, err
}

// walker lists directories as git sees them, without what the policy hides. It follows no links.
type walker struct {
	view           *guard.View
	start          domain.Entry
	exclude        search.Globs
	includeIgnored bool

	seen, withheld, ignored, unreadable int
}

// ignoreChain is the ignore files that bind a directory, nearest first.
type ignoreChain struct {
	list  *ignore.List
	dir   domain.RelativePath
	outer *ignoreChain
}

func (c *ignoreChain) ignores(entry domain.Entry) bool {
	for ; c != nil; c = c.outer {
		if verdict := c.list.Match(relativeTo(c.dir, entry.Path), entry.Kind == domain.Directory); verdict != ignore.Unmatched {
			return verdict == ignore.Ignored
		}
	}
	return false
}

// relativeTo returns the path of something that lies beneath dir, as seen from there.
func relativeTo(dir, path domain.RelativePath) string {
	if dir.IsRoot() {
		return path.String()
	}
	return path.String()[len(dir.String())+1:]
}

// extend adds a directory's own ignore files. A repository starts afresh, as it does for git.
func (w *walker) extend(chain *ignoreChain, dir domain.RelativePath) *ignoreChain {
	if w.includeIgnored {
		return nil
	}
	if content := w.view.ExcludeFile(dir); len(content) > 0 {
		chain = &ignoreChain{list: ignore.Parse(content), dir: dir}
	}
	if content := w.view.IgnoreFile(dir); len(content) > 0 {
		return &ignoreChain{ignore.Parse(content), dir, chain}
	}
	return chain
}

// inherited returns the ignore files above the start. Whoever starts in an ignored directory wants
// to see what is in it, so the files that ignore it do not count.
func (w *walker) inherited() *ignoreChain {
	var chain *ignoreChain
	for step := range w.start.Path.Descent() {
		if chain = w.extend(chain, step.Parent()); chain.ignores(domain.Entry{Path: step, Kind: domain.Directory}) {
			chain = nil
		}
	}
	return chain
}

// children returns what a directory holds, by name, and the ignore files that bind it.
// Only the start must be readable; other directories are counted if they are not.
func (w *walker) children(ctx context.Context, dir domain.Entry, chain *ignoreChain) ([]domain.Entry, *ignoreChain, error) {
	if dir.Kind != domain.Directory {
		return nil, nil, domain.InvalidArgument.Errorf("%q is not a directory", dir.Path)
	}
	found, err := w.view.Names(dir)
	if err != nil && dir.Path == w.start.Path {
		return nil, nil, err
	} else if err != nil {
		w.unreadable++
	}
	if w.seen/progressInterval != (w.seen+len(found.Entries))/progressInterval {
		w.view.Progress(fmt.Sprintf("looked at %d entries", w.seen+len(found.Entries)))
	}
	w.seen, w.withheld = w.seen+len(found.Entries), w.withheld+found.Withheld
	if found.Withheld > 0 || slices.ContainsFunc(found.Entries, belongsToGit) {
		chain = w.extend(chain, dir.Path)
	}
	return slices.DeleteFunc(found.Entries, func(entry domain.Entry) bool {
		if entry.Path.Name() == ".git" || w.matches(w.exclude, entry) {
			return true
		}
		ignored := chain.ignores(entry)
		if ignored {
			w.ignored++
		}
		return ignored
	}), chain, ctx.Err()
}

func belongsToGit(entry domain.Entry) bool { return strings.HasPrefix(entry.Path.Name(), ".git") }

// matches tries globs on the entry's path from the start, and on its path from the root, which is
// how results spell it.
func (w *walker) matches(globs search.Globs, entry domain.Entry) bool {
	isDir := entry.Kind == domain.Directory
	return globs.Match(entry.Path.String(), isDir) ||
		!w.start.Path.IsRoot() && entry.Path != w.start.Path && globs.Match(relativeTo(w.start.Path, entry.Path), isDir)
}

// walk visits all beneath dir, depth first and by name.
func (w *walker) walk(ctx context.Context, dir domain.Entry, chain *ignoreChain, visit func(domain.Entry) error) error {
	entries, chain, err := w.children(ctx, dir, chain)
	for i := 0; i < len(entries) && err == nil; i++ {
		if err = visit(entries[i]); err == nil && entries[i].Kind == domain.Directory {
			err = w.walk(ctx, entries[i], chain, visit)
		}
	}
	return err
}
