package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	blanks       = " \t"
	mostReplaced = 1_000_000
)

// leniency is what a comparison overlooks. Each kind includes those before it.
type leniency int

const (
	literal leniency = iota
	anyEnding
	anyTrailingSpace
	anyIndent
)

// keep returns the part of a line's body that the comparison looks at, and where it starts.
func (l leniency) keep(body string) (kept string, start int) {
	if l >= anyTrailingSpace {
		body = strings.TrimRight(body, blanks)
	}
	if kept = body; l == anyIndent {
		kept = strings.TrimLeft(body, blanks)
	}
	return kept, len(body) - len(kept)
}

// project reduces each ended line to what the comparison looks at, and its ending to LF.
func (l leniency) project(text string) string {
	if l == literal || l == anyEnding && !strings.Contains(text, "\r") {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	for line := range strings.Lines(text) {
		if body, ending := cutEnding(line); ending == "" {
			out.WriteString(body)
		} else {
			kept, _ := l.keep(body)
			out.WriteString(kept)
			out.WriteByte('\n')
		}
	}
	return out.String()
}

// match is a place in the text where an edit's old text stands.
type match struct {
	start, end int
	shift      shift
}

// matches is where and how an edit's old text was found.
type matches struct {
	edit     Edit
	text     string
	padded   bool // text has been given the final newline that the file lacks
	leniency leniency
	places   []match
}

// find looks for the edit's old text, overlooking no more than it must.
func find(text string, edit Edit) (*matches, error) {
	order := []leniency{anyEnding, literal, anyTrailingSpace, anyIndent}
	if edit.Old != edit.New && anyEnding.project(edit.Old) == anyEnding.project(edit.New) {
		order = []leniency{literal} // the endings are what it means to change
	}
	for _, l := range order {
		m := &matches{edit: edit, text: text, leniency: l}
		if l > anyEnding && text != "" && !strings.HasSuffix(text, "\n") {
			m.text, m.padded = text+endingBefore(text, len(text)), true
		}
		m.search()
		switch {
		case len(m.places) > mostReplaced && edit.All:
			return nil, domain.InvalidArgument.Errorf("oldText occurs more than %d times, which is the most that one edit replaces", mostReplaced)
		case len(m.places) > 1 && !edit.All:
			return nil, m.ambiguous()
		case len(m.places) > 0:
			return m, nil
		}
	}
	return nil, noMatch(text, edit)
}

// search finds the old text in the projection, and maps each place back to the text.
func (m *matches) search() {
	old := m.edit.Old
	if m.leniency == anyIndent && !strings.HasSuffix(old, "\n") {
		old += "\n"
	}
	view, sought := m.leniency.project(m.text), m.leniency.project(old)
	if m.leniency > anyEnding && strings.TrimSpace(sought) == "" {
		return
	}
	if m.leniency == anyIndent { // only whole lines have an indent
		view, sought = "\n"+view, "\n"+sought
	}
	starts := cursor{text: m.text, leniency: m.leniency, same: view == m.text}
	ends := starts
	work := 64<<20 + 8*len(view) // bounds the candidates that differ only in their indent
	for from := 0; len(m.places) <= mostReplaced && work > 0; {
		at := strings.Index(view[from:], sought)
		if at < 0 {
			return
		}
		at += from
		end := at + len(sought)
		if m.leniency == anyIndent {
			end--
		}
		place, ok := m.place(starts.seek(at), ends.seek(end))
		if from, work = at+1, work-len(sought); !ok {
			continue
		}
		m.places = append(m.places, place)
		if m.edit.All || len(m.places) > 1 { // until then a place that overlaps makes it ambiguous too
			from = end
		}
	}
}

func (m *matches) place(start, end int) (match, bool) {
	if m.leniency != anyIndent {
		return match{start: start, end: end}, true
	}
	shift, uniform := shiftBetween(m.edit.Old, m.text[start:end])
	if !strings.HasSuffix(m.edit.Old, "\n") {
		body, _ := cutEnding(m.text[start:end])
		end = start + len(body)
	}
	return match{start, end, shift}, uniform
}

// cursor maps rising offsets in a projection to offsets in its text. The start of a line maps to the
// start of that line.
type cursor struct {
	text           string
	leniency       leniency
	same           bool
	textAt, viewAt int // where the current line starts
	line           string
	kept, indent   int
}

func (c *cursor) seek(offset int) int {
	for !c.same && offset > c.viewAt {
		if c.line == "" {
			for c.line = range strings.Lines(c.text[c.textAt:]) {
				break
			}
			body, _ := cutEnding(c.line)
			kept, indent := c.leniency.keep(body)
			c.kept, c.indent = len(kept), indent
		}
		if offset <= c.viewAt+c.kept {
			return c.textAt + c.indent + offset - c.viewAt
		}
		c.textAt, c.viewAt, c.line = c.textAt+len(c.line), c.viewAt+c.kept+1, ""
	}
	if c.same {
		return offset
	}
	return c.textAt
}

func (m *matches) tolerated() string {
	switch {
	case slices.ContainsFunc(m.places, func(p match) bool { return p.shift != shift{} }):
		return "its indent, and newText was re-indented to fit"
	case m.padded && m.places[len(m.places)-1].end == len(m.text):
		return "trailing space or the final newline, which the file does not have"
	case m.leniency > anyEnding:
		return "trailing space"
	}
	return ""
}

func (m *matches) ambiguous() error {
	const mostListed = 20
	var lines []string
	line, at := 1, 0
	for _, place := range m.places[:min(mostListed, len(m.places))] {
		line, at = line+strings.Count(m.text[at:place.start], "\n"), place.start
		lines = append(lines, fmt.Sprint(line))
	}
	count := fmt.Sprint(len(m.places))
	if len(m.places) > mostReplaced {
		count = fmt.Sprint("over ", mostReplaced)
	}
	if len(m.places) > mostListed {
		lines = append(lines, "…")
	}
	return domain.AmbiguousMatch.Errorf(
		"oldText occurs %s times, at lines %s; add neighbouring lines to make it unique, or set replaceAll", count, strings.Join(lines, ", "))
}
