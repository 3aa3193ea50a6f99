package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

func newApprove(s *settings) *cobra.Command {
	var all, discard bool
	cmd := &cobra.Command{
		Use:   "approve [PATH...]",
		Short: "Decide on what commands wrote to protected and secret paths",
		Long: `What a command writes to a Protected or Secret path is held, not applied.
This shows each held change as a diff, and asks whether to apply it.
With paths, only what is held at or beneath them counts.
An approval is a change, which 'mcp-sandbox undo' takes back.
The root is, unless set, the nearest enclosing directory that has history.`,
		Example: "  mcp-sandbox approve\n  mcp-sandbox approve --all .vscode\n  mcp-sandbox approve --discard",
		RunE: func(_ *cobra.Command, args []string) error {
			return s.once(assembly.OneCall, nearestWithHistory, func(ctx context.Context, box session) error {
				list, err := heldAt(ctx, box, args)
				var chosen decisions
				switch {
				case err != nil:
					return err
				case len(list) == 0:
					return printPayload("Nothing is held.\n")
				case discard:
					chosen.discard = changesOf(list)
				case all:
					chosen = approveAll(list)
				default:
					if chosen, err = ask(ctx, list); err != nil {
						return err
					}
				}
				if err := chosen.carryOut(ctx, box); err != nil || chosen.left == 0 || !all {
					return err
				}
				return exitCode(exitFailure)
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "Apply everything without asking, except where the file has changed since.")
	cmd.Flags().BoolVar(&discard, "discard", false, "Drop what is held, for good, without asking.")
	return cmd
}

// heldAt fails if a path has nothing held, so that a typing mistake is not taken for success.
func heldAt(ctx context.Context, box session, paths []string) (chosen []application.HeldDiff, err error) {
	list, err := box.Held.List(ctx)
	if err != nil || len(paths) == 0 {
		return list, err
	}
	wanted := map[domain.RelativePath]bool{}
	for _, raw := range paths {
		path, err := box.typedPath(ctx, "approve", raw)
		if err != nil {
			return nil, err
		}
		found := false
		for _, one := range list {
			if one.Path.Within(path) {
				wanted[one.Path], found = true, true
			}
		}
		if !found {
			return nil, domain.FileNotFound.Errorf("nothing is held at %q", path)
		}
	}
	for _, one := range list {
		if wanted[one.Path] {
			chosen = append(chosen, one)
		}
	}
	return chosen, nil
}

type decisions struct {
	approve, discard []domain.HeldChange
	left             int
}

func changesOf(list []application.HeldDiff) (changes []domain.HeldChange) {
	for _, one := range list {
		changes = append(changes, one.HeldChange)
	}
	return changes
}

func approveAll(list []application.HeldDiff) (chosen decisions) {
	for _, one := range list {
		if one.IsOvertaken() {
			note("%q has changed since this was held, so it is not overwritten unseen; run 'mcp-sandbox approve' to see the difference", one.Path)
			chosen.left++
		} else {
			chosen.approve = append(chosen.approve, one.HeldChange)
		}
	}
	return chosen
}

// ask leaves the rest held when the input ends.
func ask(ctx context.Context, list []application.HeldDiff) (chosen decisions, err error) {
	answers := make(chan string)
	go func() { // a read cannot be cancelled, and an interrupt must still end the program
		defer close(answers)
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			answers <- strings.ToLower(strings.TrimSpace(lines.Text()))
		}
	}()
	for i, one := range list {
		showHeld(os.Stdout, one)
		for understood := false; !understood; {
			fmt.Printf("(%d/%d) Apply this? [y]es, [N]o and keep it held, [d]iscard it: ", i+1, len(list))
			var answer string
			select {
			case answer = <-answers:
			case <-ctx.Done():
				return chosen, ctx.Err()
			}
			fmt.Println()
			switch understood = true; answer {
			case "y", "yes":
				chosen.approve = append(chosen.approve, one.HeldChange)
			case "d", "discard":
				chosen.discard = append(chosen.discard, one.HeldChange)
			case "", "n", "no":
				chosen.left++
			default:
				understood = false
			}
		}
	}
	return chosen, nil
}

// showHeld escapes all that a command wrote, even for a pipe: this is what the person decides by.
func showHeld(out io.Writer, one application.HeldDiff) {
	colours := paletteFor(os.Stdout)
	fmt.Fprintln(out, colours.paint(yellow, escapeLine(fmt.Sprintf("%s (%s): %s", one.Path, one.Rule, describeHeld(one.HeldChange)))))
	fmt.Fprintln(out, colours.paint(dim, escapeLine(fmt.Sprintf("held %s  $ %s", one.Time.Local().Format(time.DateTime), one.Command))))
	if one.IsOvertaken() {
		fmt.Fprintln(out, colours.paint(red, "The file has changed since this was held. The diff is against the file as it is now."))
	}
	if one.Unshown && one.Change != 0 {
		fmt.Fprintf(out, "The rest of what that command did, change %d, was undone.\n", one.Change)
	}
	if one.Opaque {
		fmt.Fprintf(out, "It cannot be shown as text: %s, SHA-256 %s.\n", domain.FormatSize(one.After.Size), one.After.Digest)
	}
	for line := range strings.Lines(one.Diff) {
		fmt.Fprintln(out, colours.paint(diffStyle(line), escapeText(strings.TrimSuffix(line, "\n"))))
	}
}

func describeHeld(change domain.HeldChange) string {
	before, after := domain.State{Kind: change.Real.Kind, Mode: change.Real.Mode}, domain.State{Kind: change.Kind, Mode: change.After.Mode}
	if change.Appends {
		return "add to its end" + wording.NewMode(before, after)
	}
	return wording.Alteration(before, after)
}

func (d decisions) carryOut(ctx context.Context, box session) error {
	change, err := box.Held.Approve(ctx, d.approve)
	if err != nil {
		return err
	}
	switch {
	case change.ID != 0:
		listHeld(fmt.Sprintf("Applied, as change %d:", change.ID), d.approve)
	case len(d.approve) > 0:
		listHeld("Applied:", d.approve)
	}
	if err := box.Held.Discard(ctx, d.discard); err != nil {
		return err
	}
	if len(d.discard) > 0 {
		listHeld("Discarded:", d.discard)
	}
	if d.left > 0 {
		fmt.Printf("Still held: %d.\n", d.left)
	}
	return nil
}

func listHeld(heading string, changes []domain.HeldChange) {
	fmt.Println(heading)
	for _, change := range changes {
		fmt.Println("  " + escapeLine(change.Path.String()))
	}
}
