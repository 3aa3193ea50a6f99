package compare

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/masks"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/runs"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// recording is one run between its checkpoint and its last comparison.
type recording struct {
	tracker *Tracker
	run     runs.Run
	call    *call.Call // that began it
	id      string     // in the run log, which lets the next process finish the work if this one is killed
	plan    masks.Plan
	unlock  func() // of a command
	ended   atomic.Bool

	// How things were at the start, to tell the run's growth from what was there.
	used       int64
	oversize   map[uint64]int64 // size by inode, which survives a move
	restricted int
}

// Begin implements runs.Tracker.
func (t *Tracker) Begin(c *call.Call, run runs.Run) (runs.Recording, error) {
	unlock, err := t.store.Lock(c)
	if err != nil {
		return nil, err
	}
	r := &recording{tracker: t, run: run, call: c, oversize: map[uint64]int64{}}
	defer func() {
		if r.unlock == nil {
			unlock()
		}
	}()
	if _, err := t.catchUp(c); err != nil {
		return nil, err
	}
	if err := t.takeCheckpoint(c, run.Tier); err != nil {
		return nil, err
	}
	if r.id, err = t.runLog.AddRun(port.Run{Command: run.Command, Job: run.Job}); err != nil {
		return nil, err
	}
	if err := r.start(); err != nil {
		return nil, errors.Join(err, t.runLog.RemoveRun(r.id))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if run.Job {
		t.jobs[r.id] = r
	} else {
		r.unlock = unlock
	}
	return r, nil
}

func (r *recording) start() (err error) {
	t := r.tracker
	oversize, rebuildable := t.inventory.current(t.judge.Policy, t.index)
	// What a job changes in a file that was there is not reverted, so git's settings stay frozen for it.
	access := masks.Access{Writes: true, GitSettings: func(path domain.RelativePath) bool { return !r.run.Job && !t.checkpoint.unsaved[path] }}
	if !t.judge.Policy.Rules().AllowDelete {
		access.Undeletable = slices.AppendSeq(rebuildable, maps.Keys(t.checkpoint.unsaved))
	}
	if r.plan, err = t.masks.Plan(t.masks.Current(), r.run.Tier, access); err != nil {
		return err
	}
	r.used, r.restricted = t.index.Usage().Bytes, t.masks.Additions()
	for _, file := range oversize {
		r.oversize[file.Stamp.Inode] = file.Size
	}
	terms := runs.Terms{Plan: r.plan}
	if beats, ok := t.runLog.(port.Heartbeats); ok {
		terms.Heartbeat = beats.Heartbeat(r.id)
	}
	return r.run.Start(terms)
}

// Check fails once the run has outgrown the quota or the limit on a file's size.
func (r *recording) Check(c *call.Call) error {
	t := r.tracker
	if err := t.index.Refresh(c.Ctx); err != nil {
		return err
	}
	if err := r.checkQuota(); err != nil {
		return err
	}
	oversize, _ := t.inventory.current(t.judge.Policy, t.index)
	for _, file := range oversize {
		if file.Size > r.oversize[file.Stamp.Inode] && !r.isOutOfReach(file.Path) {
			return t.judge.Policy.CheckSize(file.Path, file.Size)
		}
	}
	// A job's new restricted path cannot wait for someone to ask: the host might run it.
	if now := t.masks.Additions(); r.run.Job && now != r.restricted && r.flush() {
		r.restricted = now
	}
	return nil
}

func (r *recording) checkQuota() error {
	return r.tracker.judge.Policy.Rules().Quota.Check(r.used, r.tracker.index.Usage().Bytes-r.used)
}

// isOutOfReach reports whether a file is in a restricted directory or outside the writable ones, where only the owner writes.
func (r *recording) isOutOfReach(path domain.RelativePath) bool {
	t := r.tracker
	verdict := t.judge.Verdict(domain.Changing, path, domain.File)
	return !verdict.Permits() && (verdict.Rule == domain.WriteDirsRule || t.masks.Restricts(t.index.Lookup(path.Parent())))
}

// Flush implements runs.Recording.
func (r *recording) Flush() {
	if !r.ended.Load() {
		r.flush()
	}
}

// flush reports false if the lock was taken.
func (r *recording) flush() bool {
	unlock, _ := r.tracker.store.Locker.TryLock()
	if unlock == nil {
		return false
	}
	defer unlock()
	tell := func(notice domain.Notice) { r.run.Report(runs.Report{Notices: []domain.Notice{notice}}) }
	c := r.call.Spawn(context.Background(), "job", func(warning domain.Warning) { tell(domain.Notice{Kind: domain.JobWarned, Warning: warning}) })
	err := r.tracker.store.Recover(c)
	if err == nil {
		_, err = r.tracker.catchUp(c)
	}
	if err != nil {
		tell(domain.Notice{Kind: domain.NotRecordedYet, Err: err})
	}
	return true
}

// End implements runs.Recording. After an error the run stays in the run log, so whoever takes the lock next tries again.
func (r *recording) End(c *call.Call, _ int, stopped error) error {
	r.ended.Store(true)
	if r.run.Job {
		return r.endJob(c)
	}
	defer r.unlock()
	if err := r.reviewCommand(c, stopped); err != nil {
		return domain.Rephrase(err, "the command ran, but then: %s", domain.Explain(err).Message)
	}
	return r.tracker.runLog.RemoveRun(r.id)
}

func (r *recording) endJob(c *call.Call) error {
	t := r.tracker
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.jobs, r.id)
	}()
	unlock, err := t.store.Lock(c)
	if err != nil {
		return err
	}
	defer unlock()
	_, err = t.catchUp(c)
	return err
}

func (r *recording) reviewCommand(c *call.Call, stopped error) (err error) {
	review := &review{tracker: r.tracker, call: c, command: r.run.Command, run: r.id, sizeBefore: r.used}
	var change domain.Change
	if err = review.verifyIndex(); err == nil {
		overQuota := r.checkQuota()
		change, err = review.conclude(overQuota != nil)
		if overQuota != nil && !errors.Is(stopped, domain.QuotaExceeded) {
			review.tell(domain.Notice{Kind: domain.RunFailed, Err: overQuota})
		}
	}
	r.run.Report(runs.Report{Change: change, Notices: review.notices})
	return err
}

// inventory is the few entries whose size or deletion matters while a run lasts. It follows the index,
// so a run costs what changed since the last one.
type inventory struct {
	mu          sync.Mutex
	feed        port.Feed
	oversize    map[domain.RelativePath]domain.Entry
	rebuildable disk.PathSet
}

// current returns the files past the size limit, and the topmost directories that checkpoints leave out.
func (v *inventory) current(policy *domain.Policy, index port.Index) (oversize []domain.Entry, rebuildable []domain.RelativePath) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.feed == nil {
		v.feed = index.Follow()
	}
	reset := func() { v.oversize, v.rebuildable = map[domain.RelativePath]domain.Entry{}, disk.PathSet{} }
	disk.Follow(index, v.feed, reset, func(entry domain.Entry) {
		delete(v.oversize, entry.Path)
		delete(v.rebuildable, entry.Path)
		if policy.CheckSize(entry.Path, entry.Size) != nil {
			v.oversize[entry.Path] = entry
		}
		if entry.Kind == domain.Directory && policy.IsRebuildable(entry.Path, entry.Kind) && !policy.IsRebuildable(entry.Path, domain.File) {
			v.rebuildable[entry.Path] = true
		}
	})
	return slices.Collect(maps.Values(v.oversize)), slices.Collect(maps.Keys(v.rebuildable))
}
