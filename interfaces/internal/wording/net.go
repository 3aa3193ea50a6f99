package wording

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// NetDiff returns the summary of some changes and their net diff, from byte start on, and within maxBytes unless that is zero.
func NetDiff(ctx context.Context, history *application.History, request guard.NetRequest, start, maxBytes int) (diff string, cut bool, err error) {
	page := page{skip: start, maxBytes: maxBytes}
	err = history.Net(ctx, request, func(net *guard.Net, files iter.Seq[application.FileDiff]) error {
		page.add(NetSummary(net, UTC))
		for file := range files {
			if !page.add(Patch(file)) {
				break
			}
		}
		return nil
	})
	return string(page.text), page.cut, err
}

// UTC writes a time for a program, and "" for one that is not known.
func UTC(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// NetSummary is the lines that come before a net diff. Each starts with "#", which git apply passes over.
func NetSummary(net *guard.Net, format func(time.Time) string) string {
	const mostListed = 50
	lines := []string{NetHeading(net, format)}
	for _, phrase := range Files(domain.Outline{Files: netFiles(net)}, mostListed) {
		lines = append(lines, "  "+phrase)
	}
	return comments(append(lines, NetRemarks(net)...))
}

// NetHeading says which changes a net diff is of, and counts its files.
func NetHeading(net *guard.Net, format func(time.Time) string) string {
	if len(net.Changes) == 0 {
		return "No changes are recorded."
	}
	oldest, newest := net.Changes[0], net.Changes[len(net.Changes)-1]
	span := fmt.Sprintf("Changes %d to %d, from %s to %s", oldest.ID, newest.ID, format(oldest.Time), format(newest.Time))
	if len(net.Changes) == 1 {
		span = fmt.Sprintf("Change %d, at %s", oldest.ID, format(oldest.Time))
	}
	counts := map[string]int{}
	for _, step := range netFiles(net) {
		counts[step.Verb()]++
	}
	var phrases []string
	for _, verb := range []string{"modified", "created", "deleted", "moved"} {
		if counts[verb] > 0 {
			phrases = append(phrases, fmt.Sprintf("%d %s", counts[verb], verb))
		}
	}
	if len(phrases) == 0 {
		return span + ": none of your files differs."
	}
	return span + ": " + strings.Join(phrases, ", ") + "."
}

// netFiles leaves out the directories that were made or removed along with something in them.
func netFiles(net *guard.Net) (steps []domain.Step) {
	holds := map[domain.RelativePath]bool{}
	for _, step := range net.Outline.Files {
		holds[step.Path.Parent()], holds[step.Origin().Parent()] = true, true
	}
	for _, step := range net.Outline.Files {
		comesOrGoes := step.Action == domain.Set && (step.Before.Kind == domain.Directory) != (step.After.Kind == domain.Directory)
		if !comesOrGoes || !holds[step.Path] {
			steps = append(steps, step)
		}
	}
	return steps
}

// NetRemarks words all that a net diff does not show as a file.
func NetRemarks(net *guard.Net) []string {
	remarks := Asides(net.Outline)
	if len(net.Mixed) > 0 {
		remarks = append(remarks, "Someone else changed these between two of the changes, and the diff includes that: "+some(net.Mixed, Path))
	}
	if net.Withheld > 0 {
		remarks = append(remarks, Count(net.Withheld, "path", "paths")+" hidden by the sandbox's rules")
	}
	return remarks
}

// Patches is the Patch of each file.
func Patches(files []application.FileDiff) string {
	var all strings.Builder
	for _, file := range files {
		all.WriteString(Patch(file))
	}
	return all.String()
}

// Patch writes one file's difference as git does. What git has no form for is a line that starts with "#".
func Patch(file application.FileDiff) string {
	before, after := file.Before, file.After
	if before.Kind == domain.Directory || after.Kind == domain.Directory {
		return heading(file.Step, false)
	}
	var header, remark string
	isShown := file.Content == application.TextContent || file.Content == application.DecodedContent
	switch {
	case before.Kind == domain.Missing && isShown:
		header = "new file mode " + gitMode(after) + "\n"
	case after.Kind == domain.Missing && isShown:
		header = "deleted file mode " + gitMode(before) + "\n"
	case before.Kind == after.Kind && gitMode(before) != gitMode(after),
		before.Kind == domain.Link && file.Action == domain.Move: // or git apply takes the link to be still there
		header = "old mode " + gitMode(before) + "\nnew mode " + gitMode(after) + "\n"
	}
	if file.Action == domain.Move {
		header += "rename from " + gitName(file.From.String()) + "\nrename to " + gitName(file.Path.String()) + "\n"
	}
	reason := map[application.ContentDiff]string{
		application.DecodedContent: ", shown in UTF-8", application.BinaryContent: ", binary", application.UnreadContent: ", too large to show or not kept",
	}[file.Content]
	if reason != "" || before.Kind == after.Kind && before.Mode != after.Mode && gitMode(before) == gitMode(after) {
		verb := domain.Step{Action: domain.Set, Before: before, After: after}.Verb()
		remark = fmt.Sprintf("# %s %q: %s to %s%s\n", verb, file.Path, summaryOf(before), summaryOf(after), reason)
	}
	if header+file.Unified == "" {
		return remark
	}
	return remark + "diff --git " + gitName("a/"+file.Origin().String()) + " " + gitName("b/"+file.Path.String()) + "\n" + header + file.Unified
}

func gitName(name string) string { return strings.TrimSuffix(text.QuoteName(name), "\t") }

func gitMode(state domain.State) string {
	switch {
	case state.Kind == domain.Link:
		return "120000"
	case state.Mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}
