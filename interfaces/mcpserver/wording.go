package mcpserver

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

func show(path domain.RelativePath) string { return wording.OneLine(path.String()) }

// timestamp returns "" for an unknown time.
func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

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
