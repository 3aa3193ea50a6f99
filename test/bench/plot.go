//go:build linux

package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

const (
	plotWidth = 930
	rowHeight = 22
	axisLeft  = 440
	axisWidth = 300

	ink, faint, grid        = "#1f2328", "#59636e", "#d1d9e0"
	metColour, missedColour = "#54aeff", "#fb8f44"
)

// A chart has its own background, so it reads the same on a light page and a dark one.
type chart struct {
	strings.Builder
	y int
}

func plot(sections []section) string {
	byGoal := map[goal][]row{}
	for _, s := range sections {
		for _, r := range s.rows {
			if s.plotted {
				byGoal[r.target.goal] = append(byGoal[r.target.goal], r)
			}
		}
	}
	c := &chart{y: 28}
	c.legend()
	c.panel("Times better than the peer: longer is better", byGoal[timesBetter])
	c.panel("Cost relative to the baseline: shorter is better", byGoal[timesCost])
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="Helvetica, Arial, sans-serif" font-size="12" role="img">
<title>Measured ratios and their targets</title>
<rect width="%[1]d" height="%[2]d" rx="8" fill="#fff" stroke="%[3]s"/>
%[4]s</svg>
`, plotWidth, c.y+16, grid, c.String())
}

func (c *chart) legend() {
	c.box(axisLeft, 14, 12, metColour)
	c.text(axisLeft+20, "start", ink, "met")
	c.box(axisLeft+70, 14, 12, missedColour)
	c.text(axisLeft+90, "start", ink, "missed")
	c.box(axisLeft+160, 2, 18, ink)
	c.text(axisLeft+170, "start", ink, "target")
	c.text(axisLeft+axisWidth, "end", faint, "log scale")
}

func (c *chart) panel(title string, rows []row) {
	if len(rows) == 0 {
		return
	}
	low, high := 1.0, 10.0
	for _, r := range rows {
		low, high = min(low, r.ratio(), r.target.bound), max(high, r.ratio(), r.target.bound)
	}
	from, to := math.Log10(low/2), math.Log10(high*1.1)
	x := func(ratio float64) float64 { return axisLeft + axisWidth*(math.Log10(ratio)-from)/(to-from) }

	c.y += 32
	c.text(20, "start", ink, `<tspan font-size="14" font-weight="bold">`+title+`</tspan>`)
	for power := math.Ceil(from); power <= to; power++ {
		tick := math.Pow(10, power)
		c.text(x(tick), "middle", faint, digits(tick)+"×")
		fmt.Fprintf(c, `<path d="M%.1f %dv%d" stroke="%s"/>`+"\n", x(tick), c.y+6, len(rows)*rowHeight+2, grid)
	}
	for _, r := range rows {
		c.y += rowHeight
		colour := missedColour
		if r.met() {
			colour = metColour
		}
		c.text(axisLeft-10, "end", ink, fmt.Sprintf(`%s <tspan fill="%s">vs %s</tspan>`, html.EscapeString(r.work), faint, html.EscapeString(r.against)))
		c.box(axisLeft, x(r.ratio())-axisLeft, 12, colour)
		c.box(x(r.target.bound)-1, 2, 18, ink)
		c.text(axisLeft+axisWidth+56, "end", ink, `<tspan font-weight="bold">`+digits(r.ratio())+`×</tspan>`)
		c.text(axisLeft+axisWidth+68, "start", faint, "target "+r.showTarget())
	}
	c.y += 8
}

func (c *chart) text(x float64, anchor, colour, markup string) {
	fmt.Fprintf(c, `<text x="%.1f" y="%d" text-anchor="%s" fill="%s">%s</text>`+"\n", x, c.y, anchor, colour, markup)
}

// box is centred on the current line of text.
func (c *chart) box(x, width float64, height int, colour string) {
	fmt.Fprintf(c, `<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>`+"\n", x, c.y-4-height/2, width, height, colour)
}
