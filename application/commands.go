package application

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/output"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
)

// The room that is left for an error beside a stopped command's output.
const (
	errorBytes = 512
	errorLines = 8
)

// Commands is the use cases that run a confined command to its end.
type Commands struct {
	guard   *guard.Guard
	outputs *Outputs
}

// CommandRequest is a command whose input is given and whose output is collected.
type CommandRequest struct {
	Script  string   // a shell command line, or else
	Argv    []string // a program and its arguments
	Dir     domain.RelativePath
	Stdin   string
	Timeout time.Duration // zero is the default; a job has none
}

// CommandResult is what a command printed and did.
type CommandResult struct {
	guard.Outcome
	Output  string // stdout and stderr in order; of more than fits, the head and the tail
	Omitted int64  // bytes left out between them

	// If bytes were left out, Outputs has them under this id, from this offset on.
	OutputID  int
	OmittedAt int64
}

// Available reports, without starting anything, why commands cannot be run.
func (c *Commands) Available() error { return c.guard.CheckCommands() }

// Route says which route a script would take, and why.
func (c *Commands) Route(script string, dir domain.RelativePath) command.Decision {
	return c.guard.Route(guard.Command{Script: script, Dir: dir})
}

// Vet is Route for a script that another process will run, and fails if that would be refused.
func (c *Commands) Vet(ctx context.Context, script string, dir domain.RelativePath) (command.Decision, error) {
	return c.guard.Vet(ctx, guard.Command{Script: script, Dir: dir})
}

// Tier finds the isolation tier. With it comes an error if commands would be refused in this root.
func (c *Commands) Tier(ctx context.Context) (port.Tier, error) { return c.guard.Tier(ctx) }

// Tracking returns how the writes of commands become known in a tier, or nothing if the settings ask for what it lacks.
func (c *Commands) Tracking(tier port.Tier) domain.Tracking { return c.guard.Tracking(tier) }

// Diagnose returns what will not work for the project in the root as it does on the host.
func (c *Commands) Diagnose(ctx context.Context) []domain.Notice { return c.guard.Diagnose(ctx) }

// Run runs a command. A non-zero exit is no error. If the command was stopped, the result holds
// what it had printed and changed.
func (c *Commands) Run(ctx context.Context, request CommandRequest) (CommandResult, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	limit := c.guard.Limits().MaxOutput
	printed := output.NewLog(max(keptEnd, limit), max(keptEnd, limit))
	var stdin io.Reader
	if request.Stdin != "" {
		stdin = strings.NewReader(request.Stdin)
	}
	outcome, err := c.guard.Run(ctx, request.command(stdin, &cappedLog{printed, stop}))
	printed.End()
	budget := c.guard.Budget(ctx)
	if err != nil { // its message shares the result
		budget = budget.Less(min(errorBytes, budget.Bytes/2), errorLines)
	}
	ends := printed.Ends(0, budget)
	result := CommandResult{Outcome: outcome, Output: ends.Text, Omitted: ends.Omitted}
	if ends.Omitted > 0 {
		result.OutputID, result.OmittedAt = c.outputs.keep(printed), ends.OmittedAt
	}
	return result, err
}

// cappedLog stops a command that prints more than output.MaxPrinted.
type cappedLog struct {
	log  *output.Log
	stop context.CancelCauseFunc
}

func (c *cappedLog) Write(p []byte) (int, error) {
	if c.log.Size()+int64(len(p)) > output.MaxPrinted {
		c.stop(domain.Unavailable.Errorf("the command was stopped after printing more than %s; send its output to a file, or run it in the background", domain.FormatSize(output.MaxPrinted)))
	}
	return c.log.Write(p)
}

// Stream runs a command on the caller's own streams, with no bound on its output.
func (c *Commands) Stream(ctx context.Context, cmd guard.Command) (guard.Outcome, error) {
	return c.guard.Run(ctx, cmd)
}

// StreamAsJob is Stream under the rules for jobs: no timeout, and no lock held while it runs.
func (c *Commands) StreamAsJob(ctx context.Context, cmd guard.Command) (guard.Outcome, error) {
	job, err := c.guard.StartJob(ctx, cmd)
	if err != nil {
		return guard.Outcome{}, err
	}
	defer context.AfterFunc(ctx, job.Stop)()
	<-job.Done()
	news := job.News()
	outcome := guard.Outcome{Route: job.Route(), ExitCode: job.ExitCode(), Notices: news.Notices, Notes: news.Notes} //nolint:staticcheck // one deprecated field fills another
	if len(news.Changes) > 0 {
		outcome.Change.ID = news.Changes[len(news.Changes)-1]
	}
	return outcome, ctx.Err()
}

func (r CommandRequest) command(stdin io.Reader, printed io.Writer) guard.Command {
	return guard.Command{Script: r.Script, Argv: r.Argv, Dir: r.Dir, Timeout: r.Timeout, Stdin: stdin, Stdout: printed, Stderr: printed}
}
