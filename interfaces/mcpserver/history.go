package mcpserver

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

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
	Description: "List the changes that file tools and commands made, newest first; with id, show that change's diff. Use to review work, or to choose what to undo.",
}, func(c *Call, in struct {
	ID         domain.ChangeID     `arg:"id"`
	Path       domain.RelativePath `arg:"path" help:"Only changes at or beneath this"`
	Limit      int                 `arg:"limit"`
	Before     domain.ChangeID     `arg:"before" help:"Only older changes"`
	ByteOffset int                 `arg:"byte_offset" help:"Continues a cut diff"`
}) error {
	if in.ID != 0 {
		return showChange(c, in.ID, in.ByteOffset)
	}
	return listChanges(c, application.HistoryQuery{Path: in.Path, Limit: in.Limit, Before: in.Before})
})

func listChanges(c *Call, query application.HistoryQuery) error {
	page, err := c.App.History.List(c.Ctx, query)
	if err != nil {
		return err
	}
	var lines strings.Builder
	for i, change := range page.Changes {
		line := summarize(change) + "\n"
		if i > 0 && lines.Len()+len(line) > c.App.Limits().MaxOutput {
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
	if page.Next != 0 {
		c.continueWith(args.With(c.args, "before", int64(page.Next)))
	}
	return nil
}

func showChange(c *Call, id domain.ChangeID, start int) error {
	limit := c.App.Limits().MaxOutput
	change, diff, cut, err := wording.Diff(c.Ctx, c.App.History, id, start+limit)
	// A diff is cut at a line, so one long line calls for another try.
	for most := 2 * (start + limit); err == nil && cut && len(diff) <= start; most *= 2 {
		change, diff, cut, err = wording.Diff(c.Ctx, c.App.History, id, most)
	}
	if err != nil {
		return err
	}
	start, end := min(start, len(diff)), min(start+limit, len(diff))
	for end > start+1 && end < len(diff) && !utf8.RuneStart(diff[end]) {
		end--
	}
	c.result.Text = diff[start:end]
	c.Note("Change %s", summarize(change))
	if cut || end < len(diff) {
		c.continueWith(args.With(c.args, "byte_offset", int64(end)))
	}
	return nil
}

// summarize describes a change in one line.
func summarize(change guard.Recorded) string {
	line := fmt.Sprintf("%d %s %s", change.ID, timestamp(change.Time), change.Operation)
	if change.Detail != "" {
		line += fmt.Sprintf(" %.120q", change.Detail)
	}
	if len(change.Undoes) > 0 {
		line += " of " + changeList(change.Undoes)
	}
	line += ": " + describeSteps(change.Steps, 5)
	if change.Withheld > 0 {
		line += " (and " + count(change.Withheld, "path", "paths") + " hidden by the sandbox's rules)"
	}
	switch {
	case change.Undone:
		line += " [undone]"
	case change.TooLarge:
		line += " [too large to undo]"
	case change.Revert:
		line += " [a revert]"
	}
	return line
}

// describeSteps names a few steps and counts the rest.
func describeSteps(steps []domain.Step, most int) string {
	var parts []string
	for _, step := range application.NotableSteps(steps, most) {
		if step.Action == domain.Move {
			parts = append(parts, "moved "+show(step.From)+" to "+show(step.Path))
		} else {
			parts = append(parts, step.Verb()+" "+show(step.Path))
		}
	}
	if len(steps) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(steps)-most))
	}
	return strings.Join(parts, ", ")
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
	ID    domain.ChangeID `arg:"id"`
	Since domain.ChangeID `arg:"since" help:"This change and all after it"`
	Force bool            `arg:"force" help:"Even over later edits"`
}) error {
	change, err := c.App.History.Undo(c.Ctx, guard.UndoRequest(in))
	if len(change.Steps) == 0 {
		return c.Report(change, err, "The files were already as before; nothing had to change.")
	}
	return c.Report(change, err, "Undid %s: %s.", changeList(change.Undoes), describeSteps(change.Steps, 20))
})
