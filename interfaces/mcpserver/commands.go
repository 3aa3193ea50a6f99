package mcpserver

import (
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
)

type commandArgs struct {
	Command    string              `arg:"command,required"`
	Dir        domain.RelativePath `arg:"cwd" help:"Relative to the root"`
	Stdin      string              `arg:"stdin,content"`
	Timeout    time.Duration       `arg:"timeout" help:"Seconds"`
	Background bool                `arg:"background" help:"For servers and long builds: return a job id at once"`
	Wait       time.Duration       `arg:"wait" help:"With background: first wait up to these seconds for its end"`
	Until      string              `arg:"until" help:"Or for a line matching this regex"`
}

func (in commandArgs) request() application.CommandRequest {
	return application.CommandRequest{Script: in.Command, Dir: in.Dir, Stdin: in.Stdin, Timeout: in.Timeout}
}

func (in commandArgs) waits() bool { return in.Wait > 0 || in.Until != "" }

// RunCommand is the tool run_command.
var RunCommand = asking(claimedBy(commandClaim, NewTool(Executes, Spec{
	Name: "run_command", Title: "Run command", Offered: mayRunCommands,
	Description: "Run a shell command line in the root, isolated and under the same rules as the file tools; its file changes can be undone. " +
		"Use for builds, tests, git and scripts. No network but allowed hosts. Gives stdout and stderr; a notice gives the exit code.",
}, func(c *Call, in commandArgs) error {
	switch {
	case in.Background:
		return startJob(c, in)
	case in.waits():
		return domain.InvalidArgument.Errorf("wait and until need background; without it the call waits for the command's end, up to timeout")
	}
	return runInForeground(c, in.request())
})))

// commandClaim lets a command that gets a read-only root run beside reads and others of its kind.
func commandClaim(app *application.App, in commandArgs) schedule.Claim {
	if in.Background {
		return schedule.Claim{Does: writesFiles | startsJob, After: writing.After | stopsJob, Slow: in.waits()}
	}
	if !mayWrite(app) || app.Commands.Route(in.Command, in.Dir).Route == command.Fast {
		return schedule.Claim{Does: reading.Does, After: reading.After | stopsJob, Slow: true}
	}
	return executing
}

func runInForeground(c *Call, request application.CommandRequest) error {
	result, err := c.App.Commands.Run(c.Ctx, request)
	c.result.Text = result.Output
	if err == nil {
		c.result.Meta["exit_code"] = result.ExitCode
		c.Note("Exit code %d, on the %s route.", result.ExitCode, result.Route)
	}
	if result.Route != "" {
		c.result.Meta["route"] = result.Route
	}
	if len(result.Change.Steps) > 0 {
		c.Note("Files: %s.", c.outline(result.Change, 10))
	}
	c.changed(result.Change)
	c.noteOmitted(result.OutputID, result.OmittedAt, result.Omitted)
	c.command, c.notices = request.Script, result.Notices
	return err
}
