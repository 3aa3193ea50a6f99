package application

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// The first release gave its callers finished text. It is frozen here for the deprecated names that
// still promise it. What users see is worded in interfaces.

// Listing is one page of a directory, a tree or a search, one item a line.
//
// Deprecated: Use Coverage.
type Listing struct {
	Text  string
	Count int // lines in Text
	Next  int // the offset that continues a cut result, or 0
	Depth int // if a tree's deeper levels had to be folded, the last that is shown in full

	// Of what the work met on its way:
	Withheld   int // entries that the policy hides
	Ignored    int // entries that .gitignore files leave out
	Unreadable int // entries that could not be opened
	Binary     int // files that were not searched
	Clipped    int // lines that are shown in part

	TimedOut  bool                // the deadline came first, so the result is partial
	StoppedAt domain.RelativePath // how far the work had come by then
}

// List gives each entry's kind, name, size and modified time.
//
// Deprecated: Use Directory.
func (f *Files) List(ctx context.Context, request ListRequest) (Listing, error) {
	return f.listing(request.Offset, func(p *page) (Coverage, error) {
		found, err := f.Directory(ctx, request)
		for i := 0; i < len(found.Entries) && p.addEntry(found.Entries[i]); {
			i++
		}
		return Coverage{Withheld: found.Withheld}, err
	})
}

// Tree indents each entry under its directory.
//
// Deprecated: Use Outline.
func (f *Files) Tree(ctx context.Context, request TreeRequest) (Listing, error) {
	return f.listing(request.Offset, func(p *page) (Coverage, error) { return f.Outline(ctx, request, nodeSize, p.addNode) })
}

// SearchFiles gives one path a line.
//
// Deprecated: Use Find.
func (f *Files) SearchFiles(ctx context.Context, request SearchFilesRequest) (Listing, error) {
	return f.listing(request.Offset, func(p *page) (Coverage, error) { return f.Find(ctx, request, p.addPath) })
}

// SearchContent gives matches as path:line:text and their context as path-line-text.
//
// Deprecated: Use Grep.
func (f *Files) SearchContent(ctx context.Context, request SearchContentRequest) (Listing, error) {
	return f.listing(request.Offset, func(p *page) (Coverage, error) { return f.Grep(ctx, request, p.addMatch) })
}

func (f *Files) listing(offset int, fill func(*page) (Coverage, error)) (Listing, error) {
	p := &page{budget: f.guard.Limits().MaxOutput}
	c, err := fill(p)
	if err != nil {
		return Listing{}, err
	}
	listing := Listing{
		Text: string(p.text), Count: p.lines, Clipped: p.clipped, Depth: c.Depth, TimedOut: c.TimedOut, StoppedAt: c.StoppedAt,
		Withheld: c.Withheld, Ignored: c.Ignored, Unreadable: c.Unreadable, Binary: c.Binary,
	}
	if p.full {
		listing.Next = offset + p.lines
	}
	return listing, nil
}

// page keeps as many lines as fit in one result.
type page struct {
	budget  int
	text    []byte
	lines   int
	clipped int // lines that are shown in part
	full    bool
}

// add takes the next line, and reports whether there was room for it.
func (p *page) add(line []byte, clipped bool) bool {
	if p.lines > 0 {
		if p.full = p.full || len(p.text)+1+len(line) > p.budget; p.full {
			return false
		}
		p.text = append(p.text, '\n')
	} else if len(line) > p.budget { // a page must make progress
		line, clipped = text.TrimPartialRune(line[:p.budget]), true
	}
	p.text, p.lines = append(p.text, line...), p.lines+1
	if clipped {
		p.clipped++
	}
	return true
}

func (p *page) addEntry(entry domain.Entry) bool {
	label, size := "[FILE] ", "-"
	switch entry.Kind {
	case domain.Directory:
		label = "[DIR] "
	case domain.Link:
		label = "[LINK] "
	case domain.File:
		size = domain.FormatSize(entry.Size)
	default:
		size = entry.Kind.String()
	}
	line := append(make([]byte, 0, 128), label+listedName(entry.Path.Name())+"  "+size+"  "...)
	return p.add(entry.Modified.UTC().AppendFormat(line, time.RFC3339), false)
}

func (p *page) addPath(entry domain.Entry) bool {
	return p.add([]byte(listedName(entry.Path.String())), false)
}

// addMatch writes a match as path:line:text, and its context as path-line-text.
func (p *page) addMatch(match Match) bool {
	line, separator := append(make([]byte, 0, 256), listedName(match.Path.String())...), byte(':')
	if match.Context {
		separator = '-'
	}
	if match.Number > 0 {
		line = append(append(strconv.AppendInt(append(line, separator), match.Number, 10), separator), match.Text...)
	}
	return p.add(line, match.Clipped)
}

func (p *page) addNode(node Node) bool { return p.add([]byte(treeLine(node)), false) }

func nodeSize(node Node) int { return len(treeLine(node)) + 1 }

// treeLine marks a directory whose entries are not shown with an ellipsis.
func treeLine(node Node) string {
	line := strings.Repeat("  ", node.Depth-1) + listedName(node.Entry.Path.Name())
	switch kind := node.Entry.Kind; {
	case kind == domain.File:
		return line
	case kind != domain.Directory:
		return line + " (" + kind.String() + ")"
	case node.Open:
		return line + "/"
	}
	return line + "/ …"
}

// listedName quotes a name that could pass for several lines or drive a terminal.
func listedName(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool {
		return r == utf8.RuneError || unicode.IsControl(r) || r == '\u2028' || r == '\u2029'
	}) {
		return strconv.Quote(name)
	}
	return name
}

// ChangeDiff is one change, shown as a unified diff.
//
// Deprecated: Use Diffs.
type ChangeDiff struct {
	guard.Recorded
	Diff string
	Cut  bool
}

// Show returns a change with its diff, cut at a line before maxBytes unless that is zero.
//
// Deprecated: Use Diffs.
func (h *History) Show(ctx context.Context, id domain.ChangeID, maxBytes int) (shown ChangeDiff, err error) {
	var text []byte
	shown.Recorded, err = h.Diffs(ctx, id, func(step domain.Step, lines string) bool {
		text = append(append(text, heading(step, lines != "")...), lines...)
		shown.Cut = maxBytes > 0 && len(text) > maxBytes
		return !shown.Cut
	})
	if shown.Cut {
		text = text[:bytes.LastIndexByte(text[:maxBytes], '\n')+1]
	}
	shown.Diff = string(text)
	return shown, err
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
	case before == after:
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

func legacyTolerated(matches []InexactMatch) (sentences []string) {
	for _, m := range matches {
		sentences = append(sentences, fmt.Sprintf("Edit %d matched at line %d of %q, differing only in %s.", m.Edit, m.Line, m.Path, m.Difference))
	}
	return sentences
}
