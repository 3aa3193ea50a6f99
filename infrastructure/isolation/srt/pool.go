//go:build unix

package srt

import (
	"context"
	"slices"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// pool keeps libraries warm. One serves all processes without a network. One with a network serves a process at a
// time, because the port of its proxy is fixed, and only the port tells whose connection was refused.
type pool struct {
	// open returns a library that has been seen to confine.
	open func(ctx context.Context, networked bool) (*library, error)

	mu      sync.Mutex
	offline *library
	idle    *library // with a network
	busy    []*library
	closed  bool
}

// take returns a library, which the caller gives back when its process has ended.
func (p *pool) take(ctx context.Context, networked bool) (*library, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errClosed()
	}
	kept := &p.offline
	if networked {
		kept = &p.idle
	}
	if *kept != nil && !(*kept).alive() {
		(*kept).close()
		*kept = nil
	}
	if *kept == nil {
		opened, err := p.open(ctx, networked)
		if err != nil {
			return nil, err
		}
		*kept = opened
	}
	taken := *kept
	if networked {
		p.idle, p.busy = nil, append(p.busy, taken)
	}
	return taken, nil
}

// proven reports whether some library has passed the canaries.
func (p *pool) proven() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.offline != nil || p.idle != nil || len(p.busy) > 0
}

func (p *pool) giveBack(l *library) {
	if l.proxy == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy = slices.DeleteFunc(p.busy, func(other *library) bool { return other == l })
	if p.idle == nil && !p.closed {
		p.idle = l
	} else {
		l.close()
	}
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, l := range append([]*library{p.offline, p.idle}, p.busy...) {
		if l != nil {
			l.close()
		}
	}
}

func errClosed() error { return domain.Unavailable.Errorf("the sandbox is closed") }
