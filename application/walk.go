package application

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/search"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	defaultDeadline  = 30 * time.Second
	progressInterval = 500 // entries
	readAhead        = 128 // entries, of which the directories are listed before the walk reaches them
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
		exclude, globErr := f.globs(s.exclude...)
		start, err := v.Stat(s.path)
		if err := cmp.Or(pageErr, globErr, err); err != nil {
			return err
		}
		limited, cancel := context.WithTimeout(ctx, cmp.Or(f.guard.Limits().Timeout, defaultDeadline))
		w := &walker{view: v, start: start, exclude: exclude, includeIgnored: s.includeIgnored}
		w.helpers.SetLimit(min(maxSearchers, runtime.GOMAXPROCS(0)) - 1)
		defer w.helpers.Wait() //nolint:errcheck // they leave errors to the walk
		defer cancel()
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

// globs compiles patterns. Like a path, one may start with the root's absolute path.
func (f *Files) globs(patterns ...string) (search.Globs, error) {
	patterns = slices.Clone(patterns)
	for i, pattern := range patterns {
		if rest, ok := strings.CutPrefix(pattern, f.guard.Root()+"/"); ok {
			patterns[i] = "/" + rest
		}
	}
	return search.NewGlobs(patterns...)
}

// walker lists directories as git sees them, without what the policy hides. It follows no links.
type walker struct {
	view           *guard.View
	start          domain.Entry
	exclude        search.Globs
	includeIgnored bool

	seen, withheld, ignored, unreadable int

	helpers errgroup.Group
}

// children returns what a directory holds, by name, and the ignore files that bind it.
// Only the start must be readable; other directories are counted if they are not.
func (w *walker) children(ctx context.Context, dir folder, chain *ignoreChain) ([]domain.Entry, *ignoreChain, error) {
	if dir.Kind != domain.Directory {
		return nil, nil, domain.InvalidArgument.Errorf("%q is not a directory", dir.Path)
	}
	found, err := dir.names()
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

// folder is a directory that is listed once, by whoever comes to it first.
type folder struct {
	domain.Entry
	names func() (guard.Listing, error)
}

func (w *walker) folder(dir domain.Entry) folder {
	return folder{dir, sync.OnceValues(func() (guard.Listing, error) { return w.view.Names(dir) })}
}

// foldersOf returns the directories among entries. If a helper is free, it lists all but the first
// while the walk is busy with that one.
func (w *walker) foldersOf(ctx context.Context, entries []domain.Entry) []folder {
	var folders []folder
	for _, entry := range entries {
		if entry.Kind == domain.Directory {
			folders = append(folders, w.folder(entry))
		}
	}
	if len(folders) > 2 {
		w.helpers.TryGo(func() (err error) {
			defer recoverInto(&err) // the walk meets the same panic, and the same errors
			for i := len(folders) - 1; i > 0 && ctx.Err() == nil; i-- {
				_, _ = folders[i].names()
			}
			return nil
		})
	}
	return folders
}

// walk visits all beneath the start, depth first and by name.
func (w *walker) walk(ctx context.Context, visit func(domain.Entry) error) error {
	return w.descend(ctx, w.folder(w.start), w.inherited(), visit)
}

func (w *walker) descend(ctx context.Context, dir folder, chain *ignoreChain, visit func(domain.Entry) error) error {
	entries, chain, err := w.children(ctx, dir, chain)
	if err != nil {
		return err
	}
	for part := range slices.Chunk(entries, readAhead) {
		folders := w.foldersOf(ctx, part)
		for _, entry := range part {
			if err = visit(entry); err == nil && entry.Kind == domain.Directory {
				err, folders = w.descend(ctx, folders[0], chain, visit), folders[1:]
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
