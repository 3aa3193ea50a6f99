package text

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

// Page is as much of a Window as fits in one result.
type Page struct {
	Text        string // valid UTF-8, with the file's own line endings unless CRAsLF
	Encoding    Encoding
	CRAsLF      bool // the file's lines end in CR alone, which Text shows as LF
	Undecodable bool // U+FFFD stands in for bytes that mean nothing in the encoding

	Start, End          int64   // the bytes of the file that Text stands for
	FirstLine, LastLine int64   // 0 where only a count from the start of the file could tell
	PastEnd             bool    // the window starts after the text; by lines, LastLine is the file's last
	Next                *Window // what is left of the window, if anything
}

const (
	smallestPage = 32            // holds a line number and a character, so every page makes progress
	allLines     = math.MaxInt64 // a count of lines that no file reaches
	numberFormat = "%6d\t"
)

// Page returns at most budget bytes of a checked window. Head and Tail leave out the last line's ending.
func (f *File) Page(ctx context.Context, w Window, budget int) (page Page, err error) {
	budget = max(budget, smallestPage)
	endsInCR := f.encoding.EndsLinesInCR(f.head)
	if endsInCR {
		f = &File{source: CRAsLF(f.source), size: f.size, encoding: f.encoding}
	}
	switch {
	case w.Tail > 0:
		page, err = f.lastLines(ctx, w, budget)
	case w.ByteOffset > 0 || w.ByteLength > 0:
		page, err = f.byteRange(ctx, w, budget)
	default:
		page, err = f.lineRange(ctx, w, budget)
	}
	if w.Head > 0 && page.Next == nil || w.Tail > 0 && w.ByteLength == 0 {
		page.Text, _ = cutEnding(page.Text)
	}
	page.Encoding, page.CRAsLF = f.encoding, endsInCR
	return page, err
}

func (f *File) lineRange(ctx context.Context, w Window, budget int) (Page, error) {
	first, wanted := max(w.Offset, 1), cmp.Or(w.Head, w.Limit, allLines)
	start, passed, err := f.skipLines(ctx, f.start(), f.size, first-1)
	if err != nil || start >= f.size {
		return Page{Start: start, End: start, LastLine: passed, PastEnd: first > 1}, err
	}
	page, err := f.render(ctx, span{start, f.size}, layout{budget, first, wanted, w.LineNumbers})
	if err != nil || page.End == f.size {
		return page, err
	}
	shown := page.LastLine - first + 1
	if !strings.HasSuffix(page.Text, "\n") { // one line is longer than the page
		end := f.size
		if wanted != allLines {
			end, _, err = f.skipLines(ctx, page.End, f.size, wanted)
		}
		page.Next = w.Rest(page.End, end, f.size)
	} else if shown < wanted {
		page.Next = &Window{Offset: first + shown, LineNumbers: w.LineNumbers}
		if wanted != allLines {
			page.Next.Limit = wanted - shown
		}
	}
	return page, err
}

// byteRange gives a character to the window that holds its first byte, so adjacent windows share none.
func (f *File) byteRange(ctx context.Context, w Window, budget int) (Page, error) {
	start, end := w.Range(f.size)
	start, startErr := f.boundary(start)
	end, endErr := f.boundary(end)
	first, lineErr := f.lineAt(ctx, start, w.LineNumbers)
	if err := errors.Join(startErr, endErr, lineErr); err != nil {
		return Page{}, err
	}
	page, err := f.render(ctx, span{start, end}, layout{budget, first, allLines, w.LineNumbers})
	page.PastEnd = w.ByteOffset >= max(1, f.size)
	page.Next = w.Rest(page.End, end, f.size)
	return page, err
}

// lastLines keeps the end when not everything fits, and continues towards the start.
func (f *File) lastLines(ctx context.Context, w Window, budget int) (Page, error) {
	_, end := w.Range(f.size)
	end, endErr := f.boundary(end)
	last, lineErr := f.lineAt(ctx, end, w.LineNumbers)
	if err := errors.Join(endErr, lineErr); err != nil {
		return Page{}, err
	}
	perLine := 0
	if w.LineNumbers {
		perLine = len(fmt.Sprintf(numberFormat, last))
	}
	start, lines, err := f.fitBackwards(ctx, end, w.Tail, budget, perLine)
	if err != nil {
		return Page{}, err
	}
	var first int64
	if w.LineNumbers {
		raw, err := f.Bytes(start, end)
		if err != nil {
			return Page{}, err
		}
		first = last - f.encoding.set().countNewlines(raw)
	}
	page, err := f.render(ctx, span{start, end}, layout{budget, first, allLines, w.LineNumbers})
	if start > f.start() && lines < w.Tail {
		page.Next = &Window{Tail: w.Tail - lines, ByteLength: start, LineNumbers: w.LineNumbers}
	}
	return page, err
}

