package application

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// Listing is one page of a directory, a tree or a search, one item a line.
type Listing struct {
	Text  string
	Count int // lines in Text
	Next  int // the offset that continues a cut result, or 0
	Depth int // if a tree's deeper levels had to be folded, the last that is shown in full

	// Of what the work met on its way:
	Withheld   int // entries that the policy hides
	Ignored    int // entries that .gitignore files leave out
	Unreadable int // entries that could not be opened
	Binary     int // files that were not searched
	Clipped    int // lines that are shown in part

	TimedOut  bool                // the deadline came first, so the result is partial
	StoppedAt domain.RelativePath // how far the work had come by then
}

// pager keeps the lines from an offset on that fit in one result.
type pager struct {
	Listing
	offset, budget int
	seen           int
	text           []byte
}

func (f *Files) newPager(offset int) (*pager, error) {
	if offset < 0 {
		return nil, domain.InvalidArgument.Errorf("offset cannot be negative; it is the number of lines to skip")
	}
	return &pager{offset: offset, budget: f.guard.Limits().MaxOutput}, nil
}

// add takes the next line, and reports whether there is room for more.
func (p *pager) add(line []byte, clipped bool) bool {
	if p.seen++; p.seen <= p.offset {
		return true
	}
	if p.Count > 0 {
		if p.Next != 0 || len(p.text)+1+len(line) > p.budget {
			p.Next = p.offset + p.Count
			return false
		}
		p.text = append(p.text, '\n')
	} else if len(line) > p.budget { // a page must make progress
		line, clipped = text.TrimPartialRune(line[:p.budget]), true
	}
	p.text, p.Count = append(p.text, line...), p.Count+1
	if clipped {
		p.Clipped++
	}
	return true
}

func (p *pager) listing() Listing {
	p.Text = string(p.text)
	return p.Listing
}

// appendName quotes a name that could pass for several lines or drive a terminal.
func appendName(line []byte, name string) []byte {
	if strings.ContainsFunc(name, func(r rune) bool {
		return r == utf8.RuneError || unicode.IsControl(r) || r == '\u2028' || r == '\u2029'
	}) {
		return strconv.AppendQuote(line, name)
	}
	return append(line, name...)
}
