package mcpserver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/stdio"
)

type jobArgs struct {
	Action  string        `arg:"action,required" choices:"list,output,input,stop"`
	ID      int           `arg:"id,position"`
	Input   *string       `arg:"input,content" help:"Sent as is: add the newline. A final U+0004 closes stdin"`
	Wait    time.Duration `arg:"wait" help:"Seconds to wait for output"`
	Until   string        `arg:"until" help:"Wait for a line matching this regex, or: exit"`
	Offset  *int64        `arg:"offset" help:"Reread from this byte"`
	Pattern *string       `arg:"pattern" help:"Only lines matching this regex"`
}

// ManageJob is the tool manage_job.
var ManageJob = asking(claimedBy(jobClaim, NewTool(Executes, Spec{
	Name: "manage_job", Title: "Manage background jobs", Offered: mayRunCommands,
	Description: "List run_command's background jobs, read a job's new output or a command's cut output, send a job input, or stop it.",
}, func(c *Call, in jobArgs) error {
	c.chooseJob(in.ID)
	if err := cmp.Or(c.App.Commands.Available(), in.check()); err != nil {
		return err
	}
	_, isJob := findJob(c.App, in.ID)
	switch {
	case in.Action == "list":
		listJobs(c)
		return nil
	case in.Action == "stop":
		return c.sayJob(c.App.Jobs.Stop(c.Ctx, in.ID))
	case in.Action == "output" && (in.rereads() || !isJob):
		return readOutput(c, in.ID, *cmp.Or(in.Offset, new(int64)), in.Pattern)
	case in.Until != "":
		return feedAndAwait(c, in)
	case in.Action == "input":
		return c.sayJob(c.App.Jobs.Input(c.Ctx, in.ID, *in.Input, in.Wait))
	}
	return c.sayJob(c.App.Jobs.Output(c.Ctx, in.ID, in.Wait))
})))

func (in jobArgs) rereads() bool { return in.Offset != nil || in.Pattern != nil }

func (in jobArgs) check() error {
	switch {
	case in.Action != "list" && in.ID == 0:
		return domain.InvalidArgument.Errorf("id is required for the action %s; the action list shows the jobs", in.Action)
	case in.Action == "input" && in.Input == nil:
		return domain.InvalidArgument.Errorf("input is required for the action input")
	case in.rereads() && in.Action != "output":
		return domain.InvalidArgument.Errorf("offset and pattern are for the action output")
	case in.rereads() && (in.Until != "" || in.Wait > 0):
		return domain.InvalidArgument.Errorf("offset and pattern read what is there already, so they go with neither until nor wait; wait in one call and read in the next")
	case in.Until != "" && in.Action != "output" && in.Action != "input":
		return domain.InvalidArgument.Errorf("until is for the actions output and input")
	}
	return nil
}

func parseUntil(until string) (application.Until, error) {
	if until == "" || until == "exit" {
		return application.Until{}, nil
	}
	return application.UntilMatch(until)
}

func feedAndAwait(c *Call, in jobArgs) error {
	until, err := parseUntil(in.Until)
	if err == nil && in.Action == "input" {
		err = c.App.Jobs.Send(in.ID, *in.Input)
	}
	if err != nil {
		return err
	}
	return awaitJob(c, in.ID, until, in.Wait)
}

// awaitJob lets later calls go ahead, since what the job waits for may be one of them.
func awaitJob(c *Call, id int, until application.Until, wait time.Duration) error {
	stdio.StepAside(c.Ctx)
	report, err := c.App.Jobs.Await(c.Ctx, id, until, wait)
	if err := c.sayJob(report, err); err != nil {
		return err
	}
	switch awaited := report.Awaited; {
	case awaited.Matched:
		c.Note("until matched the line at byte %d.", awaited.MatchedAt)
	case awaited.GaveUp > 0:
		c.Note(`The wait ran out after %s. To wait for the job's end, call manage_job with {"action":"output","id":%d,"until":"exit"}`, awaited.GaveUp, id)
	case until != application.Until{}:
		c.Note("It ended with no line that until matches.")
	}
	if until != (application.Until{}) {
		c.result.Meta["matched"] = report.Awaited.Matched
	}
	return nil
}

// jobClaim keeps the calls about one job in order. None waits for a foreground command, which may itself
// be waiting for the job; input waits only for the file tools' writes, which the job may be told to read.
func jobClaim(_ *application.App, in jobArgs) schedule.Claim {
	feedsThisJob := feedsFirstJob << (in.ID % 32)
	switch in.Action {
	case "input":
		return schedule.Claim{Does: feedsThisJob, After: startsJob | stopsJob | feedsThisJob | writesFiles, Slow: true}
	case "output":
		return schedule.Claim{After: startsJob | stopsJob | feedsThisJob, Slow: in.Wait > 0 || in.Until != ""}
	case "stop":
		return schedule.Claim{Does: stopsJob, After: startsJob}
	}
	return schedule.Claim{After: startsJob | stopsJob}
}

func listJobs(c *Call) {
	var lines strings.Builder
	var jobs []application.JobStatus
	for _, app := range c.roots.All() {
		jobs = append(jobs, app.Jobs.List()...)
	}
	slices.SortFunc(jobs, func(a, b application.JobStatus) int { return a.ID - b.ID })
	for _, job := range jobs {
		fmt.Fprintf(&lines, "%d %s, started %s: %.200q\n", job.ID, jobState(job), wording.UTC(job.Started), job.Command)
	}
	if c.result.Text = lines.String(); lines.Len() == 0 {
		c.Note("No jobs.")
	}
}

func jobState(job application.JobStatus) string {
	if job.Running {
		return "running"
	}
	return fmt.Sprintf("ended with exit code %d", job.ExitCode)
}

func findJob(app *application.App, id int) (application.JobStatus, bool) {
	for _, job := range app.Jobs.List() {
		if job.ID == id {
			return job, true
		}
	}
	return application.JobStatus{}, false
}

func (c *Call) noteJob(job application.JobStatus) {
	c.result.Meta["job_id"] = job.ID
	c.result.Meta["running"] = job.Running
	if !job.Running {
		c.result.Meta["exit_code"] = job.ExitCode
	}
	c.Note("Job %d: %s.", job.ID, jobState(job))
}

// sayJob returns a use case's error or, if there is none, words its report.
func (c *Call) sayJob(report application.JobReport, err error) error {
	if err != nil {
		return err
	}
	c.result.Text = report.Output
	c.noteJob(report.JobStatus)
	if n := len(report.Changes); n > 0 {
		c.result.Meta["change_id"] = report.Changes[n-1]
		c.Note("What it did to files is recorded as %s.", changeList(report.Changes))
	}
	c.noteOmitted(report.ID, report.OmittedAt, report.Omitted)
	c.command, c.notices = report.Command, report.Notices
	if report.More {
		c.continueWith(args.With(args.With(nil, "action", "output"), "id", int64(report.ID)))
	}
	return nil
}

func startJob(c *Call, in commandArgs) error {
	until, err := parseUntil(in.Until)
	if err != nil {
		return err
	}
	job, err := c.App.Jobs.Start(c.Ctx, in.request())
	if err != nil {
		return err
	}
	if in.waits() {
		return awaitJob(c, job.ID, until, in.Wait)
	}
	c.Say("Started job %d.", job.ID)
	c.result.Meta["job_id"] = job.ID
	c.Note(`To read it, call manage_job with {"action":"output","id":%d}`, job.ID)
	return nil
}