// fitBackwards finds where the most lines before end that fit the budget start. If not even one
// fits, it gives the end of that line and a count of 0.
func (f *File) fitBackwards(ctx context.Context, end, wanted int64, budget, perLine int) (start, lines int64, err error) {
	from, err := f.boundary(end - f.rawBudget(budget))
	if err != nil {
		return 0, 0, err
	}
	raw, text, err := f.decode(ctx, span{from, end})
	if err != nil {
		return 0, 0, err
	}
	keep := len(text)
	for keep > 0 && lines < wanted {
		previous := bytes.LastIndexByte(text[:keep-1], '\n') + 1
		if previous == 0 && from > f.start() || len(text)-previous+int(lines+1)*perLine > budget {
			break
		}
		keep, lines = previous, lines+1
	}
	if lines == 0 {
		keep = max(0, len(text)-budget+perLine)
		for keep < len(text) && !utf8.RuneStart(text[keep]) {
			keep++
		}
	}
	start, err = f.boundary(from + f.rawOffset(raw, text, keep))
	return start, lines, err
}

// lineAt numbers the line that holds an offset, or returns 0 if that is not needed: it costs a scan.
func (f *File) lineAt(ctx context.Context, offset int64, needed bool) (int64, error) {
	if !needed {
		return 0, nil
	}
	line := int64(1)
	err := f.scan(ctx, f.start(), offset, func(_ int64, chunk []byte) bool {
		line += f.encoding.set().countNewlines(chunk)
		return true
	})
	return line, err
}

// layout says what a page may hold.
type layout struct {
	budget    int
	firstLine int64
	mostLines int64
	numbered  bool
}

// render decodes from the start of s as many whole lines as fit, or else a part of the first.
func (f *File) render(ctx context.Context, s span, l layout) (Page, error) {
	end, err := f.boundary(min(s.end, s.start+f.rawBudget(l.budget)))
	if err != nil {
		return Page{}, err
	}
	raw, text, err := f.decode(ctx, span{s.start, end})
	if err != nil {
		return Page{}, err
	}
	shown, used, lines := l.fit(text)
	length := f.rawOffset(raw, text, used)
	if f.encoding == guessed1252 && used < len(text) { // end where boundary would
		whole := TrimPartialRune(raw[:length])
		shown, used, lines = l.fit(f.encoding.Decode(whole))
		length = int64(len(whole))
	}
	page := Page{Text: shown, Start: s.start, End: s.start + length}
	if l.firstLine > 0 && lines > 0 {
		page.FirstLine, page.LastLine = l.firstLine, l.firstLine+lines-1
	}
	if f.encoding.IsUTF8() {
		page.Undecodable = int(length) != used || len(raw) != len(text) && !utf8.Valid(raw[:length])
	} else {
		page.Undecodable = strings.Contains(shown, string(utf8.RuneError))
	}
	return page, nil
}

// fit returns the page's text, how much of text it stands for, and how many lines it touches.
func (l layout) fit(text []byte) (shown string, used int, lines int64) {
	if !l.numbered && l.mostLines == allLines && len(text) <= l.budget {
		return asString(text), len(text), countLines(text)
	}
	out := make([]byte, 0, min(l.budget, len(text)))
	for line := range bytes.Lines(text) {
		if lines == l.mostLines {
			break
		}
		before := len(out)
		if l.numbered {
			out = fmt.Appendf(out, numberFormat, l.firstLine+lines)
		}
		if room := l.budget - len(out); len(line) > room {
			if lines > 0 {
				return string(out[:before]), used, lines
			}
			part := TrimPartialRune(line[:room])
			return string(append(out, part...)), len(part), 1
		}
		out, used, lines = append(out, line...), used+len(line), lines+1
	}
	return string(out), used, lines
}

func countLines(text []byte) int64 {
	lines := int64(bytes.Count(text, []byte("\n")))
	if len(text) > 0 && text[len(text)-1] != '\n' {
		lines++
	}
	return lines
}

// rawBudget is enough bytes of the file to decode to more than budget, so that a page never ends
// where the reading did.
func (f *File) rawBudget(budget int) int64 {
	perByte := 4
	if set := f.encoding.set(); set == utf8Set || set == windows1252 {
		perByte = 1
	}
	return int64(perByte * (budget + 2*utf8.UTFMax))
}

// decode reads a span as valid UTF-8. Bytes that are not UTF-8, there or in the head, make it weigh the evidence.
func (f *File) decode(ctx context.Context, s span) (raw, text []byte, err error) {
	if raw, err = f.Bytes(s.start, s.end); err != nil || f.encoding.IsUTF8() && utf8.Valid(raw) && utf8.Valid(TrimPartialRune(f.head)) {
		return raw, raw, err
	}
	err = f.decideCharset(ctx, span{0, sampleLength}, s)
	return raw, f.encoding.Decode(raw), err
}

// rawOffset maps an offset in what decode returned to one in what it read.
func (f *File) rawOffset(raw, text []byte, offset int) int64 {
	switch {
	case offset == len(text):
		return int64(len(raw))
	case f.encoding.IsUTF8() && len(raw) == len(text):
		return int64(offset)
	}
	return int64(rawLength(f.encoding.set().codec.NewDecoder(), raw, offset))
}

// cutEnding splits a line's ending off it.
func cutEnding(line string) (body, ending string) {
	body, found := strings.CutSuffix(line, "\n")
	if found {
		body = strings.TrimSuffix(body, "\r")
	}
	return body, line[len(body):]
}
