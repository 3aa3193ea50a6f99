package sandbox

import (
	"context"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

// Command is something to run under the kernel's confinement. Give either Script or Argv.
type Command struct {
	Script  string   // a shell command line
	Argv    []string // a program and its arguments, which no shell reads
	Dir     string   // in the root; empty is the root
	Stdin   string
	Timeout time.Duration // 0 is the Config's Timeout; a job has none
}

// Result is how a command ended.
type Result struct {
	ExitCode int
	Output   string          // stdout and stderr in order; past MaxOutput, their head and tail
	Omitted  int64           // bytes left out of Output
	Route    string          // "fast" or "sandbox"
	Change   Change          // what it did to the root
	Notes    []string        // on what was reverted, masked or refused
	Notices  []domain.Notice // the same, as data

	// If bytes were left out, ReadOutput has them under this id, from this offset on.
	OutputID  int
	OmittedAt int64
}

// Run runs a command to its end. A non-zero exit code is no error. With [ErrTimeout], or when a limit
// stops the command, the Result holds what there was. Where there is no confinement, as on Windows, or on
// macOS without sandbox-runtime, it fails with [ErrUnavailable].
func (s *Sandbox) Run(ctx context.Context, command Command) (Result, error) {
	return at(ctx, s, "run_command", command.Dir, func(ctx context.Context, dir domain.RelativePath) (Result, error) {
		r, err := s.core.App.Commands.Run(ctx, command.in(dir))
		return Result{
			ExitCode: r.ExitCode, Output: r.Output, Omitted: r.Omitted, Route: string(r.Route), Change: r.Change,
			Notes: wording.Notices(r.Notices), Notices: r.Notices, OutputID: r.OutputID, OmittedAt: r.OmittedAt,
		}, err
	})
}

func (c Command) in(dir domain.RelativePath) application.CommandRequest {
	return application.CommandRequest{Script: c.Script, Argv: c.Argv, Dir: dir, Stdin: c.Stdin, Timeout: c.Timeout}
}

// Job is a command that runs in the background until it ends, is stopped, or the sandbox is closed.
type Job struct {
	sandbox *Sandbox
	id      int
}

// JobReport holds a job's Output and Changes since the last report, whether it is Running, and if not its ExitCode.
type JobReport = application.JobReport

// Start starts a job and returns at once. ctx bounds only the start.
func (s *Sandbox) Start(ctx context.Context, command Command) (*Job, error) {
	return at(ctx, s, "run_command", command.Dir, func(ctx context.Context, dir domain.RelativePath) (*Job, error) {
		status, err := s.core.App.Jobs.Start(ctx, command.in(dir))
		if err != nil {
			return nil, err
		}
		return &Job{sandbox: s, id: status.ID}, nil
	})
}

// Output reports what is new, waiting up to wait for there to be something.
func (j *Job) Output(ctx context.Context, wait time.Duration) (JobReport, error) {
	return j.report(ctx, func(ctx context.Context, jobs *application.Jobs) (JobReport, error) {
		return jobs.Output(ctx, j.id, wait)
	})
}

// Input sends text to the job's stdin, and then is Output.
func (j *Job) Input(ctx context.Context, text string, wait time.Duration) (JobReport, error) {
	return j.report(ctx, func(ctx context.Context, jobs *application.Jobs) (JobReport, error) {
		return jobs.Input(ctx, j.id, text, wait)
	})
}

// Wait reports once the job has ended or wait is over; 0 is the Config's Timeout. Of more output than MaxOutput, it gives the head and the tail.
func (j *Job) Wait(ctx context.Context, wait time.Duration) (JobReport, error) {
	return j.report(ctx, func(ctx context.Context, jobs *application.Jobs) (JobReport, error) {
		return jobs.Await(ctx, j.id, application.Until{}, wait)
	})
}

// WaitFor is Wait that also returns once an unread line matches an RE2 pattern. The report's Awaited says whether one did.
func (j *Job) WaitFor(ctx context.Context, pattern string, wait time.Duration) (JobReport, error) {
	return j.report(ctx, func(ctx context.Context, jobs *application.Jobs) (JobReport, error) {
		until, err := application.UntilMatch(pattern)
		if err != nil {
			return JobReport{}, err
		}
		return jobs.Await(ctx, j.id, until, wait)
	})
}

// Stop ends the job and all that it started.
func (j *Job) Stop(ctx context.Context) (JobReport, error) {
	return j.report(ctx, func(ctx context.Context, jobs *application.Jobs) (JobReport, error) { return jobs.Stop(ctx, j.id) })
}

func (j *Job) report(ctx context.Context, ask func(context.Context, *application.Jobs) (JobReport, error)) (JobReport, error) {
	return whileOpen(ctx, j.sandbox, "manage_job", func(ctx context.Context) (JobReport, error) {
		report, err := ask(ctx, j.sandbox.core.App.Jobs)
		report.Notes = wording.Notices(report.Notices) //nolint:staticcheck // the library is the interface that words them
		return report, err
	})
}
