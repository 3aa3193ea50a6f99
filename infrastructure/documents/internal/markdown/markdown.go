// Package markdown writes the text of a document, up to a limit. It adds structure but no emphasis, and escapes
// only within tables, so that a phrase can be searched for as it reads.
package markdown

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/document"
)

const (
	maxText     = 16 << 20
	maxTime     = 12 * time.Second
	longestLine = 8000 // bytes, so that a result can end between lines
	deepest     = 8    // level of a list
)

// Writer builds a document.Text.
type Writer struct {
	text     document.Text
	out      strings.Builder
	lines    int64
	inList   bool
	deadline time.Time
}

// NewWriter starts a document, and the time that reading it may take.
func NewWriter() *Writer { return &Writer{deadline: time.Now().Add(maxTime)} }

// Finish returns what was written.
func (w *Writer) Finish(format document.Format) document.Text {
	w.text.Format, w.text.Markdown = format, w.out.String()
	return w.text
}

// Room reports whether the reader should go on, given that it holds so many bytes unwritten. If not, the text is cut.
func (w *Writer) Room(pending int) bool {
	w.text.Cut = w.text.Cut || w.out.Len()+pending > maxText || time.Now().After(w.deadline)
	return !w.text.Cut
}

// Divide states that the document has count units, and has write fill in each of the chosen ones, counted from 1.
// names is those of sheets.
func (w *Writer) Divide(unit document.Unit, count int, names []string, chosen document.Pages, write func(number int) error) error {
	w.text.Unit, w.text.Count = unit, count
	if len(chosen) > 0 && chosen.First() > count {
		return NoSuch(unit, chosen.First(), count)
	}
	for number := 1; number <= count; number++ {
		if !chosen.Has(number) {
			continue
		}
		if !w.Room(0) {
			break
		}
		place := document.Place{Unit: unit, Number: number}
		if names != nil {
			place.Name = names[number-1]
		}
		w.Paragraph("<!-- " + place.String() + " -->")
		w.text.Marks = append(w.text.Marks, document.Mark{Place: place, Line: w.lines})
		if err := write(number); err != nil {
			return err
		}
	}
	return nil
}

// NoSuch is the answer to a number past a document's end.
func NoSuch(unit document.Unit, number, count int) error {
	return domain.InvalidArgument.Errorf("it has no %s %d; the last is %d", unit, number, count)
}

// Scanned notes that the current page is a picture.
func (w *Writer) Scanned() { w.text.Marks[len(w.text.Marks)-1].Scanned = true }

// Heading writes a heading of a level from 1.
func (w *Writer) Heading(level int, text string) {
	if text = oneLine(text); text != "" {
		w.block(strings.Repeat("#", min(max(level, 1), 6))+" "+text, false)
	}
}

// Paragraph writes a block as it is.
func (w *Writer) Paragraph(text string) { w.block(strings.TrimSpace(text), false) }

// Item writes an item of a list, at a depth from 0.
func (w *Writer) Item(depth int, label, text string) {
	if text = strings.TrimSpace(text); text != "" {
		indent := strings.Repeat("  ", min(max(depth, 0), deepest))
		w.block(indent+label+" "+strings.ReplaceAll(text, "\n", "\n  "+indent), true)
	}
}

// Code writes a fenced block.
func (w *Writer) Code(language, code string) {
	fence := "```"
	for len(fence) < 16 && strings.Contains(code, fence) {
		fence += "`"
	}
	if code = strings.TrimRight(code, "\r\n"); strings.TrimSpace(code) != "" {
		w.block(fence+oneLine(language)+"\n"+code+"\n"+fence, false)
	}
}

func (w *Writer) block(text string, isItem bool) {
	if text == "" {
		return
	}
	if room := max(0, maxText-w.out.Len()); len(text) > room {
		if text, w.text.Cut = text[:room], true; room == 0 {
			return
		}
	}
	if w.lines > 0 && (!isItem || !w.inList) {
		w.line("")
	}
	w.inList = isItem
	for line := range strings.SplitSeq(strings.Map(printable, text), "\n") {
		for len(line) > longestLine {
			end := strings.LastIndexByte(line[:longestLine], ' ') + 1
			if end == 0 {
				for end = longestLine; !utf8.RuneStart(line[end]); {
					end--
				}
			}
			w.line(line[:end])
			line = line[end:]
		}
		w.line(line)
	}
}

func (w *Writer) line(text string) {
	w.out.WriteString(text)
	w.out.WriteByte('\n')
	w.lines++
}

// printable drops control characters, and the soft hyphen, which would hide a word from a search.
func printable(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' || r == '\u00AD' {
		return -1
	}
	return r
}

// oneLine puts one space for each run of spaces and line breaks.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' || r == '\r' }), " ")
}

// Link returns text that leads to an address.
func Link(text, address string) string {
	const longestAddress = 2000
	if address == "" || address[0] == '#' || len(address) > longestAddress || strings.TrimSpace(text) == "" || strings.TrimSpace(text) == address {
		return text
	}
	return "[" + text + "](" + address + ")"
}

// Picture stands for a picture, by its description if it has one.
func Picture(description string) string { return "![" + oneLine(description) + "]()" }

// Checkbox stands for a box that is ticked or not.
func Checkbox(ticked bool) string {
	if ticked {
		return "[x]"
	}
	return "[ ]"
}
