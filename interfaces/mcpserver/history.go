package mcpserver

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
)

const historyIsOff = "History is off (MCP_SANDBOX_HISTORY_SIZE), so changes cannot be undone."

var history = tool{
	name: "history", title: "Change history",
	offered:     func(app *application.App) bool { return app.History.Enabled() },
	description: "List the changes that file tools and commands made, newest first; with id, show that change's diff. Use to review work, or to choose what to undo.",
	params: args.Params{
		{Name: "id", Type: args.Position},
		{Name: "path", Help: "Only changes at or beneath this"},
		{Name: "limit", Type: args.Count},
		{Name: "before", Type: args.Position, Help: "Only older changes"},
		{Name: "byte_offset", Type: args.Count, Help: "Continues a cut diff"},
	},
	run: func(c *call) error {
		if c.args.Has("id") {
			return showChange(c)
		}
		return listChanges(c)
	},
}

func listChanges(c *call) error {
	path, err := c.path("path")
	if err != nil {
		return err
	}
	page, err := c.app.History.List(c.ctx, application.HistoryQuery{Path: path, Limit: c.args.Int("limit"), Before: c.changeID("before")})
	if err != nil {
		return err
	}
	var lines strings.Builder
	for i, change := range page.Changes {
		line := summarize(change) + "\n"
		if i > 0 && lines.Len()+len(line) > c.app.Limits().MaxOutput {
			page.Next = page.Changes[i-1].ID
			break
		}
		lines.WriteString(line)
	}
	if c.result.Text = lines.String(); !c.app.History.Enabled() {
		c.note(historyIsOff)
	} else if len(page.Changes) == 0 {
		c.note("No changes.")
	}
	if page.Next != 0 {
		c.continueWith(args.With(c.args, "before", int64(page.Next)))
	}
	return nil
}

func showChange(c *call) (err error) {
	start, limit := c.args.Int("byte_offset"), c.app.Limits().MaxOutput
	var shown application.ChangeDiff
	// A diff is cut at a line, so one long line calls for a second try.
	for most := start + limit; ; most *= 2 {
		if shown, err = c.app.History.Show(c.ctx, c.changeID("id"), most); err != nil {
			return err
		}
		if !shown.Cut || len(shown.Diff) > start {
			break
		}
	}
	start, end := min(start, len(shown.Diff)), min(start+limit, len(shown.Diff))
	for end > start+1 && end < len(shown.Diff) && !utf8.RuneStart(shown.Diff[end]) {
		end--
	}
	c.result.Text = shown.Diff[start:end]
	c.note("Change %s", summarize(shown.Recorded))
	if shown.Cut || end < len(shown.Diff) {
		c.continueWith(args.With(c.args, "byte_offset", int64(end)))
	}
	return nil
}

func (c *call) changeID(name string) domain.ChangeID { return domain.ChangeID(c.args.Int64(name)) }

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

func mayUndo(app *application.App) bool { return mayWrite(app) && app.History.Enabled() }

var undo = tool{
	name: "undo", title: "Undo", nature: alters, offered: mayUndo,
	description: "Take back the newest change that a file tool or command made, or change id. Restores bytes, modes and deleted files. An undo can itself be undone by id.",
	params: args.Params{
		{Name: "id", Type: args.Position},
		{Name: "since", Type: args.Position, Help: "This change and all after it"},
		{Name: "force", Type: args.Boolean, Help: "Even over later edits"},
	},
	run: func(c *call) error {
		change, err := c.app.History.Undo(c.ctx, guard.UndoRequest{ID: c.changeID("id"), Since: c.changeID("since"), Force: c.args.Bool("force")})
		if len(change.Steps) == 0 {
			return c.report(change, err, "The files were already as before; nothing had to change.")
		}
		return c.report(change, err, "Undid %s: %s.", changeList(change.Undoes), describeSteps(change.Steps, 20))
	},
}
