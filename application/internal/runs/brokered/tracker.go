// Package brokered learns what a run writes by being asked first. The process has no right to write in the root;
// the broker puts each of its calls to this package, which judges it, keeps what it would destroy, and notes it.
// So every step has an author, and a run holds the root's lock only for moments.
package brokered

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/held"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/judge"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/masks"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/runs"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/txn"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
)

// Parts is what a Tracker works with.
type Parts struct {
	Judge   judge.Judge
	Masks   *masks.Planner
	Shelf   *held.Shelf
	Store   txn.Store
	Index   port.Index
	Changes port.ChangeReader
	Traces  port.TraceStore
	Reserve port.Reserve
	Watch   port.WriteWatch // without one, a file counts as the run's until the run ends

	// Others tracks the runs that have no broker, which other processes on the root may have.
	Others runs.Tracker
}

// Tracker is the runs.Tracker of the broker.
type Tracker struct {
	parts    Parts
	lease    lease
	firstRun sync.Once

	// mu guards every recording. Whoever also needs the root's lock takes that first.
	mu    sync.Mutex
	live  []*recording
	stuck []*ledger // of runs that have ended, and could not be recorded when that was last tried
	usage usage
}

// New returns a Tracker. It does no I/O.
func New(parts Parts) *Tracker { return &Tracker{parts: parts} }

// Begin implements runs.Tracker.
func (t *Tracker) Begin(c *call.Call, run runs.Run) (runs.Recording, error) {
	p := t.parts
	if err := t.catchUpFirst(c); err != nil {
		return nil, err
	}
	p.Judge.Referents.Expire()
	plan, used, err := t.plan(c, run.Tier)
	if err = cmp.Or(err, p.Shelf.Refresh()); err != nil {
		return nil, err
	}
	traced := port.TracedRun{Command: run.Command, Operation: c.Event.Operation, Rules: p.Judge.Policy.Rules()}
	if run.Job {
		traced.Operation = "job"
	}
	log, err := p.Traces.Begin(traced)
	if err != nil {
		return nil, err
	}
	r := t.newRecording(c, run, traced, log, p.Judge)
	r.sizeBefore = used
	r.quota.measured(used, 0)
	showsHeld := !p.Shelf.IsEmpty() || command.MayReadBack(run.Line, t.wouldBeHeld)
	t.join(r)
	brokering := &port.Brokering{Mediator: r, Held: p.Shelf, ShowsHeld: showsHeld}
	if err := run.Start(runs.Terms{Plan: plan, Brokering: brokering, Heartbeat: log.Heartbeat()}); err != nil {
		t.abandon(r)
		return nil, errors.Join(err, log.Remove())
	}
	go r.sealInBackground()
	return r, nil
}

func (t *Tracker) wouldBeHeld(path domain.RelativePath) bool {
	policy := t.parts.Judge.Policy
	return policy.JudgeCall(domain.Act{Path: path, Kind: domain.Directory}, domain.Entry{Path: path, Kind: domain.Directory}).Decision == domain.Hold
}

// plan reads only names where there is no quota, since nothing else needs the index.
func (t *Tracker) plan(c *call.Call, tier port.Tier) (plan masks.Plan, used int64, err error) {
	p := t.parts
	// The first run lists the root twice, for masks and for repositories, so it does both at once.
	var search sync.WaitGroup
	t.firstRun.Do(func() { search.Go(p.Judge.Referents.Prepare) })
	defer search.Wait()
	var restrictions masks.Restrictions
	if p.Judge.Policy.Rules().Quota.IsOff() {
		restrictions, err = p.Masks.ForReading(c.Ctx)
	} else if err = t.measure(c.Ctx); err == nil {
		restrictions, used = p.Masks.Current(), p.Index.Usage().Bytes
	}
	if err == nil {
		plan, err = p.Masks.Plan(restrictions, tier, masks.Access{Brokered: true})
	}
	return plan, used, err
}

func (t *Tracker) join(r *recording) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.live = append(t.live, r)
}

// leave keeps others from recording a run. It needs the mutex.
func (t *Tracker) leave(r *recording) {
	t.live = slices.DeleteFunc(t.live, func(other *recording) bool { return other == r })
}

func (t *Tracker) abandon(r *recording) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.leave(r)
	t.usage.suspect(maps.Keys(r.ledger.writtenDirs))
	r.ledger.close()
}

// ForReading returns what shows held changes to a run that writes nothing, or nil if there are none.
func (t *Tracker) ForReading() (brokering *port.Brokering, err error) {
	if err = t.parts.Shelf.Refresh(); err == nil && !t.parts.Shelf.IsEmpty() {
		brokering = &port.Brokering{Mediator: refuser{}, Held: t.parts.Shelf, ShowsHeld: true}
	}
	return brokering, err
}

type refuser struct{}

func (refuser) Executing([]string) bool { return false }

func (refuser) Mediate(call port.FileCall, _ func(port.Places) error) error {
	return domain.ReadOnlyRule.Refuse(call.Path)
}

// Change implements runs.Tracker.
func (t *Tracker) Change(c *call.Call, use func(*txn.Txn) error) (domain.Change, error) {
	t.catchUp(c)
	var paused []pausedFile
	change, err := t.parts.Others.Change(c, func(tx *txn.Txn) error {
		tx.Approaching = func(path domain.RelativePath) { paused = append(paused, t.makeWay(path)...) }
		if err := use(tx); err != nil {
			return err
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		return t.checkInOrder(nil, txn.Paths(tx.Change.Steps...)...)
	})
	t.resume(paused, change.Steps)
	t.suspectAppends(change.Steps)
	return change, err
}

// checkInOrder refuses to build on what another run has changed while history cannot take that: it would list the two the wrong way round.
func (t *Tracker) checkInOrder(asker *recording, paths ...domain.RelativePath) error {
	behind := slices.Clone(t.stuck)
	for _, r := range t.live {
		if r.isBehind && r != asker {
			behind = append(behind, r.ledger)
		}
	}
	for _, l := range behind {
		if i := slices.IndexFunc(paths, l.touches); i >= 0 {
			return domain.Unavailable.Errorf("an earlier command's change to %q is not in history yet, so it cannot be changed again; "+
				"if the disk that holds the state directory is full, free some space", paths[i])
		}
	}
	return nil
}

// Recover implements runs.Tracker.
func (t *Tracker) Recover(c *call.Call) error {
	t.finishOrphans(c)
	return t.parts.Others.Recover(c)
}

// catchUpFirst takes the lock for catchUp, and waits for it only if runs may have something to record.
func (t *Tracker) catchUpFirst(c *call.Call) error {
	if !t.HasUnfinished() {
		return nil
	}
	t.lease.yield()
	unlock, err := t.parts.Store.Lock(c)
	if err != nil {
		return err
	}
	defer unlock()
	t.catchUp(c)
	return t.parts.Others.Recover(c)
}

// HasUnfinished implements runs.Tracker.
func (t *Tracker) HasUnfinished() bool {
	return t.parts.Traces.HasLogs() || t.parts.Others.HasUnfinished()
}

// catchUp records what killed runs and this process's jobs have done, so that history has it before whatever comes next.
// A command stays one change, so it only takes note of what it has written. It needs the lock.
func (t *Tracker) catchUp(c *call.Call) {
	t.finishOrphans(c)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.live {
		if r.run.Job {
			r.recordFinished()
		} else {
			r.sealNow(r.ledger.closed())
		}
	}
}
