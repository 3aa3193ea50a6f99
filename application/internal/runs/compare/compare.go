// Package compare learns what runs wrote by comparing the root with a checkpoint that was taken before them.
// It needs nothing of the kernel, but cannot tell who made a change, and sees a broken rule only afterwards.
package compare

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/held"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/judge"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/masks"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/runs"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/txn"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// History is what comparing needs of a port.History.
type History interface {
	txn.History
	port.CheckpointReader
}

// RunLog is what comparing needs of a port.Journal.
type RunLog interface {
	port.RunLog
	Unfinished() bool
}

// Tracker is the runs.Tracker that compares. A command holds the root's lock for as long as it runs.
// A job holds none, so what it wrote is recorded before every other change.
type Tracker struct {
	judge   judge.Judge
	masks   *masks.Planner
	store   txn.Store
	index   port.Index
	history History
	runLog  RunLog
	shelf   *held.Shelf // without one, what would be held is set aside

	checkpoint checkpoint
	inventory  inventory

	mu   sync.Mutex
	jobs map[string]*recording // this process's, by their ID in the run log
}

// New returns a Tracker. It does no I/O.
func New(j judge.Judge, planner *masks.Planner, store txn.Store, index port.Index, history History, runLog RunLog, shelf *held.Shelf) *Tracker {
	return &Tracker{judge: j, masks: planner, store: store, index: index, history: history, runLog: runLog, shelf: shelf, jobs: map[string]*recording{}}
}

// Change implements runs.Tracker.
func (t *Tracker) Change(c *call.Call, use func(*txn.Txn) error) (domain.Change, error) {
	besideJobs, err := t.catchUp(c)
	if err != nil {
		return domain.Change{}, err
	}
	return t.transact(c, func(tx *txn.Txn) ([]difference, error) {
		if err := use(tx); err != nil || !besideJobs {
			return nil, err
		}
		return t.compareTouched(c, tx.Change.Steps) // the checkpoint takes in this change, or the jobs would be blamed for it
	})
}

// Recover implements runs.Tracker. It leaves live jobs to their own process, which knows their policy and can stop them.
func (t *Tracker) Recover(c *call.Call) error {
	listed, err := t.runLog.Runs()
	if err == nil && slices.ContainsFunc(listed, func(run port.Run) bool { return run.Orphan || !run.Job }) {
		_, err = t.catchUp(c)
	}
	return err
}

// HasUnfinished implements runs.Tracker.
func (t *Tracker) HasUnfinished() bool { return t.runLog.Unfinished() }

// catchUp records what has changed while jobs ran, or since a process died with a command running,
// and drops the runs that have ended. It needs the lock, and reports whether any runs remain.
func (t *Tracker) catchUp(c *call.Call) (remain bool, err error) {
	if t.judge.Policy.Rules().ReadOnly {
		return false, nil // it could neither revert nor record them, so they wait for a process that can
	}
	listed, err := t.runLog.Runs()
	if err != nil || len(listed) == 0 {
		return false, err
	}
	t.mu.Lock()
	jobs := maps.Clone(t.jobs)
	t.mu.Unlock()
	var commands, ended []string
	for _, run := range listed {
		commands = append(commands, run.Command)
		// A command holds the lock while it runs, so one that is listed now has ended.
		if job := jobs[run.ID]; run.Orphan || !run.Job || run.Own && (job == nil || job.ended.Load()) {
			ended = append(ended, run.ID)
		}
	}
	r := &review{
		tracker: t, call: c, command: strings.Join(commands, " & "), ofJobs: true, jobs: slices.Collect(maps.Values(jobs)),
		foreign: slices.ContainsFunc(listed, func(run port.Run) bool { return !run.Own }),
	}
	if r.interrupted = slices.ContainsFunc(listed, func(run port.Run) bool { return !run.Job }); r.interrupted && len(listed) == 1 {
		if beats, ok := t.runLog.(port.Heartbeats); ok {
			r.endedAt = beats.LastBeat(listed[0].ID)
		}
	}
	if err := t.reviewJobs(r, len(ended) > 0); err != nil {
		return false, err
	}
	for _, id := range ended {
		if err := t.runLog.RemoveRun(id); err != nil {
			return false, err
		}
	}
	return len(ended) < len(listed), nil
}

func (t *Tracker) reviewJobs(r *review, someEnded bool) error {
	refresh := t.index.Refresh
	if someEnded {
		refresh = t.index.Verify
	}
	if err := errors.Join(refresh(r.call.Ctx), t.loadCheckpoint()); err != nil {
		return err
	}
	if !t.checkpoint.isComplete() {
		// History was lost, and with it all knowledge of what was there before.
		return t.takeCheckpoint(r.call, port.Tier{Masks: !t.checkpoint.unmasked})
	}
	change, err := r.conclude(false)
	if len(r.left) > 0 {
		r.tell(domain.Notice{Kind: domain.BreachesLeft, Breaches: runs.Topmost(r.left)})
	}
	for _, job := range r.jobs {
		job.run.Report(runs.Report{Change: change, Notices: r.notices, Stop: len(r.left) > 0})
	}
	if len(r.jobs) == 0 && change.ID != 0 {
		r.call.Warnf("what changed while another process ran a command or job is recorded as change %d", change.ID)
	}
	if len(r.jobs) == 0 && len(r.notices) > 0 {
		r.call.Warn(domain.Warning{Message: "another process's command or job was reviewed", Notices: r.notices})
	}
	return err
}
