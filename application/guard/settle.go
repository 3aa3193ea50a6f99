package guard

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// settleIfFree records what jobs have changed, and reports false if the lock was taken.
func (g *Guard) settleIfFree(warn func(...string)) bool {
	unlock, _ := g.ports.Journal.TryLock()
	if unlock == nil {
		return false
	}
	defer unlock()
	c := g.begin(context.Background(), domain.CommandDoor, "job")
	if _, err := c.catchUp(); err != nil {
		warn("The job's changes are not recorded yet: " + domain.Explain(err).Message)
	}
	return true
}

// settleRuns records what has changed behind the doors while jobs ran, or since a process died with
// a command running, and drops the runs that have ended. It needs the lock, and reports whether any remain.
func (c *call) settleRuns() (busy bool, err error) {
	if c.policy.Rules().ReadOnly {
		return false, nil // it could neither revert nor record them, so they wait for a process that can
	}
	runs, err := c.ports.Journal.Runs()
	if err != nil || len(runs) == 0 {
		return false, err
	}
	jobs := c.jobs.all()
	var commands, ended []string
	for _, run := range runs {
		commands = append(commands, run.Command)
		// A command holds the lock while it runs, so one that is listed now has ended.
		if job := jobs[run.ID]; run.Orphan || !run.Job || run.Own && (job == nil || job.hasExited()) {
			ended = append(ended, run.ID)
		}
	}
	foreign := slices.ContainsFunc(runs, func(run port.Run) bool { return !run.Own })
	review := &review{call: c, level: asJob, command: strings.Join(commands, " & "), foreign: foreign}
	if err := c.reviewJobs(review, jobs, len(ended) > 0); err != nil {
		return false, err
	}
	for _, id := range ended {
		if err := c.ports.Journal.RemoveRun(id); err != nil {
			return false, err
		}
	}
	return len(ended) < len(runs), nil
}

func (c *call) reviewJobs(review *review, jobs map[string]*Job, last bool) error {
	refresh := c.ports.Index.Refresh
	if last {
		refresh = c.ports.Index.Verify
	}
	if err := errors.Join(refresh(c.ctx), c.loadCheckpoint()); err != nil {
		return err
	}
	if !c.checkpoint.isComplete() {
		// History was lost, and with it all knowledge of what was there before.
		return c.takeCheckpoint(port.Tier{Masks: !c.checkpoint.unmasked})
	}
	for _, job := range jobs {
		review.jobViews = append(review.jobViews, &job.run.exposure)
	}
	change, err := review.conclude(false)
	if len(review.breaches) > 0 {
		review.note("These break a rule, and were not reverted since they may be your own edits: %s.", listBreaches(review.breaches))
	}
	for _, job := range jobs {
		if job.tell(review.notes...); len(review.breaches) > 0 {
			job.tell("The job was stopped for that.")
			job.Stop()
		}
		if change.ID != 0 {
			job.credit(change.ID)
		}
	}
	if len(jobs) == 0 && change.ID != 0 {
		c.warn("what changed while another process ran a command or job is recorded as change %d", change.ID)
	}
	if len(jobs) == 0 && len(review.notes) > 0 {
		c.warn("after another process's command or job: %s", strings.Join(review.notes, " "))
	}
	return err
}
