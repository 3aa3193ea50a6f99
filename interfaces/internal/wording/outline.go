package wording

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// OneLine quotes a name or a command if it could otherwise pass for more lines, or for other text than it is.
func OneLine(text string) string {
	if !utf8.ValidString(text) || strings.HasPrefix(text, `"`) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// Count returns "1 file" or "2 files".
func Count[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.FormatInt(int64(n), 10) + " " + many
}

// Path is OneLine for a path.
func Path(path domain.RelativePath) string { return OneLine(path.String()) }

// stepPhrase says what a step did, as in "moved a to b".
func stepPhrase(step domain.Step) string {
	if step.Action == domain.Move {
		return "moved " + Path(step.From) + " to " + Path(step.Path)
	}
	if step.Before.Kind == domain.Missing && step.After.Kind == domain.Missing {
		return "left " + Path(step.Path) + " as it was"
	}
	return step.Verb() + " " + Path(step.Path)
}

// Files names up to most of an outline's files, and counts the rest.
func Files(outline domain.Outline, most int) (phrases []string) {
	for _, step := range application.NotableSteps(outline.Files, most) {
		phrases = append(phrases, stepPhrase(step))
	}
	if more := len(outline.Files) - most; more > 0 {
		phrases = append(phrases, fmt.Sprintf("and %d more", more))
	}
	return phrases
}

// Outline is Files and Asides in one line.
func Outline(outline domain.Outline, most int) string {
	parts := Asides(outline)
	if len(outline.Files) > 0 {
		parts = append([]string{strings.Join(Files(outline, most), ", ")}, parts...)
	}
	return strings.Join(parts, "; ")
}

// Asides words what an outline does not list: a phrase for each repository, and one for ignored output.
func Asides(outline domain.Outline) (phrases []string) {
	const mostRepositories, mostIgnored = 5, 3
	for _, activity := range outline.Git[:min(mostRepositories, len(outline.Git))] {
		phrases = append(phrases, gitActivity(activity))
	}
	if more := len(outline.Git) - mostRepositories; more > 0 {
		phrases = append(phrases, "git: "+Count(more, "more repository", "more repositories"))
	}
	if len(outline.IgnoredIn) > 0 {
		phrases = append(phrases, fmt.Sprintf("%s that git ignores (%s)", Count(outline.Ignored, "file", "files"), first(mostIgnored, outline.IgnoredIn, Path)))
	}
	return phrases
}

func gitActivity(a domain.GitActivity) string {
	const mostRefs = 3
	label, place := "git", a.Repository
	if place.Name() == ".git" {
		place = place.Parent()
	}
	if !place.IsRoot() {
		label += " in " + Path(place)
	}
	var phrases []string
	if a.Created {
		phrases = append(phrases, "repository created")
	}
	switch {
	case a.Removed:
		phrases = append(phrases, "repository removed")
	case len(a.Refs) > 0:
		phrases = append(phrases, first(mostRefs, a.Refs, refChange))
	case a.Created:
	case a.Staged:
		phrases = append(phrases, "the index changed")
	default:
		phrases = append(phrases, fmt.Sprintf("%d of its own files changed", a.Files))
	}
	return label + ": " + strings.Join(phrases, ", ")
}

func refChange(change domain.RefChange) string {
	ref, from, to := shortRef(change.Name), shortRef(change.From), shortRef(change.To)
	switch {
	case change.From == "":
		return ref + " created at " + to
	case change.To == "":
		return ref + " deleted from " + from
	}
	return ref + " moved from " + from + " to " + to
}

func shortRef(ref string) string {
	const shortID, longestName = 7, 80
	if len(ref) >= 40 && strings.Trim(ref, "0123456789abcdef") == "" {
		return ref[:shortID]
	}
	for _, prefix := range [][2]string{{"refs/heads/", ""}, {"refs/tags/", "tag "}, {"refs/remotes/", ""}, {"refs/", ""}} {
		if rest, ok := strings.CutPrefix(ref, prefix[0]); ok {
			ref = prefix[1] + rest
			break
		}
	}
	return OneLine(ref[:min(len(ref), longestName)])
}

// TwinUndone says what an undo does in the other root of a move between two.
func TwinUndone(done guard.Undone) string {
	const mostNamed = 5
	return fmt.Sprintf("That goes for the other half of the move too, in %s: %s.", OneLine(done.TwinRoot), Outline(domain.Outline{Files: done.TwinChange.Steps}, mostNamed))
}
