package brokered

import (
	"errors"
	"maps"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/runs"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/txn"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// finishOrphans ends the runs whose processes could not, each by its own server's rules. It needs the lock.
// One that still cannot be recorded waits for the next time, and keeps nobody from working.
func (t *Tracker) finishOrphans(c *call.Call) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stuck = nil; t.parts.Judge.Policy.Rules().ReadOnly || !t.parts.Traces.HasLogs() {
		return
	}
	orphans, err := t.parts.Traces.Orphans()
	for _, orphan := range t.committerFirst(orphans) {
		if failure := t.finish(c, orphan); failure != nil {
			orphan.Log.Release()
			err = failure
		}
	}
	if err != nil {
		c.Warnf("what an earlier command changed is not in history yet: %s", domain.Explain(err).Message)
	}
}

// newestChange returns the zero Change if history has none, or cannot say. A run may then be listed twice, which loses nothing.
func (t *Tracker) newestChange() domain.Change {
	if newest, _ := t.parts.Changes.Changes(0, 1); len(newest) == 1 {
		return newest[0]
	}
	return domain.Change{}
}

// committerFirst starts with the runs that may have been killed between a commit and the note of it, while that change is still the newest.
func (t *Tracker) committerFirst(orphans []port.Orphan) (ordered []port.Orphan) {
	if len(orphans) < 2 {
		return orphans
	}
	command := t.newestChange().Detail
	var others []port.Orphan
	for _, orphan := range orphans {
		if orphan.Command == command {
			ordered = append(ordered, orphan)
		} else {
			others = append(others, orphan)
		}
	}
	return append(ordered, others...)
}

func (t *Tracker) finish(c *call.Call, orphan port.Orphan) (err error) {
	j := t.parts.Judge
	if j.Policy, err = domain.NewPolicy(orphan.Rules); err != nil {
		return err
	}
	r := t.newRecording(c, runs.Run{}, orphan.TracedRun, orphan.Log, j)
	defer func() {
		if err != nil {
			t.stuck = append(t.stuck, r.ledger)
		}
	}()
	r.diedAt = orphan.LastBeat
	r.replay(orphan.Notes)
	if err := errors.Join(r.dropReverted(), r.shelf.Refresh()); err != nil {
		return err
	}
	for _, record := range r.shelf.All() {
		if record.Run == r.log.ID() {
			r.named[record.Path] = false
			r.follow(record)
		}
	}
	if _, err := r.conclude(r.call); err != nil {
		return err
	}
	if id := r.report.Change.ID; id != 0 {
		c.Warnf("what a command changed before its server ended is recorded as change %d", id)
	}
	if len(r.report.Notices) > 0 {
		c.Warn(domain.Warning{Message: "a command whose server had ended was reviewed", Notices: r.report.Notices})
	}
	return r.log.Remove()
}

func (r *recording) replay(notes [][]port.Trace) {
	if last := len(notes) - 1; last >= 0 && len(notes[last]) > 0 && !r.wasTaken(notes[last][0]) {
		notes = notes[:last]
	}
	latest := map[int64]port.Trace{}
	for _, note := range notes {
		for _, trace := range note {
			if trace.Recorded {
				r.lostBytes += latest[trace.ID].Before.Size // the log does not say whether history could keep it
			}
			latest[trace.ID] = trace
		}
	}
	for _, id := range slices.Sorted(maps.Keys(latest)) {
		n := &node{}
		r.ledger.lastID = id
		r.ledger.apply(edit{n, latest[id]})
	}
	// A step is noted before it is taken, so the note of a new directory or link lacks what the disk gave it.
	for _, n := range r.ledger.all() {
		if n.exists() && !n.existed() && !n.Written {
			r.observe(n)
		}
	}
}

// wasTaken checks the first trace of a note against the disk.
func (r *recording) wasTaken(trace port.Trace) bool {
	entry, err := r.files.Stat(trace.To)
	isSame := trace.Stamp.Inode == 0 || entry.Stamp.Inode == trace.Stamp.Inode
	switch {
	case err != nil || trace.Recorded || trace.To.IsRoot() && trace.After.Kind == domain.Missing:
		return true
	case trace.After.Kind == domain.Missing:
		return entry.Kind == domain.Missing || !isSame || r.isAfterDeath(entry)
	case trace.Written && trace.From == trace.To && trace.Before.Kind != domain.Missing:
		return true // sealing will find out whether it was written
	}
	isNew := trace.Before.Kind == domain.Missing
	return entry.Kind == trace.After.Kind && isSame && (isNew || trace.Written || entry.Kind == domain.Link || entry.Mode == trace.After.Mode)
}

// withoutCommitted leaves out the steps that an orphan's process had put in history just before it was killed. They may be a part of the run's.
func (r *recording) withoutCommitted(steps []domain.Step) []domain.Step {
	if r.diedAt.IsZero() {
		return steps
	}
	newest := r.tracker.newestChange()
	if newest.Detail != r.traced.Command {
		return steps
	}
	withoutAfter := func(step domain.Step) domain.Step { // which recovery may have read differently
		return domain.Step{Action: step.Action, From: step.From, Path: step.Path, Before: step.Before}
	}
	committed := map[domain.Step]bool{}
	for _, step := range newest.Steps {
		committed[withoutAfter(step)] = true
	}
	rest := slices.DeleteFunc(slices.Clone(steps), func(step domain.Step) bool { return committed[withoutAfter(step)] })
	if len(rest)+len(newest.Steps) != len(steps) {
		return steps
	}
	return rest
}

// dropReverted forgets what an orphan's process had taken back, if it was killed before it could note that.
func (r *recording) dropReverted() error {
	newest := r.tracker.newestChange()
	if !newest.Revert || newest.Detail != r.traced.Command || !newest.Time.After(r.diedAt) {
		return nil
	}
	reverted := disk.PathSet{}
	for _, path := range txn.Paths(newest.Steps...) {
		reverted[path] = true
	}
	nodes := slices.DeleteFunc(r.ledger.all(), func(n *node) bool {
		if n.Kept && !reverted[n.From] {
			return true // the revert may have left it to the person, and its old content is still to be saved
		}
		return (!n.existed() || !reverted.Covers(n.From)) && (!n.exists() || !reverted.Covers(n.To))
	})
	for _, n := range nodes {
		r.ledger.apply(n.edit(func(t *port.Trace) { t.Recorded = true }))
	}
	return r.noteRecorded(nodes)
}
