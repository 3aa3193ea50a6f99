package mcpserver

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
)

const historyIsOff = "History is off (MCP_SANDBOX_HISTORY_SIZE), so changes cannot be undone."

// History is the tool history.
var History = NewTool(Reads, Spec{
	Name: "history", Title: "Change history", Offered: func(app *application.App) bool { return app.History.Enabled() },
	Description: "List the changes that file tools and commands made, newest first; with id, show that change's diff; with since, one net diff. Use to review work, or to choose what to undo.",
}, func(c *Call, in struct {
	ID         domain.ChangeID     `arg:"id"`
	Since      domain.ChangeID     `arg:"since" help:"This change and all after it"`
	Path       domain.RelativePath `arg:"path" help:"Only changes at or beneath this"`
	Limit      int                 `arg:"limit"`
	Before     domain.ChangeID     `arg:"before" help:"Only older changes"`
	ByteOffset int                 `arg:"byte_offset" help:"Continues a cut diff"`
}) error {
	switch {
	case in.ID != 0 && in.Since != 0:
		return domain.InvalidArgument.Errorf("give id or since, not both")
	case in.ID != 0:
		return showChange(c, in.ID, in.Path, in.ByteOffset)
	case in.Since != 0:
		request := guard.NetRequest{Since: in.Since, Paths: []domain.RelativePath{in.Path}}
		diff, cut, err := wording.NetDiff(c.Ctx, c.App.History, request, in.ByteOffset, c.budget().Bytes)
		if err == nil {
			showDiff(c, in.ByteOffset, diff, cut)
		}
		return err
	}
	return listChanges(c, application.HistoryQuery{Path: in.Path, Limit: in.Limit, Before: in.Before})
})

func listChanges(c *Call, query application.HistoryQuery) error {
	page, err := c.App.History.List(c.Ctx, query)
	if err != nil {
		return err
	}
	var lines strings.Builder
	budget := c.budget()
	for i, change := range page.Changes {
		line := c.summarize(change) + "\n"
		if i > 0 && (lines.Len()+len(line) > budget.Bytes || i == budget.Lines) {
			page.Next = page.Changes[i-1].ID
			break
		}
		lines.WriteString(line)
	}
	c.result.Text = lines.String()
	if !c.App.History.Enabled() {
		c.Note(historyIsOff)
	} else if len(page.Changes) == 0 {
		c.Note("No changes.")
	}
	if !c.placed && len(c.roots.All()) > 1 {
		c.Note("These are the first root's changes. For another's, give that root as path.")
	}
	if page.Next != 0 {
		c.continueWith(args.With(c.args, "before", int64(page.Next)))
	}
	return nil
}

func showChange(c *Call, id domain.ChangeID, path domain.RelativePath, start int) error {
	change, diff, cut, err := wording.Diff(c.Ctx, c.App.History, id, path, start, c.budget().Bytes)
	if err == nil {
		showDiff(c, start, diff, cut)
		c.Note("Change %s", c.summarize(change))
	}
	return err
}

// showDiff gives the part of a diff that begins at start.
func showDiff(c *Call, start int, part string, cut bool) {
	if c.result.Text = c.budget().Head(part); cut || len(c.result.Text) < len(part) {
		c.continueWith(args.With(c.args, "byte_offset", int64(start+len(c.result.Text))))
	}
}

// summarize describes a change in one line.
func (c *Call) summarize(change guard.Recorded) string {
	line := fmt.Sprintf("%d %s %s", change.ID, wording.UTC(change.Time), change.Operation)
	if change.Detail != "" {
		line += fmt.Sprintf(" %.120q", change.Detail)
	}
	if len(change.Undoes) > 0 {
		line += " of " + changeList(change.Undoes)
	}
	line += ": " + c.outline(change.Change, 5)
	if change.Withheld > 0 {
		line += " (and " + wording.Count(change.Withheld, "path", "paths") + " hidden by the sandbox's rules)"
	}
	switch {
	case change.Undone:
		line += " [undone]"
	case change.IsPartlyUndone():
		line += " [partly undone]"
	case change.TooLarge:
		line += " [too large to undo]"
	case change.Revert:
		line += " [a revert]"
	}
	return line
}

// outline names a few of a change's files, and sums up the rest.
func (c *Call) outline(change domain.Change, most int) string {
	return wording.Outline(c.App.History.Outline(change), most)
}

// changeList returns "change 3" or "changes 3, 4".
func changeList(ids []domain.ChangeID) string {
	const most = 10
	var numbers []string
	for _, id := range ids[:min(most, len(ids))] {
		numbers = append(numbers, strconv.FormatInt(int64(id), 10))
	}
	switch {
	case len(ids) == 1:
		return "change " + numbers[0]
	case len(ids) > most:
		numbers = append(numbers, fmt.Sprintf("and %d more", len(ids)-most))
	}
	return "changes " + strings.Join(numbers, ", ")
}

// Undo is the tool undo.
var Undo = NewTool(Alters, Spec{
	Name: "undo", Title: "Undo", Offered: mayUndo,
	Description: "Take back the newest change that a file tool or command made, or change id. Restores bytes, modes and deleted files. An undo can itself be undone by id.",
}, func(c *Call, in struct {
	ID     domain.ChangeID     `arg:"id"`
	Since  domain.ChangeID     `arg:"since" help:"This change and all after it"`
	Path   domain.RelativePath `arg:"path" help:"Only this file or folder"`
	Force  bool                `arg:"force" help:"Even over later edits"`
	DryRun bool                `arg:"dry_run"`
}) error {
	const mostNamed = 20
	if !c.placed && in.ID == 0 && in.Since == 0 {
		c.App = c.roots.LastChanged(c.Ctx)
	}
	done, err := c.roots.Undo(c.Ctx, c.App, guard.UndoRequest{ID: in.ID, Since: in.Since, Path: in.Path, Force: in.Force, DryRun: in.DryRun})
	change := done.Change
	if err == nil && done.TwinRoot != "" {
		c.Note("%s", wording.TwinUndone(done))
	}
	if len(change.Steps) == 0 {
		return c.Report(change, err, "The files were already as before; nothing had to change.")
	}
	undone := changeList(change.Undoes)
	if len(change.Parts) > 0 {
		undone = "part of " + undone
	}
	if in.DryRun {
		return c.Report(change, err, "Would undo %s: %s. Nothing was changed.", undone, c.outline(change, mostNamed))
	}
	return c.Report(change, err, "Undid %s: %s.", undone, c.outline(change, mostNamed))
})
