//go:build unix

package srt

import (
	"context"
	"net"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Isolator is the port.Isolator that uses sandbox-runtime.
type Isolator struct {
	options   Options
	installed func() (installation, error)
	site      func() (*site, error)
	libraries pool
}

// New returns an isolator. It starts nothing before the first call of Tier or Start.
func New(options Options) *Isolator {
	i := &Isolator{options: options}
	i.installed = sync.OnceValues(func() (installation, error) { return locate(options) })
	i.site = sync.OnceValues(func() (*site, error) {
		installed, err := i.installed()
		if err != nil {
			return nil, err
		}
		return newSite(options, installed)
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
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if launch.Brokering != nil {
		return nil, domain.Unavailable.Errorf("the %s tier has no write broker", TierName)
	}
	s, err := i.site()
	if err != nil {
		return nil, err
	}
	l, err := i.libraries.take(ctx, launch.Sealed == nil && i.options.Proxy != nil)
	if err != nil {
		return nil, err
	}
	p, err := i.launch(ctx, s, l, launch)
	if err != nil {
		i.libraries.giveBack(l)
		return nil, err
	}
	return p, nil
}

func (i *Isolator) launch(ctx context.Context, s *site, l *library, launch port.Launch) (*process, error) {
	cell, err := s.prepare(launch, l.proxy != nil)
	if err != nil {
		return nil, err
	}
	p, err := cell.start(ctx, l, launch)
	if err != nil {
		cell.remove()
		return nil, err
	}
	stopServing := i.serveProxy(l, p)
	go func() {
		defer close(p.ended)
		p.supervise(s.limits(launch.Sealed))
		_ = os.Chtimes(launch.Heartbeat, time.Time{}, time.Now()) // without one, recovery is only more careful
		stopServing()
		i.libraries.giveBack(l)
		cell.remove()
	}()
	return p, nil
}

// serveProxy answers on a library's port for one process.
func (i *Isolator) serveProxy(l *library, p *process) (stop func()) {
	if l.proxy == nil {
		return func() {}
	}
	var serving sync.WaitGroup
	_ = l.proxy.SetDeadline(time.Time{})
	lent := lentListener{l.proxy}
	serving.Go(func() { i.options.Proxy.Serve(lent, p.refuse) })
	return func() {
		_ = lent.Close()
		serving.Wait()
	}
}

// lentListener is a listener that its borrower can close while it keeps its port for the next.
type lentListener struct{ *net.TCPListener }

func (l lentListener) Accept() (net.Conn, error) {
	conn, err := l.TCPListener.Accept()
	if os.IsTimeout(err) {
		return nil, net.ErrClosed
	}
	return conn, err
}

func (l lentListener) Close() error { return l.SetDeadline(time.Unix(1, 0)) }

// Close ends every process and library.
func (i *Isolator) Close() error {
	i.libraries.close()
	return nil
}
