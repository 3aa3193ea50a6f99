package cli

import (
	"context"
	"errors"
	"path/filepath"
	"runtime/debug"

	"github.com/rs/zerolog"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/osfs"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

// session is a sandbox that is open for one subcommand.
type session struct {
	*application.App
	paths  *osfs.PathSandbox
	state  string
	loaded *config.Loaded
	roots  *openRoots
}

// once opens the sandbox for one piece of work, which a signal cancels.
func (s *settings) once(use assembly.Use, findRoot config.RootFinder, work func(context.Context, session) error) error {
	ctx, stop := untilSignalled()
	defer stop()
	return s.within(ctx, use, findRoot, work)
}

func (s *settings) within(ctx context.Context, use assembly.Use, findRoot config.RootFinder, work func(context.Context, session) error) error {
	debug.SetGCPercent(400) // the process is brief, so time is dearer than memory
	loaded, err := s.load(findRoot)
	if err != nil {
		return err
	}
	noteAll(loaded.Warnings)
	here, err := settingsAt(loaded.Config, s.cwd)
	if err != nil {
		return err
	}
	return open(ctx, loaded, here, assembly.Options{Use: use}, work)
}

// open does work on the one root that here names.
func open(ctx context.Context, loaded *config.Loaded, here config.Config, options assembly.Options, work func(context.Context, session) error) error {
	ctx = guard.WithCaller(ctx, guard.Caller{Warning: func(warning domain.Warning) { note("%s", wording.Warning(warning)) }})
	options.Log = newLog(loaded.Config, zerolog.WarnLevel)
	roots := &openRoots{options: options}
	defer roots.close()
	box, err := roots.get(ctx, here)
	if err != nil {
		return err
	}
	return work(ctx, session{box.App, box.Paths, string(box.StateDir), loaded, roots})
}

// inRoot returns the place in the root of a host path. It fails with Forbidden for one outside.
func (s session) inRoot(ctx context.Context, operation, path string) (domain.RelativePath, error) {
	host, err := filepath.Abs(path)
	if err != nil {
		return domain.RelativePath{}, err
	}
	// A path that does not end at something in the root is left as it is, for the guard to refuse and audit.
	if canonical, err := s.paths.CanonicalizeAndCheck(host); err == nil {
		host = canonical
	}
	place, err := s.Locate(ctx, operation, host)
	if errors.Is(err, domain.Forbidden) {
		err = domain.Forbidden.Errorf("%s is outside the root, %s", path, s.Root())
	}
	return place, err
}

// typedPath reads a path as git does: from the current directory if that is in the root, and otherwise from the root.
func (s session) typedPath(ctx context.Context, operation, path string) (domain.RelativePath, error) {
	if here := physical("."); s.paths.IsWithinSandbox(here) && !filepath.IsAbs(path) {
		path = filepath.Join(here, path)
	}
	if filepath.IsAbs(path) {
		path = s.upToRoot(path)
	}
	return s.Locate(ctx, operation, path)
}

// changedPath is typedPath for a path in history, which prints its paths from the root. So one that names
// nothing from here, on the disk or in history, is taken from the root if it has changes there.
func (s session) changedPath(ctx context.Context, operation, raw string) (domain.RelativePath, error) {
	path, err := s.typedPath(ctx, operation, raw)
	fromRoot, notRelative := domain.NewRelativePath(filepath.ToSlash(raw))
	if err != nil || notRelative != nil || path == fromRoot || exists(raw) || s.hasChanges(ctx, path) || !s.hasChanges(ctx, fromRoot) {
		return path, err
	}
	note("there is no %q here, so it is taken from the root", raw)
	return fromRoot, nil
}

func (s session) hasChanges(ctx context.Context, path domain.RelativePath) bool {
	page, err := s.History.List(guard.WithOperation(ctx, "history"), application.HistoryQuery{Path: path, Limit: 1})
	return err == nil && len(page.Changes) > 0
}

// upToRoot resolves the links that lead an absolute path into the root, and leaves those inside it.
func (s session) upToRoot(host string) string {
	for above := host; !isWithin(s.Root(), host) && filepath.Dir(above) != above; above = filepath.Dir(above) {
		if target := physical(above); isWithin(s.Root(), target) {
			host = target + host[len(above):]
		}
	}
	return host
}

func noteAll(sentences []string) {
	for _, sentence := range sentences {
		note("%s", sentence)
	}
}
