package brokered

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/held"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/judge"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/runs"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// maxNamed bounds the paths that a run remembers for each kind of notice.
const maxNamed = 100

// recording is one run under the broker. The Tracker's mutex guards it.
type recording struct {
	tracker *Tracker
	run     runs.Run
	traced  port.TracedRun
	call    *call.Call // outlasts the one that began the run, since what has happened must be recorded
	judge   judge.Judge
	files   port.FileSystem
	shelf   *held.Shelf
	log     port.TraceLog
	ledger  *ledger

	seesHeld   bool                                 // of the program whose call is being answered
	heldUnseen bool                                 // some program has written a held path that it could not see
	isBehind   bool                                 // what it has finished with could not be recorded when that was last tried
	plumbing   map[domain.RelativePath]domain.Stamp // git's files that it may still be writing, and their copies as last vetted
	indexLock  domain.RelativePath                  // the last that it made
	hashed     atomic.Int64                         // bytes of large files
	keptBytes  int64                                // of its copies that history does not have yet
	lostBytes  int64                                // of old content that its recorded changes lack
	diedAt     time.Time                            // of an orphan
	quota      estimate
	sizeBefore int64 // of the root, where there is a quota
	oversize   error

	sealer  sealer
	refused []domain.Breach
	pending []domain.Breach // as last told
	setID   []domain.RelativePath
	named   disk.PathSet // the paths that it has held, and whether a notice has named them
	report  runs.Report  // of a command, which is told of at its end
}

func (t *Tracker) newRecording(c *call.Call, run runs.Run, traced port.TracedRun, log port.TraceLog, j judge.Judge) *recording {
	r := &recording{
		tracker: t, run: run, traced: traced, judge: j, files: t.parts.Store.Files, shelf: t.parts.Shelf, log: log, ledger: newLedger(),
		plumbing: map[domain.RelativePath]domain.Stamp{}, named: disk.PathSet{}, sealer: newSealer(),
	}
	warn := c.Warn
	if run.Job {
		warn = func(warning domain.Warning) {
			run.Report(runs.Report{Notices: []domain.Notice{{Kind: domain.JobWarned, Warning: warning}}})
		}
	}
	r.call = c.Spawn(context.Background(), traced.Operation, warn)
	return r
}

func (r *recording) tell(notices ...domain.Notice) {
	if r.run.Job {
		r.run.Report(runs.Report{Notices: notices})
		return
	}
	for _, notice := range notices {
		isSame := func(told domain.Notice) bool {
			return notice.Err != nil && told.Kind == notice.Kind && told.Err.Error() == notice.Err.Error()
		}
		if len(r.report.Notices) < maxNamed && !slices.ContainsFunc(r.report.Notices, isSame) {
			r.report.Notices = append(r.report.Notices, notice)
		}
	}
}

func (r *recording) tellChange(change domain.Change) {
	switch {
	case len(change.Steps) == 0:
	case r.run.Job:
		r.run.Report(runs.Report{Change: change})
	default:
		if earlier := r.report.Change.ID; earlier != 0 {
			r.tell(domain.Notice{Kind: domain.RecordedEarlier, Change: earlier})
		}
		r.report.Change = change
	}
}

// tellCalls says what the broker refused or altered since it was last told.
func (r *recording) tellCalls() {
	if len(r.refused) > 0 {
		r.tell(domain.Notice{Kind: domain.WritesRefused, Breaches: runs.Topmost(r.refused)})
	}
	if len(r.setID) > 0 {
		r.tell(domain.Notice{Kind: domain.SetIDDropped, Paths: r.setID})
	}
	r.refused, r.setID = nil, nil
}

func addNamed[T comparable](list []T, item T) []T {
	if len(list) < maxNamed && !slices.Contains(list, item) {
		return append(list, item)
	}
	return list
}

// Check fails once the run has outgrown the quota, the limit on a file's size, or the room for held changes.
func (r *recording) Check(c *call.Call) error {
	r.judge.Referents.Expire()
	r.sealer.runOnce()
	if err := r.shelf.Reload(); err != nil {
		return err
	}
	r.tracker.mu.Lock()
	r.log.Beat()
	growth, steps, oversize, holds := r.ledger.growth, len(r.ledger.nodes), r.oversize, len(r.named) > 0
	r.tracker.mu.Unlock()
	if steps > 0 {
		r.tracker.parts.Reserve.Hold(steps)
	}
	switch {
	case oversize != nil:
		return oversize
	case holds:
		if err := r.shelf.CheckRoom(0); err != nil {
			return err
		}
	}
	return r.checkQuota(c, growth)
}

// estimate is what the root holds besides a run's growth. Only the goroutine that supervises the run uses it.
type estimate struct {
	others int64
	taken  time.Time
}

func (e *estimate) measured(used, growth int64) { e.others, e.taken = used-growth, time.Now() }

// checkQuota trusts a recent measure, but measures again before it refuses.
func (r *recording) checkQuota(c *call.Call, growth int64) error {
	const trusted = time.Second
	quota, index := r.judge.Policy.Rules().Quota, r.tracker.parts.Index
	if quota.IsOff() || growth <= 0 || time.Since(r.quota.taken) < trusted && quota.Check(r.quota.others, growth) == nil {
		return nil
	}
	if err := index.Refresh(c.Ctx); err != nil {
		return err
	}
	r.quota.measured(index.Usage().Bytes, growth)
	return quota.Check(r.quota.others, growth)
}

// Flush implements runs.Recording.
func (r *recording) Flush() {
	const patience = 50 * time.Millisecond // the job itself takes the lock for a moment at every call
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	store := r.tracker.parts.Store
	r.tracker.lease.yield()
	unlock, err := store.Locker.Lock(ctx)
	if err != nil {
		return
	}
	defer unlock()
	r.tracker.mu.Lock()
	defer r.tracker.mu.Unlock()
	if slices.Contains(r.tracker.live, r) {
		r.recordFinished()
		r.tellHeld()
		r.tellCalls()
	}
}

// End implements runs.Recording. After an error its log is left as an orphan, so whoever takes the lock next tries again.
func (r *recording) End(c *call.Call, exitCode int, stopped error) error {
	r.tracker.lease.yield()
	r.sealer.stop()
	err := r.end(c, exitCode, stopped)
	r.tracker.abandon(r)
	if !r.run.Job {
		r.run.Report(r.report)
	}
	if err != nil {
		return domain.Rephrase(err, "the command ran, but then: %s", domain.Explain(err).Message)
	}
	return nil
}

func (r *recording) end(c *call.Call, exitCode int, stopped error) error {
	t := r.tracker
	t.mu.Lock()
	isIdle := r.ledger.lastID == 0 && len(r.named) == 0
	r.tellCalls()
	t.mu.Unlock()
	if isIdle {
		return r.log.Remove()
	}
	unlock, err := t.parts.Store.Lock(r.call)
	if err != nil {
		r.log.Release()
		return err
	}
	defer unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.leave(r)
	overQuota, err := r.conclude(c)
	if overQuota != nil && !errors.Is(stopped, domain.QuotaExceeded) {
		r.tell(domain.Notice{Kind: domain.RunFailed, Err: overQuota})
	}
	if exitCode != 0 && r.heldUnseen && len(r.ownRecords()) > 0 {
		r.tell(domain.Notice{Kind: domain.HeldUnseen})
	}
	if err != nil {
		t.stuck = append(t.stuck, r.ledger)
		r.log.Release()
		return err
	}
	return r.log.Remove()
}
