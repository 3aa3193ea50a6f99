// Package guard is the one place where rules are enforced. Use cases reach the root only through a
// View or a Tx, and processes only through Run, StartJob and Python, so none can forget the policy,
// the quota, the lock, history or the audit log.
package guard

import (
	"context"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
)

// Ports are the adapters that a Guard works through.
type Ports struct {
	Files    port.FileSystem
	Index    port.Index
	Report   port.QuotaReport
	History  port.History
	Journal  port.Journal
	Audit    port.Audit
	Isolator port.Isolator
}

// Guard enforces one policy on one root. It is safe for concurrent use.
type Guard struct {
	policy *domain.Policy
	limits domain.Limits
	ports  Ports
	router *command.Router
	runs   *rate.Limiter // nil if there is no limit

	hasRun     atomic.Bool // a command has been run, so more are likely
	survey     survey
	checkpoint checkpoint
	jobs       jobSet
}

// New returns a guard. It does no I/O.
func New(policy *domain.Policy, limits domain.Limits, router *command.Router, ports Ports) *Guard {
	g := &Guard{policy: policy, limits: limits, router: router, ports: ports}
	if perMinute := limits.RunsPerMinute; perMinute > 0 {
		g.runs = rate.NewLimiter(rate.Limit(perMinute)/60, perMinute)
	}
	return g
}

// Policy returns the policy in force.
func (g *Guard) Policy() *domain.Policy { return g.policy }

// Limits returns the limits in force.
func (g *Guard) Limits() domain.Limits { return g.limits }

// KeepsHistory reports whether changes are recorded.
func (g *Guard) KeepsHistory() bool { return g.ports.History.Capacity() > 0 }

// Root returns the root's canonical host path.
func (g *Guard) Root() string { return g.ports.Files.Root() }

// Locate parses a path as a caller wrote it, making an absolute path inside the root relative.
// A refusal is audited under the operation that it was meant for.
func (g *Guard) Locate(ctx context.Context, operation, raw string) (domain.RelativePath, error) {
	path, err := g.ports.Files.Locate(raw)
	if err != nil {
		c := g.begin(ctx, domain.FileDoor, operation)
		c.event.Reason = "path " + raw[:min(len(raw), maxAuditedText)]
		return path, c.end(err)
	}
	return path, nil
}

// Read runs a use case that changes nothing. It takes no lock, except in View.Usage.
func (g *Guard) Read(ctx context.Context, operation string, use func(*View) error) error {
	c := g.begin(ctx, domain.FileDoor, operation)
	if err := ctx.Err(); err != nil {
		return c.end(err)
	}
	return c.end(use(&View{call: c}))
}

// Update runs a use case as one change, under the root's write lock. Either all that it did stands,
// synced and recorded, or none of it. The Change has no steps if nothing was done, and no ID if history is off.
func (g *Guard) Update(ctx context.Context, operation string, use func(*Tx) error) (domain.Change, error) {
	c := g.begin(ctx, domain.FileDoor, operation)
	change, err := c.update(use)
	c.event.Change = change.ID
	return change, c.end(err)
}

// Recover finishes what a killed process left undone. It returns at once if there is nothing to
// finish, or if the lock is taken: every change does the same before it begins.
func (g *Guard) Recover(ctx context.Context) error {
	if !g.ports.Journal.Unfinished() {
		return nil
	}
	unlock, err := g.ports.Journal.TryLock()
	if unlock == nil {
		return err
	}
	defer unlock()
	c := g.begin(ctx, domain.FileDoor, "recover")
	return c.end(c.finishOrphans())
}
