package text

import (
	"cmp"
	"slices"
	"strings"
)

// splices gives each match its replacement, or false if they add more than room bytes.
func (m *matches) splices(room int) ([]splice, bool) {
	plan := planReplacement(m.edit)
	splices := make([]splice, len(m.places))
	nextNewline, ending := -1, ""
	for i, place := range m.places {
		text := m.edit.New
		if m.leniency != literal {
			if place.start > nextNewline {
				nextNewline, ending = endingAfter(m.text, place.start)
			}
			text = plan.render(m.text[place.start:place.end], place.shift, ending)
		}
		if room -= len(text) - (place.end - place.start); room < 0 {
			return nil, false
		}
		splices[i] = splice{place.start, place.end, text}
	}
	if m.padded {
		m.unpad(splices)
	}
	return splices, true
}

// unpad takes the borrowed final newline out again, so the file still ends without one.
func (m *matches) unpad(splices []splice) {
	last := &splices[len(splices)-1]
	if last.end < len(m.text) {
		return
	}
	unpadded, _ := cutEnding(m.text)
	last.start, last.end = min(last.start, len(unpadded)), len(unpadded)
	if last.text != "" {
		last.text, _ = cutEnding(last.text)
		return
	}
	// The last line goes, and with it the ending of the line that is now last.
	for i := len(splices) - 1; ; i-- {
		if i == 0 || splices[i-1].end < splices[i].start {
			before, _ := cutEnding(m.text[:splices[i].start])
			splices[i].start = len(before)
			return
		}
		if splices[i-1].text != "" {
			splices[i-1].text, _ = cutEnding(splices[i-1].text)
			return
		}
	}
}

// endingAfter returns the next line ending and the offset of its line feed; failing that, the last one.
func endingAfter(text string, at int) (int, string) {
	next := strings.IndexByte(text[at:], '\n')
	if next < 0 {
		return len(text), endingBefore(text, at)
	}
	_, ending := cutEnding(text[:at+next+1])
	return at + next, ending
}

// endingBefore returns the last line ending before at, or LF if there is none.
func endingBefore(text string, at int) string {
	_, ending := cutEnding(text[:strings.LastIndexByte(text[:at], '\n')+1])
	return cmp.Or(ending, "\n")
}

// replacement is an edit's new text, line by line.
type replacement []newLine

type newLine struct {
	body    string
	crlf    bool // the caller spelled CRLF here, and nowhere in the old text
	like    int  // the old line whose ending it takes
	carried bool // it is that old line, so it keeps the file's own bytes
}

func planReplacement(edit Edit) replacement {
	oldLines := strings.Split(anyEnding.project(edit.Old), "\n")
	newLines := strings.Split(anyEnding.project(edit.New), "\n")
	plan := make(replacement, len(newLines))
	spelled := !strings.Contains(edit.Old, "\r\n")
	for i, line := range strings.SplitAfter(edit.New, "\n") {
		plan[i] = newLine{body: newLines[i], crlf: spelled && strings.HasSuffix(line, "\r\n")}
	}
	// What follows a final newline is no line, and must not be taken for a blank one.
	a, b := trimEmptyLast(oldLines), trimEmptyLast(newLines)
	var at pair
	for _, d := range append(differences(a, b), difference{pair{len(a), len(b)}, pair{len(oldLines), len(newLines)}}) {
		for i := at.new; i < d.start.new; i++ {
			plan[i].like, plan[i].carried = at.old+i-at.new, true
		}
		for i := d.start.new; i < d.end.new; i++ {
			plan[i].like = max(0, min(d.start.old+i-d.start.new, d.end.old-1))
		}
		at = d.end
	}
	return plan
}

func trimEmptyLast(lines []string) []string {
	if lines[len(lines)-1] == "" {
		return lines[:len(lines)-1]
	}
	return lines
}

// render writes the new text in the manner of what it replaces. ending is that of the match's first line.
func (r replacement) render(matched string, shift shift, ending string) string {
	if len(r) == 1 && !r[0].carried {
		return shift.apply(r[0].body)
	}
	oldLines := strings.SplitAfter(matched, "\n")
	var out strings.Builder
	for i, line := range r {
		body, own := cutEnding(oldLines[line.like])
		if !line.carried {
			body = shift.apply(line.body)
		}
		out.WriteString(body)
		ending = cmp.Or(own, ending)
		switch {
		case i == len(r)-1:
		case line.crlf:
			out.WriteString("\r\n")
		default:
			out.WriteString(ending)
		}
	}
	return out.String()
}

// shift turns one indent into another.
type shift struct{ from, to string }

// shiftBetween returns the one shift that gives each line of old the indent that it has in found.
func shiftBetween(old, found string) (shift, bool) {
	given, actual := indents(old), indents(found)
	s := shift{commonPrefix(given), commonPrefix(actual)}
	uniform := slices.EqualFunc(given, actual, func(g, a string) bool { return g[len(s.from):] == a[len(s.to):] })
	// Lines of the new text may stand further left than any of the old, so shift by the difference alone.
	if strings.Trim(s.from+s.to, " ") == "" || strings.Trim(s.from+s.to, "\t") == "" {
		shared := min(len(s.from), len(s.to))
		s = shift{s.from[shared:], s.to[shared:]}
	} else if s.from == s.to {
		s = shift{}
	}
	return s, uniform
}

func (s shift) apply(line string) string {
	if s == (shift{}) || strings.Trim(line, blanks) == "" {
		return line
	}
	if rest, ok := strings.CutPrefix(line, s.from); ok {
		return s.to + rest
	}
	return strings.TrimLeft(line, blanks)
}

// indents returns the indent of each line that is not blank.
func indents(text string) []string {
	var found []string
	for line := range strings.Lines(text) {
		body, _ := cutEnding(line)
		if kept, indent := anyIndent.keep(body); kept != "" {
			found = append(found, body[:indent])
		}
	}
	return found
}

func commonPrefix(all []string) string {
	var prefix string
	for i, s := range all {
		if i == 0 {
			prefix = s
		}
		for !strings.HasPrefix(s, prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return prefix
}
