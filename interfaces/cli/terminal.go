package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func terminalWidth() int {
	const usual, narrowest = 100, 60
	if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
		return max(width, narrowest)
	}
	return usual
}

// note tells the user something on stderr, apart from the payload on stdout.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, programName+": "+escapeText(fmt.Sprintf(format, args...)))
}

// printPayload leaves the bytes alone for a pipe or a file, and makes them harmless for a terminal.
func printPayload(text string) error {
	if isTerminal(os.Stdout) && text != "" {
		text = escapeText(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n")) + "\n"
	}
	_, err := os.Stdout.WriteString(text)
	return err
}

func printJSON[T any](value T) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return printPayload(text.String())
}

func escapeLine(text string) string { return wording.EscapeLine(text) }
func escapeText(text string) string { return wording.EscapeText(text) }

// style is an ANSI graphic rendition.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// palette colours text, if it is true.
type palette bool

func paletteFor(file *os.File) palette {
	// Windows Terminal reads the codes unasked; the older console prints them.
	understood := os.Getenv("TERM") != "" && os.Getenv("TERM") != "dumb" || os.Getenv("WT_SESSION") != ""
	return palette(understood && os.Getenv("NO_COLOR") == "" && isTerminal(file))
}

func (p palette) paint(s style, text string) string {
	if !p || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// wrap breaks text at spaces into lines of at most width characters. A longer word gets a line of its own.
func wrap(text string, width int) []string {
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		switch last := &lines[len(lines)-1]; {
		case *last == "":
			*last = word
		case utf8.RuneCountInString(*last)+1+utf8.RuneCountInString(word) <= width:
			*last += " " + word
		default:
			lines = append(lines, word)
		}
	}
	return lines
}

// shorten cuts text to width characters.
func shorten(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return text
}
