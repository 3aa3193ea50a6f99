package mcpserver

import (
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// page keeps as many lines as fit in one result.
type page struct {
	budget  text.Budget
	text    []byte
	lines   int
	clipped int // lines that are shown in part
	full    bool
}

// add takes the next line, and reports whether there was room for it.
func (p *page) add(line []byte, clipped bool) bool {
	if p.lines > 0 {
		if p.full = p.full || p.lines == p.budget.Lines || len(p.text)+1+len(line) > p.budget.Bytes; p.full {
			return false
		}
		p.text = append(p.text, '\n')
	} else if len(line) > p.budget.Bytes { // a page must make progress
		line, clipped = text.TrimPartialRune(line[:p.budget.Bytes]), true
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

// addMatch writes a match as path:line:text, and its context as path-line-text. In a document, the text starts with its page or sheet.
func (p *page) addMatch(name string, match application.Match) bool {
	line, separator := append(make([]byte, 0, 256), name...), byte(':')
	if match.Context {
		separator = '-'
	}
	if match.Number > 0 {
		line = append(strconv.AppendInt(append(line, separator), match.Number, 10), separator)
		if match.Place.Unit != "" {
			line = append(line, "["+match.Place.String()+"] "...)
		}
		line = append(line, match.Text...)
	}
	return p.add(line, match.Clipped)
}

func (p *page) addNode(node application.Node) bool { return p.add([]byte(treeLine(node)), false) }

func nodeSize(node application.Node) int { return len(treeLine(node)) + 1 }

// treeLine marks a directory whose entries are not shown with an ellipsis.
func treeLine(node application.Node) string {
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
