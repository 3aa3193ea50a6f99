package guard

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	maxAuditedPaths = 64
	maxAuditedText  = 4096
	maxWarnings     = 16
)

// Caller is how the core speaks to whoever made a call, while it runs. Either function may be nil.
// Progress may be called often and from several goroutines.
type Caller struct {
	Warn     func(message string)
	Progress func(message string)
}

type callerKey struct{}

// WithCaller returns a context whose calls report to caller.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// call is one passage through the guard. It ends as one line of the audit log.
type call struct {
	*Guard
	ctx     context.Context
	caller  Caller
	started time.Time

	mu    sync.Mutex // a search uses its View from several goroutines
	event port.Event
}

func (g *Guard) begin(ctx context.Context, door domain.Door, operation string) *call {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return &call{Guard: g, ctx: ctx, caller: caller, started: time.Now(), event: port.Event{Door: door, Operation: operation}}
}

// end audits the call and returns err.
func (c *call) end(err error) error {
	for _, notice := range c.ports.History.Notices() {
		c.warn("%s", notice)
	}
	c.event.Err, c.event.Duration = err, time.Since(c.started)
	c.ports.Audit.Record(c.event)
	return err
}

// mention adds a path to the call's audit line.
func (c *call) mention(path domain.RelativePath) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.event.Paths) < maxAuditedPaths && !slices.Contains(c.event.Paths, path) {
		c.event.Paths = append(c.event.Paths, path)
	}
}

func (c *call) warn(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.event.Warnings) >= maxWarnings || slices.Contains(c.event.Warnings, message) {
		return
	}
	c.event.Warnings = append(c.event.Warnings, message)
	if c.caller.Warn != nil {
		c.caller.Warn(message)
	}
}

// proceed reports progress on long work, and fails once the call is cancelled.
func (c *call) proceed(verb string, done, total int) error {
	const every = 256
	if c.caller.Progress != nil && done%every == every-1 {
		c.caller.Progress(fmt.Sprintf("%s %d of %d entries", verb, done+1, total))
	}
	return c.ctx.Err()
}

// detach lets the rest of the call outlast a cancellation: what has happened must still be recorded.
func (c *call) detach() { c.ctx = context.WithoutCancel(c.ctx) }

// admit counts one command or Python run against the rate limit.
func (c *call) admit() error {
	if c.runs != nil && !c.runs.Allow() {
		return domain.RateLimited.Errorf("more than %d runs a minute; wait a moment, or raise MCP_SANDBOX_RATE_LIMIT", c.limits.RunsPerMinute)
	}
	return nil
}

// lock takes the root's write lock and brings the root and its history up to date.
// busy reports that jobs, of any process, may be changing the root.
func (c *call) lock() (unlock func(), busy bool, err error) {
	if unlock, err = c.ports.Journal.Lock(c.ctx); err != nil {
		return nil, false, err
	}
	if busy, err = c.catchUp(); err != nil {
		unlock()
		return nil, false, err
	}
	return unlock, busy, nil
}

// catchUp finishes a transaction that a killed process left, and records what jobs and orphaned
// commands have changed. It needs the lock.
func (c *call) catchUp() (busy bool, err error) {
	if err := c.recoverBatch(); err != nil {
		return false, err
	}
	return c.settleRuns()
}

// finishOrphans is catchUp, but leaves live jobs to their own process, which knows their policy and can stop them.
func (c *call) finishOrphans() error {
	if err := c.recoverBatch(); err != nil {
		return err
	}
	runs, err := c.ports.Journal.Runs()
	if err == nil && slices.ContainsFunc(runs, func(run port.Run) bool { return run.Orphan || !run.Job }) {
		_, err = c.settleRuns()
	}
	return err
}
