package guard

import (
	"cmp"
	"errors"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// glancer finds what a read-only run must not see from names alone, which takes a fraction of the time
// that building the index does. It serves a process's first command, which is often its only one.
type glancer struct {
	*call
	helpers errgroup.Group

	mu     sync.Mutex
	masked map[domain.RelativePath]restriction
}

// glance returns a survey that holds only the masks.
func (c *call) glance() (*survey, error) {
	g := &glancer{call: c, masked: map[domain.RelativePath]restriction{}}
	g.helpers.SetLimit(runtime.GOMAXPROCS(0) - 1)
	err := g.enter(domain.RelativePath{})
	return &survey{restricted: g.masked}, cmp.Or(g.helpers.Wait(), err)
}

func (g *glancer) enter(dir domain.RelativePath) error {
	entries, err := g.ports.Files.Names(dir)
	switch {
	case errors.Is(err, domain.PermissionDenied) && !dir.IsRoot():
		g.mask(dir, unlistable)
	case errors.Is(err, domain.FileNotFound), errors.Is(err, domain.Forbidden): // it has just gone
	case err != nil:
		return err
	}
	for _, entry := range entries {
		switch why := g.denialOf(entry); {
		case why.masked:
			g.mask(entry.Path, why)
		case entry.Kind != domain.Directory || g.helpers.TryGo(func() error { return g.enter(entry.Path) }):
		default:
			if err := g.enter(entry.Path); err != nil {
				return err
			}
		}
	}
	return g.ctx.Err()
}

func (g *glancer) mask(path domain.RelativePath, why restriction) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.masked[path] = why
}
