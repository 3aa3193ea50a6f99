package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

func newDiff(s *settings) *cobra.Command {
	var asJSON, stat bool
	var since string
	cmd := &cobra.Command{
		Use:   "diff [PATH...]",
		Short: "Show what the assistant did, as one net diff",
		Long: `Shows the net effect of the latest stretch of work, back to a pause of
30 minutes, and says which changes those are.
The root is, unless set, the nearest enclosing directory that has history.`,
		Example: "  mcp-sandbox diff --stat\n  mcp-sandbox diff --since 2h src",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var request guard.NetRequest
			if cmd.Flags().Changed("since") {
				if request.Since, request.SinceTime, err = parseSince(since, time.Now()); err != nil {
					return err
				}
			}
			show := printNetDiff
			if asJSON {
				show = func(net *guard.Net, files iter.Seq[application.FileDiff]) error {
					return printJSON(netToJSON(net, files, !stat))
				}
			} else if stat {
				show = printStat
			}
			return s.once(assembly.OneLook, nearestWithHistory, func(ctx context.Context, box session) error {
				for _, arg := range args {
					path, err := box.changedPath(ctx, "history", arg)
					if err != nil {
						return err
					}
					request.Paths = append(request.Paths, path)
				}
				return box.History.Net(guard.WithOperation(ctx, "history"), request, show)
			})
		},
	}
	cmd.Flags().StringVar(&since, "since", "", "Start at this `point`: "+sinceHelp)
	cmd.Flags().BoolVar(&stat, "stat", false, "Count each file's changed lines, and leave the lines out.")
	cmd.Flags().BoolVar(&asJSON, "json", false, "Print JSON.")
	return cmd
}

// printNetDiff leaves the bytes alone for a pipe or a file, so that git apply can read them.
func printNetDiff(net *guard.Net, files iter.Seq[application.FileDiff]) error {
	out, colours, forPerson := bufio.NewWriter(os.Stdout), paletteFor(os.Stdout), isTerminal(os.Stdout)
	write := func(text string) (err error) {
		if !forPerson {
			_, err = out.WriteString(text)
			return err
		}
		for line := range strings.Lines(text) {
			_, err = fmt.Fprintln(out, colours.paint(diffStyle(line), escapeText(strings.TrimSuffix(line, "\n"))))
		}
		return err
	}
	_ = write(wording.NetSummary(net, localTime)) // a failure shows again below
	for file := range files {
		if err := write(wording.Patch(file)); err != nil {
			return err
		}
	}
	return out.Flush()
}

func printStat(net *guard.Net, all iter.Seq[application.FileDiff]) error {
	const widestName, longestBar = 60, 30
	var files []application.FileDiff
	var width, most, added, removed int
	for file := range all {
		if file.Before.Kind != domain.Directory && file.After.Kind != domain.Directory {
			file.Unified = ""
			files, width = append(files, file), max(width, utf8.RuneCountInString(statName(file)))
			most, added, removed = max(most, file.Added+file.Removed), added+file.Added, removed+file.Removed
		}
	}
	out, colours := bufio.NewWriter(os.Stdout), paletteFor(os.Stdout)
	bar := func(tone style, sign string, lines int) string {
		if most > longestBar {
			lines = (lines*longestBar + most - 1) / most
		}
		return colours.paint(tone, strings.Repeat(sign, lines))
	}
	fmt.Fprintln(out, colours.paint(yellow, wording.NetHeading(net, localTime)))
	for _, file := range files {
		amount := fmt.Sprintf("%*d %s", len(fmt.Sprint(most)), file.Added+file.Removed, bar(green, "+", file.Added)+bar(red, "-", file.Removed))
		if file.Content == application.BinaryContent || file.Content == application.UnreadContent {
			amount = domain.FormatSize(file.Before.Size) + " to " + domain.FormatSize(file.After.Size)
		}
		fmt.Fprintf(out, " %-*s | %s\n", min(width, widestName), statName(file), strings.TrimRight(amount, " "))
	}
	if len(files) > 0 {
		fmt.Fprintf(out, " %s, %s added, %d removed\n", wording.Count(len(files), "file", "files"), wording.Count(added, "line", "lines"), removed)
	}
	for _, remark := range wording.NetRemarks(net) {
		fmt.Fprintln(out, escapeLine(remark))
	}
	return out.Flush()
}

func statName(file application.FileDiff) string {
	if file.Action == domain.Move {
		return escapeLine(file.From.String() + " => " + file.Path.String())
	}
	return escapeLine(file.Path.String())
}

type netJSON struct {
	Changes  []domain.ChangeID `json:"changes"`
	Start    time.Time         `json:"start,omitzero"`
	End      time.Time         `json:"end,omitzero"`
	Files    []fileJSON        `json:"files"`
	Git      []string          `json:"git,omitempty"`
	Ignored  int               `json:"ignored,omitempty"`
	Withheld int               `json:"withheld,omitempty"`
}

type fileJSON struct {
	stepJSON
	Kind    string `json:"kind"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
	Unread  bool   `json:"unread,omitempty"`
	Mixed   bool   `json:"mixed,omitempty"`
	Diff    string `json:"diff,omitempty"`
}

func netToJSON(net *guard.Net, files iter.Seq[application.FileDiff], withDiffs bool) netJSON {
	described := netJSON{Changes: []domain.ChangeID{}, Files: []fileJSON{}, Ignored: net.Outline.Ignored, Withheld: net.Withheld}
	for activity := range slices.Chunk(net.Outline.Git, 1) {
		described.Git = append(described.Git, wording.Asides(domain.Outline{Git: activity})...)
	}
	for _, change := range net.Changes {
		described.Changes, described.Start, described.End = append(described.Changes, change.ID), net.Changes[0].Time, change.Time
	}
	for file := range files {
		one := fileJSON{
			stepJSON: stepToJSON(file.Step), Kind: cmp.Or(file.After.Kind, file.Before.Kind).String(), Added: file.Added, Removed: file.Removed,
			Binary: file.Content == application.BinaryContent, Unread: file.Content == application.UnreadContent, Mixed: file.Mixed,
		}
		if withDiffs {
			one.Diff = wording.Patch(file)
		}
		described.Files = append(described.Files, one)
	}
	return described
}
