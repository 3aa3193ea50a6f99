package wording

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// Diff returns a change and what it did at or beneath path as one unified diff, from byte start on, and within maxBytes unless that is zero.
func Diff(
	ctx context.Context, history *application.History, id domain.ChangeID, path domain.RelativePath, start, maxBytes int,
) (change guard.Recorded, diff string, cut bool, err error) {
	page := page{skip: start, maxBytes: maxBytes}
	change, outline, err := history.Review(ctx, id, path, func(step domain.Step, lines string) bool {
		return page.add(heading(step, lines != "") + lines)
	})
	page.add(comments(Asides(outline)))
	return change, string(page.text), page.cut, err
}

// page is the text after the first skip bytes. Unless maxBytes is zero, it ends at the last line that fits in that, or within a longer one.
type page struct {
	skip     int
	maxBytes int
	text     []byte
	cut      bool
}

// add reports whether there is room for more.
func (p *page) add(lines string) bool {
	if p.cut {
		return false
	}
	skipped := min(p.skip, len(lines))
	p.skip, lines = p.skip-skipped, lines[skipped:]
	if p.maxBytes == 0 || len(p.text)+len(lines) <= p.maxBytes {
		p.text = append(p.text, lines...)
		return true
	}
	p.text, p.cut = text.TrimPartialRune(append(p.text, lines[:p.maxBytes-len(p.text)]...)), true
	if end := bytes.LastIndexByte(p.text, '\n'); end >= 0 {
		p.text = p.text[:end+1]
	}
	return false
}

func comments(lines []string) string {
	var all strings.Builder
	for _, line := range lines {
		all.WriteString("# " + line + "\n")
	}
	return all.String()
}

// heading is a line that starts with "#", for what a diff of text does not show.
func heading(step domain.Step, hasText bool) string {
	before, after := step.Before, step.After
	switch {
	case step.Action == domain.Move:
		return fmt.Sprintf("# moved %s %q to %q\n", after.Kind, step.From, step.Path)
	case step.Action == domain.Append:
		return fmt.Sprintf("# appended %d bytes to %q\n", after.Size-before.Size, step.Path)
	case step.Action == domain.Truncate:
		return fmt.Sprintf("# cut the last %d bytes from %q\n", before.Size-after.Size, step.Path)
	case before == after && !step.IsLost():
		return fmt.Sprintf("# left %q as it was\n", step.Path)
	case hasText && before.Kind != domain.Link && after.Kind != domain.Link && (before.Kind != after.Kind || before.Mode == after.Mode):
		return ""
	}
	return fmt.Sprintf("# %s %q: %s to %s\n", step.Verb(), step.Path, summaryOf(before), summaryOf(after))
}

func summaryOf(state domain.State) string {
	switch state.Kind {
	case domain.File:
		return fmt.Sprintf("file (%s, mode %04o)", domain.FormatSize(state.Size), uint32(state.Mode.Perm()))
	case domain.Directory:
		return fmt.Sprintf("directory (mode %04o)", uint32(state.Mode.Perm()))
	case domain.Link:
		return fmt.Sprintf("link (%q)", state.Target)
	default:
		return "nothing"
	}
}
