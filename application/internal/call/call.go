// Package call carries what one passage through the guard needs on its way: its context, its listener,
// and the line that it leaves in the audit log.
package call

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	maxAuditedPaths = 64
	maxWarnings     = 16
)

// Listener hears from a call while it runs. Neither function may be nil.
type Listener struct {
	Warn     func(domain.Warning)
	Progress func(message string)
}

// Call is one passage through the guard. Its methods are safe for concurrent use, since a search runs on several goroutines.
type Call struct {
	Ctx   context.Context
	Event port.Event

	listener Listener
	audit    port.Audit
	started  time.Time
	mu       sync.Mutex
	approved atomic.Pointer[func(domain.RelativePath) bool]
}

// Begin starts a call.
func Begin(ctx context.Context, audit port.Audit, event port.Event, listener Listener) *Call {
	return &Call{Ctx: ctx, Event: event, listener: listener, audit: audit, started: time.Now()}
}

// Spawn starts a call about the same command, for work that outlives this one.
func (c *Call) Spawn(ctx context.Context, operation string, warn func(domain.Warning)) *Call {
	event := port.Event{Door: c.Event.Door, Operation: operation, Command: c.Event.Command, Route: c.Event.Route}
	return Begin(ctx, c.audit, event, Listener{Warn: warn, Progress: func(string) {}})
}

// End writes the audit line.
func (c *Call) End(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Event.Err, c.Event.Duration = err, time.Since(c.started)
	c.audit.Record(c.Event)
}

// Mention adds a path to the audit line.
func (c *Call) Mention(path domain.RelativePath) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.Event.Paths) < maxAuditedPaths && !slices.Contains(c.Event.Paths, path) {
		c.Event.Paths = append(c.Event.Paths, path)
	}
}

// Warn passes a warning, once, to the listener and the audit line.
func (c *Call) Warn(warning domain.Warning) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.Event.Warnings) < maxWarnings && !slices.Contains(c.Event.Warnings, warning.Message) {
		c.Event.Warnings = append(c.Event.Warnings, warning.Message)
		c.listener.Warn(warning)
	}
}

// Warnf is Warn for a warning that has no remedy.
func (c *Call) Warnf(format string, args ...any) {
	c.Warn(domain.Warning{Message: fmt.Sprintf(format, args...)})
}

// Progress tells the listener how long work is going.
func (c *Call) Progress(message string) { c.listener.Progress(message) }

// Proceed is called for each entry of long work. It reports progress now and then, and fails once the call is cancelled.
func (c *Call) Proceed(verb string, done, total int) error {
	const every = 256
	if done%every == every-1 {
		c.Progress(fmt.Sprintf("%s %d of %d entries", verb, done+1, total))
	}
	return c.Ctx.Err()
}

// AssumeApproval has the call's acts on the paths that covers accepts judged as if the owner had approved them, until end is called.
func (c *Call) AssumeApproval(covers func(domain.RelativePath) bool) (end func()) {
	before := c.approved.Swap(&covers)
	return func() { c.approved.Store(before) }
}

// IsApproved reports whether an AssumeApproval covers a path.
func (c *Call) IsApproved(path domain.RelativePath) bool {
	covers := c.approved.Load()
	return covers != nil && (*covers)(path)
}

// Detach lets the rest of the call outlast a cancellation, because what has happened must still be recorded.
func (c *Call) Detach() { c.Ctx = context.WithoutCancel(c.Ctx) }

type neverNestsKey struct{}

// WithoutNesting marks the context of a use case that is known to begin no other on its own root, as none in package application does.
// The guard then need not note its goroutine, which would take a tenth of the time of a small write.
func WithoutNesting(ctx context.Context) context.Context {
	return context.WithValue(ctx, neverNestsKey{}, true)
}

// NeverNests reports whether ctx came from WithoutNesting.
func NeverNests(ctx context.Context) bool { return ctx.Value(neverNestsKey{}) != nil }
