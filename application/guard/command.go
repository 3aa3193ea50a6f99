package guard

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
)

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
	Notes    []string // sentences on reverts, masks, refused hosts, and what history leaves out
}

// CheckCommands reports, without starting anything, why commands are off.
func (g *Guard) CheckCommands() error {
	switch {
	case !g.policy.Rules().AllowCommands:
		return domain.Forbidden.Errorf("commands are off; MCP_SANDBOX_ALLOW_COMMANDS=true would allow them")
	case !g.ports.Isolator.Supported():
		return domain.Unavailable.Errorf("commands need kernel isolation, which only Linux with Landlock or user namespaces gives; there is no unconfined mode")
	}
	return nil
}

// Route decides a command's route without running it.
func (g *Guard) Route(cmd Command) command.Decision {
	if len(cmd.Argv) > 0 {
		return g.router.Argv(cmd.Argv, cmd.Dir)
	}
	return g.router.Script(cmd.Script, cmd.Dir)
}

// Vet is Route for a command that another process will run. It fails where Run would refuse the command itself, and is audited.
func (g *Guard) Vet(ctx context.Context, cmd Command) (command.Decision, error) {
	r := &run{call: g.begin(ctx, domain.CommandDoor, "hook"), cmd: cmd}
	err := r.decide()
	return command.Decision{Route: r.route, Reason: r.event.Reason}, r.end(err)
}

// Tier finds the isolation tier. With it comes an error if commands would be refused in this root as it is now.
func (g *Guard) Tier(ctx context.Context) (port.Tier, error) {
	tier, err := g.ports.Isolator.Tier(ctx)
	if err == nil {
		err = g.ports.Index.Refresh(ctx)
	}
	if err == nil {
		level := preview
		if g.policy.Rules().ReadOnly {
			level = readOnly
		}
		_, err = g.expose(tier, level, g.surveyed)
	}
	return tier, err
}

// Run runs a command to its end. On the sandbox route it holds the write lock, and what the command
// changed becomes one change. If the command was stopped, by Timeout or a limit, both results are set.
func (g *Guard) Run(ctx context.Context, cmd Command) (Outcome, error) {
	r := &run{call: g.begin(ctx, domain.CommandDoor, "run_command"), cmd: cmd}
	err := r.prepare(asCommand)
	if err == nil && r.level == readOnly {
		err = r.runReadOnly()
	} else if err == nil {
		err = r.runCheckpointed()
	}
	r.event.Change = r.outcome.Change.ID
	return r.outcome, r.end(err)
}
