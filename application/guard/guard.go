// Package guard is the one place where rules are enforced. Use cases reach the root only through a
// View or a Tx, and processes only through Run, StartJob and Python, so none can forget the policy,
// the quota, the lock, history or the audit log.
//
// The guard itself resolves paths, has each act judged, takes the lock and writes the audit line.
// The packages in application/internal do the rest.
package guard

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/extracts"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitrules"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/held"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/judge"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/masks"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/runs"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/runs/brokered"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/runs/compare"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/txn"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
)

// The limits that a Config leaves at zero.
const (
	defaultMaxOutput  = 48 << 10
	defaultTimeout    = 30 * time.Second
	defaultMaxTimeout = 10 * time.Minute
)

// Ports are the adapters that a Guard works through.
type Ports struct {
	Files    port.FileSystem
	Index    port.Index
	Report   port.QuotaReport // without one, no quota file is kept
	History  port.History
	Journal  port.Journal
	Audit    port.Audit
	Isolator port.Isolator // without one, commands are unavailable

	Anchor  port.Anchor       // without one, a root that is replaced goes unnoticed
	Outer   port.OuterIgnores // without one, only the ignore files in the root count
	Cloud   port.Placeholders // without one, searches open every file
	Reserve port.Reserve      // without one, a command that fills the state directory's disk cannot be recorded until there is room
	Traces  port.TraceStore   // without this or Held, there is no write broker
	Held    port.HeldStore
	Watch   port.WriteWatch // without one, what the person adds to a file that a running command wrote counts as the command's

	Originals port.Originals // without one, no other program's edit can be permitted

	Workbooks port.Workbooks // without one, a workbook's rows are unavailable
	Documents port.Documents // without one, so is the text of documents
	Images    port.Images    // without one, no image can be made fit for a model
}

// Config is what a Guard is made of.
type Config struct {
	Policy *domain.Policy
	Limits domain.Limits   // by default 48 KB of output, and 30 seconds that a command may raise to 10 minutes
	Router *command.Router // nil is the default fast path
	Ports  Ports

	Tracking domain.Tracking // empty is auto
	Git      UserGit
}

// UserGit is the person's own git, whose settings may name hooks and includes in the root.
type UserGit struct {
	Home     string
	Settings [][]byte // the content of their settings files
}

// Guard enforces one policy on one root. It is safe for concurrent use.
type Guard struct {
	policy *domain.Policy
	limits domain.Limits
	ports  Ports
	router *command.Router
	rate   *rate.Limiter

	judge  judge.Judge
	store  txn.Store
	runner runs.Runner
	shelf  *held.Shelf // nil without a HeldStore

	extracts *extracts.Cache

	grants hostGrants
	calls  openCalls
	legacy bool // made by New
}

// Open returns a guard. It does no I/O, and fails with InvalidArgument if the policy or a required port is missing.
func Open(config Config) (*Guard, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	policy, limits, ports := config.Policy, config.Limits, config.Ports
	limits.MaxOutput = cmp.Or(limits.MaxOutput, defaultMaxOutput)
	limits.MaxTimeout = cmp.Or(limits.MaxTimeout, max(limits.Timeout, defaultMaxTimeout))
	limits.Timeout = cmp.Or(limits.Timeout, min(defaultTimeout, limits.MaxTimeout))
	if ports.Report == nil {
		ports.Report = noReport{}
	}
	if ports.Anchor == nil {
		ports.Anchor = noAnchor{}
	}
	if ports.Reserve == nil {
		ports.Reserve = noReserve{}
	}
	g := &Guard{policy: policy, limits: limits, ports: ports, router: config.Router, rate: rate.NewLimiter(rate.Inf, 0)}
	g.calls.closing = make(chan struct{})
	if g.router == nil {
		g.router = command.NewRouter(command.DefaultFastPath(), ports.Files.Root(), "")
	}
	if perMinute := limits.RunsPerMinute; perMinute > 0 {
		g.rate = rate.NewLimiter(rate.Limit(perMinute)/60, perMinute)
	}
	g.judge = judge.New(policy, ports.Files, gitrules.User{Home: config.Git.Home, Settings: config.Git.Settings})
	g.judge.Outer = ports.Outer
	g.store = txn.Store{Files: ports.Files, Locker: ports.Journal, Notes: ports.Journal, History: ports.History, Report: ports.Report, Readable: g.judge.Readable}
	if ports.Held != nil {
		g.shelf = held.NewShelf(ports.Held, g.judge, ports.History)
	}
	g.extracts = extracts.New(ports.Documents, extractsCapacity)
	g.runner = g.newRunner(config.Tracking)
	return g, nil
}

