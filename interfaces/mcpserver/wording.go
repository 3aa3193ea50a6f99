package mcpserver

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// escapeInvalid writes the bytes that JSON cannot carry as \xNN, and reports whether there were any.
func escapeInvalid(text string) (string, bool) {
	if utf8.ValidString(text) {
		return text, false
	}
	var escaped strings.Builder
	for text != "" {
		char, size := utf8.DecodeRuneInString(text)
		if char == utf8.RuneError && size == 1 {
			fmt.Fprintf(&escaped, `\x%02x`, text[0])
		} else {
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String(), true
}
