package guard

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/masks"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/runs"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
)

// maxScript is below the 128 KB that some kernels allow one argument.
const maxScript = 120 << 10

// Command is a process to run in the root.
type Command struct {
	Script  string   // a shell command line, or else
	Argv    []string // a program and its arguments
	Dir     domain.RelativePath
	Timeout time.Duration // zero is the default; a job has none

	// If Stdout and Stderr are the same writer, it gets both in order. A nil Stdin is empty.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Signals        <-chan os.Signal // passed on to the process

	// Notify, if set, gets the notices of a job that are of use only while it runs, such as the port on which it listens.
	Notify func([]domain.Notice)
}

func (c Command) String() string {
	if len(c.Argv) > 0 {
		return command.Quote(c.Argv)
	}
	return c.Script
}

// Outcome is what came of a command.
type Outcome struct {
	Route    command.Route // empty if the command never started
	ExitCode int
	Change   domain.Change
	// Deprecated: Use Notices, and word them as the interface needs.
	Notes   []string
	Notices []domain.Notice // on reverts, masks, refused hosts, and what history leaves out
}

// CheckCommands reports, without starting anything, why commands are off.
func (g *Guard) CheckCommands() error {
	switch {
	case !g.policy.Rules().AllowCommands:
		return g.legacyError(domain.AllowCommands.For(domain.Forbidden.Errorf("commands are off")))
	case g.ports.Isolator == nil:
		return errNoIsolator
	case !g.ports.Isolator.Supported():
		_, why := g.ports.Isolator.Tier(context.Background())
		return cmp.Or(why, domain.Unavailable.Errorf("commands need kernel isolation, which this system does not give; there is no unconfined mode"))
	}
	return nil
}

var errNoIsolator = domain.Unavailable.Errorf("this sandbox was assembled without an isolator, so it runs no commands")

// Route decides a command's route without running it.
func (g *Guard) Route(cmd Command) command.Decision {
	if len(cmd.Argv) > 0 {
		return g.routeWritingGit(g.router.Argv(cmd.Argv, cmd.Dir), cmd)
	}
	return g.routeWritingGit(g.router.Script(cmd.Script, cmd.Dir), cmd)
}

// Vet is Route for a command that another process will run. It fails where Run would refuse the command itself, and is audited.
func (g *Guard) Vet(ctx context.Context, cmd Command) (decision command.Decision, err error) {
	err = g.do(ctx, domain.CommandDoor, "hook", func(c *call.Call) error {
		decision, err = g.vet(c, &cmd)
		return err
	})
	return decision, err
}

// Tier finds the isolation tier. With it comes an error if commands would be refused in this root as it is now.
func (g *Guard) Tier(ctx context.Context) (port.Tier, error) {
	if g.ports.Isolator == nil {
		return port.Tier{}, errNoIsolator
	}
	tier, err := g.ports.Isolator.Tier(ctx)
	var tracking domain.Tracking
	if err == nil {
		tracking, err = g.runner.TrackingIn(tier)
	}
	if err == nil {
		err = g.ports.Index.Refresh(ctx)
	}
	if err == nil {
		access := masks.Access{Writes: !g.policy.Rules().ReadOnly && tracking == domain.TrackCompare, GitSettings: domain.IsGitConfig}
		_, err = g.runner.Masks.Plan(g.runner.Masks.Current(), tier, access)
	}
	return tier, g.legacyError(err)
}

// Tracking returns how the writes of commands become known in a tier, or nothing if the settings ask for what it lacks.
func (g *Guard) Tracking(tier port.Tier) domain.Tracking {
	tracking, _ := g.runner.TrackingIn(tier)
	return tracking
}

// Run runs a command to its end. On the sandbox route, what it changed becomes one change.
// If the command was stopped, by Timeout or a limit, both results are set.
func (g *Guard) Run(ctx context.Context, cmd Command) (outcome Outcome, err error) {
	err = g.do(ctx, domain.CommandDoor, g.operationOf(ctx, "Guard.Run"), func(c *call.Call) error {
		spec, route, err := g.admit(c, cmd)
		if err != nil {
			return err
		}
		spec.Timeout, spec.Ceiling = g.timeout(c, cmd.Timeout), g.limits.MaxTimeout
		result, route, err := g.runOnEitherRoute(c, spec, route)
		c.Event.Change = result.Change.ID
		if result.Started {
			outcome = Outcome{Route: route, ExitCode: result.ExitCode, Change: result.Change, Notes: legacyNotes(result.Notices), Notices: result.Notices}
		}
		return err
	})
	return outcome, err
}

func (g *Guard) timeout(c *call.Call, asked time.Duration) time.Duration {
	if most := g.limits.MaxTimeout; most > 0 && asked > most {
		c.Warn(domain.Warning{Message: "the timeout was cut to " + most.String(), Remedy: domain.RaiseMaxTimeout})
		return most
	}
	return cmp.Or(asked, g.limits.Timeout)
}

