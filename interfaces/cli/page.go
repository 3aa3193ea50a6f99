package cli

import (
	"fmt"
	"strings"
)

// page lays text out for a terminal.
type page struct {
	strings.Builder
	colours palette
	width   int
}

func (p *page) heading(text string) { fmt.Fprintf(p, "\n%s\n", p.colours.paint(bold, text)) }

func (p *page) row(label string, labelWidth int, tone style, text string) {
	for _, line := range wrap(escapeLine(text), p.width-labelWidth-4) {
		fmt.Fprintf(p, "  %-*s  %s\n", labelWidth, label, p.colours.paint(tone, line))
		label = ""
	}
}

func (p *page) verdict(label string, labelWidth int, v verdict) {
	if v.Ready {
		p.row(label, labelWidth, green, "ready")
	} else {
		p.row(label, labelWidth, red, "refused: "+v.Reason)
	}
}

func (p *page) bullets(heading string, tone style, items []string) {
	if len(items) > 0 {
		p.heading(heading)
	}
	for _, item := range items {
		p.row("-", 1, tone, item)
	}
}
