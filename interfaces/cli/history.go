package cli

import (
	"bufio"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

func newHistory(s *settings) *cobra.Command {
	var asJSON bool
	var path string
	var query application.HistoryQuery
	cmd := &cobra.Command{
		Use:     "history [ID]",
		Short:   "List changes, or show one as a diff",
		Long:    "Lists changes, newest first, or shows one as a diff.\nThe root is, unless set, the nearest enclosing directory that has history.",
		Example: "  mcp-sandbox history --path src\n  mcp-sandbox history 12",
		Args:    takes(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			id, err := parseID(args)
			if err != nil {
				return err
			}
			if query.Limit < 1 {
				return usagef("--limit is %d; it accepts a number from 1", query.Limit)
			}
			return s.once(assembly.OneLook, nearestWithHistory, func(ctx context.Context, box session) (err error) {
				ctx = guard.WithOperation(ctx, "history")
				if path != "" {
					if query.Path, err = listedPath(ctx, box, path); err != nil {
						return err
					}
				}
				if id != 0 {
					return showChange(ctx, box, id, query.Path, asJSON)
				}
				return listChanges(ctx, box, query, asJSON)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "Print JSON.")
	cmd.Flags().StringVar(&path, "path", "", "Only what is at or beneath this `path` in the root.")
	cmd.Flags().IntVarP(&query.Limit, "limit", "n", 20, "List at most this `many`.")
	cmd.Flags().Int64Var((*int64)(&query.Before), "before", 0, "List only changes older than this `id`.")
	return cmd
}

// parseID reads the optional ID argument.
func parseID(args []string) (domain.ChangeID, error) {
	if len(args) == 0 {
		return 0, nil
	}
	id, err := strconv.ParseInt(strings.TrimPrefix(args[0], "#"), 10, 64)
	if err != nil || id < 1 {
		return 0, usagef("%q is not the id of a change; '%s history' lists them", args[0], programName)
	}
	return domain.ChangeID(id), nil
}

func listChanges(ctx context.Context, box session, query application.HistoryQuery, asJSON bool) error {
	page, err := box.History.List(ctx, query)
	switch {
	case err != nil:
		return err
	case asJSON:
		changes := []changeJSON{}
		for _, change := range page.Changes {
			changes = append(changes, toJSON(change))
		}
		err = printJSON(changes)
	case len(page.Changes) == 0:
		note("no changes are recorded")
	default:
		err = printChanges(box, page.Changes)
	}
	if page.Next != 0 {
		note("for older changes, add --before %d", page.Next)
	}
	return err
}

func printChanges(box session, changes []guard.Recorded) error {
	const layout = "%*s  %-19s  %-16s  "
	out, colours := bufio.NewWriter(os.Stdout), paletteFor(os.Stdout)
	idWidth := max(len("ID"), len(fmt.Sprint(changes[0].ID)))
	heading := fmt.Sprintf(layout, idWidth, "ID", "TIME", "OPERATION")
	room := math.MaxInt
	if isTerminal(os.Stdout) {
		room = max(20, terminalWidth()-len(heading))
	}
	fmt.Fprintln(out, colours.paint(bold, heading+"WHAT"))
	for _, change := range changes {
		line := fmt.Sprintf(layout, idWidth, fmt.Sprint(change.ID), localTime(change.Time), escapeLine(change.Operation))
		tone := plain
		if change.Undone {
			tone = dim
		}
		fmt.Fprintln(out, colours.paint(tone, line+shorten(escapeLine(remarks(change)+summary(change, box.History.Outline(change.Change))), room)))
		if change.Detail != "" {
			const mostOfACommand = 200
			detail := shorten(escapeLine("$ "+change.Detail), min(room, mostOfACommand))
			fmt.Fprintln(out, strings.Repeat(" ", len(heading))+colours.paint(dim, detail))
		}
	}
	return out.Flush()
}

func remarks(change guard.Recorded) string {
	var text string
	if change.Undone {
		text += "[undone] "
	}
	if change.IsPartlyUndone() {
		text += "[partly undone] "
	}
	if change.TooLarge {
		text += "[too large to undo] "
	}
	if change.Revert {
		text += "[revert] "
	}
	if change.Unsure {
		text += "[may hold your own edits] "
	}
	if len(change.Undoes) > 0 {
		text += "[undoes " + joinIDs(change.Undoes) + "] "
	}
	return text
}

// summary names one file, and sums up the rest.
func summary(change guard.Recorded, outline domain.Outline) string {
	parts := wording.Asides(outline)
	if len(outline.Files) > 0 {
		files := wording.Files(outline, 1)[0]
		if more := len(outline.Files) - 1 + change.Withheld; more > 0 {
			files += fmt.Sprintf(" and %d more", more)
		}
		parts = append([]string{files}, parts...)
	}
	return strings.Join(parts, "; ")
}

func joinIDs(ids []domain.ChangeID) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ", ")
}

// listedPath takes a path from the root, as history prints it. If nothing has changed there, it takes it from here, as undo does.
func listedPath(ctx context.Context, box session, raw string) (domain.RelativePath, error) {
	if path, err := domain.NewRelativePath(filepath.ToSlash(raw)); err == nil && box.hasChanges(ctx, path) {
		return path, nil
	}
	return box.typedPath(ctx, "history", raw)
}

func showChange(ctx context.Context, box session, id domain.ChangeID, path domain.RelativePath, asJSON bool) error {
	change, diff, _, err := wording.Diff(ctx, box.History, id, path, 0, 0)
	if err != nil {
		return err
	}
	if asJSON {
		described := toJSON(change)
		described.Diff = diff
		return printJSON(described)
	}
	out, colours := bufio.NewWriter(os.Stdout), paletteFor(os.Stdout)
	heading := fmt.Sprintf("change %d  %s  %s %s", id, localTime(change.Time), change.Operation, remarks(change))
	fmt.Fprintln(out, colours.paint(yellow, escapeLine(strings.TrimSpace(heading))))
	if change.Detail != "" {
		fmt.Fprintln(out, "$ "+escapeLine(change.Detail))
	}
	fmt.Fprintln(out)
	for line := range strings.Lines(diff) {
		fmt.Fprintln(out, colours.paint(diffStyle(line), escapeText(strings.TrimSuffix(line, "\n"))))
	}
	if change.Withheld > 0 {
		note("the policy withholds %d more paths", change.Withheld)
	}
	return out.Flush()
}

func diffStyle(line string) style {
	switch {
	case strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "diff "):
		return bold
	case line[0] == '#':
		return yellow
	case line[0] == '+':
		return green
	case line[0] == '-':
		return red
	case line[0] == '@':
		return cyan
	}
	return plain
}

type changeJSON struct {
	ID        domain.ChangeID   `json:"id"`
	Time      time.Time         `json:"time"`
	Door      domain.Door       `json:"door"`
	Operation string            `json:"operation"`
	Command   string            `json:"command,omitempty"`
	Steps     []stepJSON        `json:"steps"`
	Withheld  int               `json:"withheld,omitempty"`
	Undone    bool              `json:"undone"`
	Partly    bool              `json:"partly_undone,omitempty"`
	Undoes    []domain.ChangeID `json:"undoes,omitempty"`
	TooLarge  bool              `json:"too_large,omitempty"`
	Revert    bool              `json:"revert,omitempty"`
	Unsure    bool              `json:"unsure,omitempty"`
	Diff      string            `json:"diff,omitempty"`
}

type stepJSON struct {
	Action string `json:"action"`
	Path   string `json:"path"`
	From   string `json:"from,omitempty"`
}

func stepToJSON(step domain.Step) stepJSON {
	described := stepJSON{Action: step.Verb(), Path: step.Path.String()}
	if step.Action == domain.Move {
		described.From = step.From.String()
	}
	return described
}

func toJSON(change guard.Recorded) changeJSON {
	steps := make([]stepJSON, len(change.Steps))
	for i, step := range change.Steps {
		steps[i] = stepToJSON(step)
	}
	return changeJSON{
		ID: change.ID, Time: change.Time, Door: change.Door, Operation: change.Operation, Command: change.Detail, Steps: steps,
		Withheld: change.Withheld, Undone: change.Undone, Partly: change.IsPartlyUndone(),
		Undoes: change.Undoes, TooLarge: change.TooLarge, Revert: change.Revert, Unsure: change.Unsure,
	}
}