// admit checks all the rules that bind a command before it starts.
func (g *Guard) admit(c *call.Call, cmd Command) (spec runs.Spec, route command.Route, err error) {
	decision, err := g.vet(c, &cmd)
	if err != nil {
		return spec, route, err
	}
	spec = runs.Spec{
		Launch: port.Launch{Script: cmd.Script, Argv: cmd.Argv, Dir: cmd.Dir, Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr},
		Line:   cmd.String(), Writes: decision.Route == command.Sandbox && !g.policy.Rules().ReadOnly, Signals: cmd.Signals,
	}
	if spec.Writes {
		if err := g.checkMayWrite(c.Ctx); err != nil {
			return spec, route, err
		}
	}
	if err := g.admitRun(); err != nil {
		return spec, route, err
	}
	if isAsking(c.Ctx) {
		spec.Launch.Granted = g.grants.forRun(cmd.String())
	}
	return spec, decision.Route, nil
}

// vet checks the command itself, resolves its directory, and finds its route.
func (g *Guard) vet(c *call.Call, cmd *Command) (decision command.Decision, err error) {
	line := cmd.String()
	c.Event.Command = line[:min(len(line), maxAuditedText)]
	if err := cmp.Or(g.CheckCommands(), c.Ctx.Err(), checkCommandLine(*cmd, line)); err != nil {
		return decision, err
	}
	if !cmd.Dir.IsRoot() {
		dir, err := g.newView(c).Stat(cmd.Dir)
		if err != nil {
			return decision, err
		}
		if dir.Kind != domain.Directory {
			return decision, domain.InvalidArgument.Errorf("the working directory %q is not a directory", cmd.Dir)
		}
		cmd.Dir = dir.Path
	}
	decision = g.Route(*cmd)
	c.Event.Route, c.Event.Reason = string(decision.Route), decision.Reason
	if decision.Route == command.Refused {
		err = domain.AllowFallback.For(domain.Forbidden.Errorf("the command is refused: %s", decision.Reason))
	}
	return decision, err
}

func checkCommandLine(cmd Command, line string) error {
	switch {
	case strings.TrimSpace(line) == "":
		return domain.InvalidArgument.Errorf("the command is empty")
	case cmd.Script != "" && len(cmd.Argv) > 0:
		return domain.InvalidArgument.Errorf("give a script or a program with arguments, not both")
	case strings.ContainsRune(cmd.Script+strings.Join(cmd.Argv, ""), 0):
		return domain.InvalidArgument.Errorf("the command holds a NUL character")
	case len(cmd.Script) > maxScript:
		return domain.InvalidArgument.Errorf("the command is %d bytes long and the limit is %d; write it to a file and run that", len(cmd.Script), maxScript)
	case cmd.Timeout < 0:
		return domain.InvalidArgument.Errorf("the timeout may not be negative")
	}
	return nil
}

// Job is a command that runs in the background, holding no lock. It is safe for concurrent use.
type Job struct {
	job   *runs.Job
	route command.Route
}

// JobNews is what has happened to a job, besides its output, since it was last asked.
type JobNews struct {
	Changes []domain.ChangeID
	// Deprecated: Use Notices, and word them as the interface needs.
	Notes   []string
	Notices []domain.Notice
}

// StartJob starts a job, which outlives ctx. What it changes is recorded before the next change
// begins, on News, and when it ends.
func (g *Guard) StartJob(ctx context.Context, cmd Command) (job *Job, err error) {
	err = g.do(ctx, domain.CommandDoor, "start_job", func(c *call.Call) error {
		spec, route, err := g.admit(c, cmd)
		if err != nil {
			return err
		}
		started, err := g.runner.Start(c, spec)
		if err == nil {
			g.calls.addJob(started)
			job = &Job{started, route}
			if cmd.Notify != nil {
				go job.notify(cmd.Notify)
			}
		}
		return err
	})
	return job, err
}

func (j *Job) notify(tell func([]domain.Notice)) {
	for {
		select {
		case <-j.job.Exited:
			return
		case <-time.After(time.Second):
			if notices := j.job.Observed(); len(notices) > 0 {
				tell(notices)
			}
		}
	}
}

// Done is closed once the job has ended and its last changes are recorded.
func (j *Job) Done() <-chan struct{} { return j.job.Done }

// Exited is closed once the job's processes have ended, which may be before Done if a command holds the lock.
func (j *Job) Exited() <-chan struct{} { return j.job.Exited }

// ExitCode is valid once the job has Exited.
func (j *Job) ExitCode() int { return j.job.ExitCode }

// Route returns the route that the job took.
func (j *Job) Route() command.Route { return j.route }

// Stop kills the job and all its descendants, without waiting.
func (j *Job) Stop() { j.job.Stop() }

// News records what the job has changed, unless the lock is taken, and returns what is new.
func (j *Job) News() JobNews {
	changes, notices := j.job.News()
	return JobNews{Changes: changes, Notes: legacyNotes(notices), Notices: notices}
}
