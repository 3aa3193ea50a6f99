package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver"
)

// openRoots is the sandboxes that this process has opened.
type openRoots struct {
	options assembly.Options
	open    []*assembly.Sandbox
}

// get opens a root once.
func (r *openRoots) get(ctx context.Context, settings config.Config) (*assembly.Sandbox, error) {
	for _, box := range r.open {
		if root, _ := settings.RootPath(); physical(root) == physical(box.App.Root()) {
			return box, nil
		}
	}
	box, err := assembly.Open(ctx, settings, r.options)
	if err == nil {
		r.open = append(r.open, box)
	}
	return box, err
}

// server opens every root, and offers the tools on them.
func (r *openRoots) server(ctx context.Context, loaded *config.Loaded) (*mcpserver.Server, error) {
	all, err := loaded.Config.Split()
	if err != nil {
		return nil, err
	}
	apps := make([]*application.App, len(all))
	for i, one := range all {
		box, err := r.get(ctx, one)
		if err != nil {
			return nil, err
		}
		apps[i] = box.App
	}
	return mcpserver.New(apps[0], mcpserver.Options{
		Version: version(), Log: r.options.Log, MoreRoots: apps[1:], KeepMaxOutput: loaded.ChoseMaxOutput(), Ask: loaded.Config.Ask,
	}), nil
}

// close leaves the exit code alone: by now, every change that was reported is safe on disk.
func (r *openRoots) close() {
	for _, box := range r.open {
		if err := box.Close(); err != nil {
			r.options.Log.Warn().Err(err).Msg("cannot shut down cleanly")
		}
	}
}

// allRoots returns the physical path of each root.
func allRoots(settings config.Config) []string {
	roots := slices.Concat([]string{settings.Root}, settings.MoreRoots, settings.ReadRoots)
	for i, root := range roots {
		roots[i] = physical(root)
	}
	return roots
}

// settingsAt returns those of the root that holds a directory, or else of the first.
func settingsAt(settings config.Config, dir string) (config.Config, error) {
	all, err := settings.Split()
	if err != nil || len(all) == 1 {
		return settings, err
	}
	return all[max(0, slices.IndexFunc(all, func(one config.Config) bool { return isWithin(physical(one.Root), physical(cmp.Or(dir, "."))) }))], nil
}

// twinRoot opens the other root of a move between two. History names it, so the person need not.
func (s session) twinRoot(ctx context.Context, root string) *application.App {
	settings, err := settingsAt(s.loaded.Config, root)
	if physical(settings.Root) != root {
		settings.Root, settings.ReadDirs, settings.WriteDirs = root, nil, nil
	}
	var box *assembly.Sandbox
	if err == nil {
		box, err = s.roots.get(ctx, settings)
	}
	if err != nil {
		note("the other root cannot be opened: %v", err)
		return nil
	}
	return box.App
}
