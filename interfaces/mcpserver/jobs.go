package mcpserver

import (
	"fmt"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
)

var manageJob = tool{
	name: "manage_job", title: "Manage background jobs", nature: executes, offered: mayRunCommands, claim: jobClaim,
	description: "Work with the jobs that run_command started in the background: list them, read a job's new output, send it input, or stop it.",
	params: args.Params{
		{Name: "action", Required: true, Choices: []string{"list", "output", "input", "stop"}},
		{Name: "id", Type: args.Position},
		{Name: "input", Type: args.Content, Help: "Sent as is: add the newline. A final U+0004 closes stdin"},
		{Name: "wait", Type: args.Seconds, Help: "Seconds to wait for output"},
	},
	run: func(c *call) (err error) {
		if err := c.app.Commands.Available(); err != nil {
			return err
		}
		var report application.JobReport
		switch action, id := c.args.String("action"), c.args.Int("id"); {
		case action == "list":
			listJobs(c)
			return nil
		case id == 0:
			return domain.InvalidArgument.Errorf("id is required for the action %s; the action list shows the jobs", action)
		case action == "input" && !c.args.Has("input"):
			return domain.InvalidArgument.Errorf("input is required for the action input")
		case action == "input":
			report, err = c.app.Jobs.Input(c.ctx, id, c.args.String("input"), c.args.Duration("wait"))
		case action == "output":
			report, err = c.app.Jobs.Output(c.ctx, id, c.args.Duration("wait"))
		default:
			report, err = c.app.Jobs.Stop(c.ctx, id)
		}
		if err == nil {
			c.sayJob(report)
		}
		return err
	},
}

// jobClaim keeps the calls about one job in order. None waits for a foreground command, which may itself
// be waiting for the job; input waits only for the file tools' writes, which the job may be told to read.
func jobClaim(_ *application.App, values args.Values) schedule.Claim {
	feedsThisJob := feedsFirstJob << (values.Int("id") % 32)
	switch values.String("action") {
	case "input":
		return schedule.Claim{Does: feedsThisJob, After: startsJob | stopsJob | feedsThisJob | writesFiles, Slow: true}
	case "output":
		return schedule.Claim{After: startsJob | stopsJob | feedsThisJob, Slow: values.Has("wait")}
	case "stop":
		return schedule.Claim{Does: stopsJob, After: startsJob}
	}
	return schedule.Claim{After: startsJob | stopsJob}
}

func listJobs(c *call) {
	var lines strings.Builder
	for _, job := range c.app.Jobs.List() {
		fmt.Fprintf(&lines, "%d %s, started %s: %.200q\n", job.ID, jobState(job), timestamp(job.Started), job.Command)
	}
	if c.result.Text = lines.String(); lines.Len() == 0 {
		c.note("No jobs.")
	}
}

func jobState(job application.JobStatus) string {
	if job.Running {
		return "running"
	}
	return fmt.Sprintf("ended with exit code %d", job.ExitCode)
}

func (c *call) sayJob(report application.JobReport) {
	c.result.Text = report.Output
	c.fact("job_id", report.ID)
	c.fact("running", report.Running)
	if !report.Running {
		c.fact("exit_code", report.ExitCode)
	}
	c.note("Job %d: %s.", report.ID, jobState(report.JobStatus))
	if n := len(report.Changes); n > 0 {
		c.fact("change_id", report.Changes[n-1])
		c.note("What it did to files is recorded as %s.", changeList(report.Changes))
	}
	c.noteOmitted(report.Omitted)
	c.noteAll(report.Notes)
	if report.More {
		c.continueWith(args.With(args.With(nil, "action", "output"), "id", int64(report.ID)))
	}
}

func startJob(c *call, request application.CommandRequest) error {
	job, err := c.app.Jobs.Start(c.ctx, request)
	if err != nil {
		return err
	}
	c.say("Started job %d.", job.ID)
	c.fact("job_id", job.ID)
	c.note(`To read it, call manage_job with {"action":"output","id":%d}`, job.ID)
	return nil
}
