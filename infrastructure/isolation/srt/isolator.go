//go:build unix

package srt

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/machine"
)

// Isolator is the port.Isolator that uses sandbox-runtime.
type Isolator struct {
	options   Options
	installed func() (installation, error)
	site      func() (*site, error)
	made      atomic.Pointer[site]
	libraries pool
	running   machine.Running[*process]
}

// New returns an isolator. It starts nothing before the first call of Tier or Start.
func New(options Options) *Isolator {
	i := &Isolator{options: options}
	i.installed = machine.UntilSuccess(func() (installation, error) { return locate(options) })
	i.site = machine.UntilSuccess(func() (*site, error) {
		installed, err := i.installed()
		if err != nil {
			return nil, err
		}
		s, err := newSite(options, installed)
		i.made.Store(s)
		return s, err
	})
	i.libraries.open = i.openLibrary
	return i
}

// Supported implements port.Isolator. Whoever names the tier is told by each command what is missing.
func (i *Isolator) Supported() bool {
	_, err := i.installed()
	return err == nil || i.chosen()
}

func (i *Isolator) chosen() bool { return i.options.Tier == TierName }

// Tier implements port.Isolator.
func (i *Isolator) Tier(ctx context.Context) (port.Tier, error) {
	if !i.libraries.proven() {
		l, err := i.libraries.take(ctx, i.options.Proxy != nil)
		if err != nil {
			return port.Tier{}, err
		}
		i.libraries.giveBack(l)
	}
	return describe(runtime.GOOS, i.chosen()), nil
}

func (i *Isolator) openLibrary(ctx context.Context, networked bool) (*library, error) {
	s, err := i.site()
	if err != nil {
		return nil, err
	}
	l, err := startLibrary(s.installed, s.workDir, networked)
	if err != nil {
		return nil, err
	}
	if err := s.tryCanaries(ctx, l); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// Start implements port.Isolator.
func (i *Isolator) Start(ctx context.Context, launch port.Launch) (port.Process, error) {
	if err := cmp.Or(ctx.Err(), machine.CheckCommand(launch)); err != nil {
		return nil, err
	}
	if launch.Brokering != nil {
		return nil, domain.Unavailable.Errorf("the %s tier has no write broker", TierName)
	}
	s, err := i.site()
	if err != nil {
		return nil, err
	}
	c, err := s.newCell(launch)
	if err != nil {
		return nil, err
	}
	var unsigned func() bool
	if launch.Sealed == nil {
		if err := s.machine.CheckWorkTree(launch, false); err != nil {
			return nil, err
		}
		s.machine.KeepFurnished()
		unsigned = i.showGit(s, c, launch)
	}
	p, err := i.launch(ctx, s, c, launch)
	if err != nil {
		return nil, err
	}
	p.unsigned = unsigned
	return p, nil
}

func (i *Isolator) launch(ctx context.Context, s *site, c *cell, launch port.Launch) (*process, error) {
	l, err := i.libraries.take(ctx, launch.Sealed == nil && i.options.Proxy != nil)
	if err != nil {
		return nil, err
	}
	p, err := c.start(ctx, l, launch)
	if err != nil {
		i.libraries.giveBack(l)
		c.remove()
		return nil, err
	}
	stopServing := i.serveProxy(l, p, launch.Granted)
	i.running.Add(s.machine, p, true)
	go func() {
		defer close(p.ended)
		p.supervise(s.machine.Limits, launch.Sealed)
		_ = os.Chtimes(launch.Heartbeat, time.Time{}, time.Now()) // without one, recovery is only more careful
		stopServing()
		i.libraries.giveBack(l)
		p.exit.Limit = cmp.Or(i.running.Remove(s.machine, p, s.machine.EmptyScratch), p.exit.Limit)
		c.remove()
	}()
	return p, nil
}

// Close ends every process and library.
func (i *Isolator) Close() error {
	for _, p := range i.running.Close() {
		<-p.ended
	}
	i.libraries.close()
	if s := i.made.Load(); s != nil {
		s.machine.Close()
	}
	return nil
}
