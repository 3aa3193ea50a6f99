package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/hints"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/judge"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/masks"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	checkInterval    = 50 * time.Millisecond // the least time between two checks of a running process
	progressInterval = 2 * time.Second
)

// Runner runs processes in one root.
type Runner struct {
	Judge    judge.Judge
	Masks    *masks.Planner
	Isolator port.Isolator
	Anchor   port.Anchor
	Reserve  port.Reserve

	Tracking domain.Tracking
	Compare  Tracker
	Broker   Broker // nil if the sandbox lacks the ports that it needs
}

// Tracker returns the one through which all other changes go. It knows of the runs of both.
func (r Runner) Tracker() Tracker {
	if r.Broker != nil {
		return r.Broker
	}
	return r.Compare
}

// TrackingIn returns the way of tracking that is in force in a tier. It fails with Unavailable if that was to be the broker, and there is none.
func (r Runner) TrackingIn(tier port.Tier) (domain.Tracking, error) {
	switch {
	case r.Tracking == domain.TrackCompare:
	case r.Broker != nil && tier.Brokers:
		return domain.TrackBroker, nil
	case r.Tracking == domain.TrackBroker:
		return "", domain.AllowCompare.For(domain.Unavailable.Errorf("there is no write broker here: %s", cmp.Or(tier.NoBroker, "the sandbox was assembled without one")))
	}
	return domain.TrackCompare, nil
}

// Spec is a process that the guard has admitted.
type Spec struct {
	Launch  port.Launch // but for its View
	Line    string      // the command as one text
	Writes  bool
	Timeout time.Duration // zero is none
	Ceiling time.Duration // the longest Timeout that could have been asked for
	Signals <-chan os.Signal
}

// Result is what came of a command.
type Result struct {
	Started  bool
	ExitCode int
	Change   domain.Change
	Notices  []domain.Notice
}

// run is a process under supervision.
type run struct {
	spec      Spec
	judge     judge.Judge
	anchor    port.Anchor
	reserve   port.Reserve
	tier      port.Tier
	plan      masks.Plan
	process   port.Process
	recording Recording

	advisor port.Advisor
	tail    hints.Tail
}

// Run runs a command to its end. If the command was stopped, both results are set.
func (r Runner) Run(c *call.Call, spec Spec) (result Result, err error) {
	started, err := r.start(c, spec, Run{Report: func(report Report) {
		result.Change, result.Notices = report.Change, append(result.Notices, report.Notices...)
	}})
	if err != nil {
		return result, err
	}
	defer func() {
		c.Detach()
		if failure := started.end(c, result.ExitCode, err); failure != nil {
			err = errors.Join(failure, err)
		}
	}()
	result.Started = true
	result.ExitCode, result.Notices, err = started.supervise(c)
	c.Event.ExitCode = new(result.ExitCode)
	if hosts := started.process.RefusedHosts(); len(hosts) > 0 {
		result.Notices = append(result.Notices, domain.Notice{Kind: domain.HostsRefused, Names: hosts})
	}
	result.Notices = append(result.Notices, started.observed()...)
	return result, err
}

