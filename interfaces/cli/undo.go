package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

func newUndo(s *settings) *cobra.Command {
	var asJSON bool
	var since, path string
	var request guard.UndoRequest
	cmd := &cobra.Command{
		Use:   "undo [ID]",
		Short: "Take a change back",
		Long: `Takes back the newest change, or the one with this ID.
An undo is a change too, so it can be undone by its own ID.
The root is, unless set, the nearest enclosing directory that has history.`,
		Example: "  mcp-sandbox undo\n  mcp-sandbox undo --since 2h --path src --dry-run",
		Args:    takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if request.ID, err = parseID(args); err == nil && cmd.Flags().Changed("since") {
				request.Since, request.SinceTime, err = parseSince(since, time.Now())
			}
			if err != nil {
				return err
			}
			use := assembly.OneCall
			if request.DryRun {
				use = assembly.OneLook
			}
			return s.once(use, nearestWithHistory, func(ctx context.Context, box session) (err error) {
				if cmd.Flags().Changed("path") {
					if path == "" { // an unset variable in a script must not widen the undo to everything
						return usagef("--path is empty")
					}
					if request.Path, err = box.changedPath(ctx, "undo", path); err != nil {
						return err
					}
				}
				done, err := box.History.UndoAcross(guard.AsOwner(guard.WithOperation(ctx, "undo")), request, func(root string) *application.App {
					return box.twinRoot(ctx, root)
				})
				change := done.Change
				if err == nil && done.TwinRoot != "" {
					defer note("%s", wording.TwinUndone(done))
				}
				switch {
				case err != nil:
					return err
				case asJSON:
					return printJSON(toJSON(guard.Recorded{Change: change}))
				}
				return printPayload(describeUndo(change, box.History.Outline(change)))
			})
		},
	}
	cmd.Flags().StringVar(&since, "since", "", "Take back everything from this `point` on: "+sinceHelp)
	cmd.Flags().StringVar(&path, "path", "", "Take back only the file or folder at this `path`.")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "Say what would happen, and change nothing.")
	cmd.Flags().BoolVar(&request.Force, "force", false, "Overwrite what was changed afterwards; history keeps it.")
	cmd.Flags().BoolVar(&asJSON, "json", false, "Print JSON.")
	return cmd
}

func describeUndo(change domain.Change, outline domain.Outline) string {
	const mostListed = 20
	if len(change.Steps) == 0 {
		return "The files were already as they had been.\n"
	}
	undone := joinIDs(change.Undoes)
	if len(change.Parts) > 0 {
		undone = "part of " + undone
	}
	heading := fmt.Sprintf("Undid %s, as change %d:", undone, change.ID)
	if change.ID == 0 {
		heading = fmt.Sprintf("Would undo %s:", undone)
	}
	return strings.Join(slices.Concat([]string{heading}, wording.Files(outline, mostListed), wording.Asides(outline)), "\n  ") + "\n"
}