func (g *Guard) newRunner(tracking domain.Tracking) runs.Runner {
	ports, planner := g.ports, masks.NewPlanner(g.judge, g.ports.Index)
	runner := runs.Runner{Judge: g.judge, Masks: planner, Isolator: ports.Isolator, Anchor: ports.Anchor, Reserve: ports.Reserve, Tracking: tracking}
	runner.Compare = compare.New(g.judge, planner, g.store, ports.Index, ports.History, ports.Journal, g.shelf)
	if ports.Traces != nil && g.shelf != nil {
		runner.Broker = brokered.New(brokered.Parts{
			Judge: g.judge, Masks: planner, Shelf: g.shelf, Store: g.store, Index: ports.Index,
			Changes: ports.History, Traces: ports.Traces, Reserve: ports.Reserve, Watch: ports.Watch, Others: runner.Compare,
		})
	}
	return runner
}

func (c Config) check() error {
	var missing []string
	for name, absent := range map[string]bool{
		"Policy": c.Policy == nil, "Files": c.Ports.Files == nil, "Index": c.Ports.Index == nil,
		"History": c.Ports.History == nil, "Journal": c.Ports.Journal == nil, "Audit": c.Ports.Audit == nil,
	} {
		if absent {
			missing = append(missing, name)
		}
	}
	slices.Sort(missing)
	if len(missing) > 0 {
		return domain.InvalidArgument.Errorf("the guard was given no %s", strings.Join(missing, ", "))
	}
	if !slices.Contains([]domain.Tracking{"", domain.TrackAuto, domain.TrackBroker, domain.TrackCompare}, c.Tracking) {
		return domain.InvalidArgument.Errorf("the guard knows no way of tracking called %q", c.Tracking)
	}
	if c.Limits.MaxOutput < 0 || c.Limits.Timeout < 0 || c.Limits.MaxTimeout < 0 {
		return domain.InvalidArgument.Errorf("the guard was given a negative limit")
	}
	return nil
}

type noReport struct{}

func (noReport) Touch([]domain.RelativePath) {}

type noAnchor struct{}

func (noAnchor) CheckRoot() error { return nil }

type noReserve struct{}

func (noReserve) Hold(int) {}
func (noReserve) Yield()   {}

// Close stops the jobs, waits for them and for the calls in flight, and makes later ones fail with Unavailable. It closes no port.
func (g *Guard) Close() { g.calls.close() }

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
		return path, g.do(ctx, domain.FileDoor, operation, func(c *call.Call) error {
			c.Event.Reason = "path " + raw[:min(len(raw), maxAuditedText)]
			return err
		})
	}
	return path, nil
}

// Read runs a use case that changes nothing. It takes no lock, except in View.Usage.
func (g *Guard) Read(ctx context.Context, operation string, use func(*View) error) error {
	return g.do(ctx, domain.FileDoor, g.operationOf(ctx, operation), func(c *call.Call) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		view := g.newView(c)
		defer g.calls.beginUseCase(view)()
		return use(view)
	})
}

// Update runs a use case as one change, under the root's write lock. Either all that it did stands,
// synced and recorded, or none of it. The Change has no steps if nothing was done, and no ID if history is off.
// Called from inside a Read or another Update, it fails with InvalidArgument.
func (g *Guard) Update(ctx context.Context, operation string, use func(*Tx) error) (change domain.Change, err error) {
	err = g.do(ctx, domain.FileDoor, g.operationOf(ctx, operation), func(c *call.Call) error {
		return g.locked(c, func() error {
			change, err = g.runner.Tracker().Change(c, func(t *txn.Txn) error {
				tx, err := g.newTx(c, t)
				if err != nil {
					return err
				}
				defer g.calls.beginUseCase(&tx.View)()
				if err := use(tx); err != nil {
					return err
				}
				return tx.checkConsent()
			})
			if c.Event.Change = change.ID; len(change.Undoes) > 0 {
				g.followUndo(c)
			}
			return err
		})
	})
	return change, err
}

// locked runs work that changes the root.
func (g *Guard) locked(c *call.Call, work func() error) error {
	if g.policy.Rules().ReadOnly {
		return &domain.Error{Code: domain.Forbidden, Message: "the sandbox is read-only", Rule: domain.ReadOnlyRule, Remedy: domain.ChangeRule}
	}
	if err := g.checkMayWrite(c.Ctx); err != nil {
		return err
	}
	unlock, err := g.store.Lock(c)
	if err != nil {
		return err
	}
	defer unlock()
	g.judge.Referents.Expire()
	return work()
}

// Recover finishes what a killed process left undone. It returns at once if there is nothing to
// finish, or if the lock is taken: every change does the same before it begins.
func (g *Guard) Recover(ctx context.Context) error {
	if !g.runner.Tracker().HasUnfinished() {
		return nil
	}
	unlock, err := g.ports.Journal.TryLock()
	if unlock == nil {
		return err
	}
	defer unlock()
	return g.do(ctx, domain.FileDoor, "recover", func(c *call.Call) error {
		if err := g.store.Recover(c); err != nil {
			return err
		}
		return g.runner.Tracker().Recover(c)
	})
}
