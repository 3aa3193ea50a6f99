package mcpserver

import (
	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
)

func mayRunCommands(app *application.App) bool { return app.Commands.Available() == nil }

var runCommand = tool{
	name: "run_command", title: "Run command", nature: executes, offered: mayRunCommands, claim: commandClaim,
	description: "Run a shell command line in the root, isolated and under the same rules as the file tools; its file changes can be undone. " +
		"Use for builds, tests, git and scripts. No network but allowed hosts. Gives stdout and stderr; a notice gives the exit code.",
	params: args.Params{
		{Name: "command", Required: true},
		{Name: "cwd", Help: "Relative to the root"},
		{Name: "stdin", Type: args.Content},
		{Name: "timeout", Type: args.Seconds, Help: "Seconds"},
		{Name: "background", Type: args.Boolean, Help: "For servers and long builds: return a job id at once"},
	},
	run: func(c *call) error {
		dir, err := c.path("cwd")
		if err != nil {
			return err
		}
		request := application.CommandRequest{Script: c.args.String("command"), Dir: dir, Stdin: c.args.String("stdin"), Timeout: c.args.Duration("timeout")}
		if c.args.Bool("background") {
			return startJob(c, request)
		}
		return runInForeground(c, request)
	},
}

// commandClaim lets a command that gets a read-only root run beside reads and others of its kind.
func commandClaim(app *application.App, values args.Values) schedule.Claim {
	if values.Bool("background") {
		return schedule.Claim{Does: writesFiles | startsJob, After: writing.After | stopsJob}
	}
	dir, err := domain.NewRelativePath(values.String("cwd"))
	if !mayWrite(app) || err == nil && app.Commands.Route(values.String("command"), dir).Route == command.Fast {
		return schedule.Claim{Does: reading.Does, After: reading.After | stopsJob, Slow: true}
	}
	return schedule.Claim{Does: runsCommand, After: writing.After | stopsJob, Slow: true}
}

func runInForeground(c *call, request application.CommandRequest) error {
	result, err := c.app.Commands.Run(c.ctx, request)
	c.result.Text = result.Output
	if err == nil {
		c.fact("exit_code", result.ExitCode)
		c.note("Exit code %d, on the %s route.", result.ExitCode, result.Route)
	}
	if result.Route != "" {
		c.fact("route", result.Route)
	}
	if len(result.Change.Steps) > 0 {
		c.note("Files: %s.", describeSteps(result.Change.Steps, 10))
	}
	c.changed(result.Change)
	c.noteOmitted(result.Omitted)
	c.noteAll(result.Notes)
	return err
}

func (c *call) noteOmitted(bytes int64) {
	if bytes > 0 {
		c.fact("omitted_bytes", bytes)
		c.note("The output is cut: %s left out. To see it all, send it to a file and read that.", domain.FormatSize(bytes))
	}
}