func (r Runner) start(c *call.Call, spec Spec, tracked Run) (_ *run, err error) {
	started := &run{spec: spec, judge: r.Judge, anchor: r.Anchor, reserve: r.Reserve, recording: readOnly{}}
	started.advisor, _ = r.Isolator.(port.Advisor)
	spec.Launch.Stdout, spec.Launch.Stderr = started.tail.Watch(spec.Launch.Stdout, spec.Launch.Stderr)
	spec.Launch.Job = tracked.Job
	launch := func(terms Terms) (err error) {
		started.plan = terms.Plan
		spec.Launch.View, spec.Launch.Brokering, spec.Launch.Heartbeat = terms.Plan.View, terms.Brokering, terms.Heartbeat
		started.process, err = r.Isolator.Start(c.Ctx, spec.Launch)
		return err
	}
	var restrictions masks.Restrictions
	var search errgroup.Group // the first run waits for the disk and for the kernel, so it does both at once
	if !spec.Writes {
		search.Go(func() (err error) {
			restrictions, err = r.Masks.ForReading(c.Ctx)
			return err
		})
	}
	started.tier, err = r.Isolator.Tier(c.Ctx)
	if err := cmp.Or(err, search.Wait()); err != nil {
		return nil, err
	}
	tracking, err := r.TrackingIn(started.tier)
	if spec.Writes {
		if err != nil {
			return nil, err
		}
		tracker := r.Compare
		if tracking == domain.TrackBroker {
			tracker = r.Broker
		}
		r.Reserve.Hold(0)
		tracked.Line, tracked.Command, tracked.Tier, tracked.Start = spec.Line, c.Event.Command, started.tier, launch
		started.recording, err = tracker.Begin(c, tracked)
		return started, err
	}
	plan, err := r.Masks.Plan(restrictions, started.tier, masks.Access{})
	var brokering *port.Brokering
	if err == nil && tracking == domain.TrackBroker {
		brokering, err = r.Broker.ForReading()
	}
	if err != nil {
		return nil, err
	}
	return started, launch(Terms{Plan: plan, Brokering: brokering})
}

// supervise waits for the process and passes on signals. It kills the process on cancellation, at the
// timeout, or when a check fails, and then returns why.
func (r *run) supervise(c *call.Call) (exitCode int, notices []domain.Notice, stopped error) {
	exited := make(chan port.Exit, 1)
	go func() { exited <- r.process.Wait() }()
	var deadline <-chan time.Time
	if r.spec.Timeout > 0 {
		deadline = time.After(r.spec.Timeout)
	}
	began, reported := time.Now(), time.Now()
	check := time.NewTimer(checkInterval)
	defer check.Stop()
	for stopped == nil {
		select {
		case exit := <-exited:
			if exit.Limit != "" {
				stopped = domain.Unavailable.Errorf("the command was stopped by %s", exit.Limit)
			}
			return exit.Code, r.explain(exit), stopped
		case signal := <-r.spec.Signals:
			r.process.Signal(signal)
		case <-c.Ctx.Done():
			stopped = context.Cause(c.Ctx)
		case <-deadline:
			stopped = &domain.Error{
				Code: domain.Timeout, Message: "the command was stopped after " + r.spec.Timeout.String(),
				Remedy: domain.RaiseTimeout, Detail: r.spec.Ceiling.String(),
			}
		case now := <-check.C:
			if err := r.check(c); err != nil && c.Ctx.Err() == nil {
				stopped = domain.Rephrase(err, "the command was stopped: %s", domain.Explain(err).Message)
			}
			if now.Sub(reported) >= progressInterval {
				reported = now
				c.Progress(fmt.Sprintf("running for %s", now.Sub(began).Round(time.Second)))
			}
			// Where a check means a scan, checking takes at most a tenth of the time.
			check.Reset(max(checkInterval, 9*time.Since(now)))
		}
	}
	r.process.Kill()
	return (<-exited).Code, nil, stopped
}

func (r *run) end(c *call.Call, exitCode int, stopped error) error {
	if r.spec.Writes {
		r.reserve.Yield()
	}
	return r.recording.End(c, exitCode, stopped)
}

func (r *run) check(c *call.Call) error {
	if err := r.anchor.CheckRoot(); err != nil {
		return err
	}
	return r.recording.Check(c)
}

// explain says what the sandbox kept from a process that failed, as far as its complaints tell.
func (r *run) explain(exit port.Exit) []domain.Notice {
	if exit.Code == 0 {
		return nil
	}
	return hints.Failure{
		Output: r.tail.String(), Dir: r.spec.Launch.Dir, Writes: r.spec.Writes,
		Judge: r.judge, Plan: r.plan, Masks: r.tier.Masks, Advisor: r.advisor,
	}.Explain()
}

// observed returns what the isolator has noticed of the process since the last call.
func (r *run) observed() []domain.Notice {
	if observer, ok := r.process.(port.Observer); ok {
		return observer.Notices()
	}
	return nil
}
