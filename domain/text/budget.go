package text

import (
	"strings"
	"unicode/utf8"
)

// escapeWidth is the length of \xNN.
const escapeWidth = 4

// Budget is how much text fits in one result.
type Budget struct {
	Bytes   int
	Lines   int  // line endings; 0 is no limit
	Escapes bool // a byte that is not UTF-8 will be shown as \xNN, and counts as that
}

// Less returns what is left after so many bytes and lines. A limit on lines stays one.
func (b Budget) Less(bytes, lines int) Budget {
	if b.Bytes = max(0, b.Bytes-bytes); b.Lines > 0 {
		b.Lines = max(1, b.Lines-lines)
	}
	return b
}

// Share returns one of so many equal parts.
func (b Budget) Share(parts int) Budget {
	return b.Less(b.Bytes-b.Bytes/parts, b.Lines-b.Lines/parts)
}

// Cost returns how many of the budget's bytes a text takes.
func (b Budget) Cost(text string) (bytes int) {
	for text != "" {
		char, size := utf8.DecodeRuneInString(text)
		text, bytes = text[size:], bytes+b.width(char, size)
	}
	return bytes
}

func (b Budget) width(char rune, size int) int {
	if b.Escapes && char == utf8.RuneError && size == 1 {
		return escapeWidth
	}
	return size
}

// Holds reports whether all of a text fits.
func (b Budget) Holds(text string) bool { return len(b.Head(text)) == len(text) }

// Head returns as much of a text's start as fits, in whole characters.
func (b Budget) Head(text string) string {
	if b.plainlyHolds(text) {
		return text
	}
	return text[:b.measure(text, utf8.DecodeRuneInString, func(rest string, size int) string { return rest[size:] })]
}

// Tail is Head for a text's end.
func (b Budget) Tail(text string) string {
	if b.plainlyHolds(text) {
		return text
	}
	return text[len(text)-b.measure(text, utf8.DecodeLastRuneInString, func(rest string, size int) string { return rest[:len(rest)-size] }):]
}

// plainlyHolds spares most results a walk through their characters.
func (b Budget) plainlyHolds(text string) bool {
	return len(text) <= b.Bytes && (b.Lines == 0 || strings.Count(text, "\n") < b.Lines) && (!b.Escapes || utf8.ValidString(text))
}

// measure takes characters off one end of a text while they fit, and returns their bytes.
func (b Budget) measure(text string, next func(string) (rune, int), drop func(string, int) string) (taken int) {
	for shown, lines := 0, 0; text != "" && (b.Lines == 0 || lines < b.Lines); {
		char, size := next(text)
		if shown += b.width(char, size); shown > b.Bytes {
			break
		}
		if char == '\n' {
			lines++
		}
		text, taken = drop(text, size), taken+size
	}
	return taken
}
