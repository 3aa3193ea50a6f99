package wording

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// EscapeLine spells out what could move the cursor, recolour the screen or reorder a line.
func EscapeLine(text string) string { return escape(text, "") }

// EscapeText is EscapeLine for text that may have lines and tabs.
func EscapeText(text string) string { return escape(text, "\n\t") }

func escape(text, keep string) string {
	var safe strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		harmful := unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || r == utf8.RuneError && size == 1
		if harmful && !strings.ContainsRune(keep, r) {
			safe.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}
