package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
)

func newUndo(s *settings) *cobra.Command {
	var asJSON bool
	var since string
	var request guard.UndoRequest
	cmd := &cobra.Command{
		Use:   "undo [ID]",
		Short: "Take a change back",
		Long: `Takes back the newest change, or the one with this ID.
An undo is a change too, so it can be undone by its own ID.
The root is, unless set, the nearest enclosing directory that has history.`,
		Example: "  mcp-sandbox undo\n  mcp-sandbox undo --since 12",
		Args:    takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if request.ID, err = parseID(args); err == nil && cmd.Flags().Changed("since") {
				request.Since, err = parseID([]string{since})
			}
			if err != nil {
				return err
			}
			return s.once(assembly.OneCall, nearestWithHistory, func(ctx context.Context, box session) error {
				change, err := box.History.Undo(guard.WithOperation(ctx, "undo"), request)
				switch {
				case err != nil:
					return err
				case asJSON:
					return printJSON(toJSON(guard.Recorded{Change: change}))
				}
				return printPayload(describeUndo(change))
			})
		},
	}
	cmd.Flags().StringVar(&since, "since", "", "Take back the change with this `id` and all after it.")
	cmd.Flags().BoolVar(&request.Force, "force", false, "Overwrite what was changed afterwards; history keeps it.")
	cmd.Flags().BoolVar(&asJSON, "json", false, "Print JSON.")
	return cmd
}

func describeUndo(change domain.Change) string {
	const mostListed = 20
	if len(change.Steps) == 0 {
		return "The files were already as they had been.\n"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Undid %s, as change %d:\n", joinIDs(change.Undoes), change.ID)
	for _, step := range application.NotableSteps(change.Steps, mostListed) {
		fmt.Fprintf(&text, "  %s\n", escapeLine(describeStep(step)))
	}
	if more := len(change.Steps) - mostListed; more > 0 {
		fmt.Fprintf(&text, "  and %d more\n", more)
	}
	return text.String()
}
