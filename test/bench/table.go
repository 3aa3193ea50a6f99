//go:build linux

package main

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
)

// tables is Markdown with aligned columns, for the terminal and the page alike.
func tables(sections []section) string {
	var text strings.Builder
	for _, s := range sections {
		fmt.Fprintf(&text, "### %s\n\n", s.title)
		table := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
		line := func(cells ...string) { fmt.Fprintf(table, "| %s\t|\n", strings.Join(cells, "\t| ")) }
		line("Work", "Samples", "Median", "p99", "Against", "Median", "p99", "Ratio", "Target", "Result")
		line("---", "--:", "--:", "--:", "---", "--:", "--:", "--:", "---", "---")
		for _, r := range s.rows {
			line(r.work, grouped(len(r.ours.samples)), r.ours.show(0.5), r.ours.showTail(), r.against, r.other.show(0.5), r.other.showTail(), r.showRatio(), r.showTarget(), r.verdict())
		}
		check(table.Flush())
		text.WriteString("\n")
	}
	return text.String()
}

func score(sections []section) string {
	met, targets := 0, 0
	for _, s := range sections {
		for _, r := range s.rows {
			if r.target != noTarget {
				targets++
				if r.met() {
					met++
				}
			}
		}
	}
	return fmt.Sprintf("Of all the benchmark's %d targets, %d are met.\n", targets, met)
}

func (r row) showRatio() string {
	switch {
	case r.against == "":
		return ""
	case r.target.goal != timesBetter:
		return digits(r.ratio()) + "× the cost"
	case r.ours.unit == inBytes:
		return digits(r.ratio()) + "× less"
	}
	return digits(r.ratio()) + "× as fast"
}

func (r row) showTarget() string {
	switch r.target.goal {
	case timesBetter:
		return fmt.Sprintf("≥ %g×", r.target.bound)
	case timesCost:
		return fmt.Sprintf("≤ %g×", r.target.bound)
	case ceiling:
		return "< " + r.ours.unit.show(r.target.bound)
	}
	return ""
}

func (r row) verdict() string {
	switch {
	case r.target == noTarget:
		return ""
	case r.met():
		return "met"
	}
	return "**missed**"
}

func (f figure) show(quantile float64) string {
	if len(f.samples) == 0 {
		return ""
	}
	return f.unit.show(f.quantile(quantile))
}

func (f figure) showTail() string {
	if len(f.samples) == 1 {
		return ""
	}
	return f.show(0.99)
}

func (u unit) show(value float64) string {
	switch {
	case u == inItems:
		return grouped(int(value))
	case u == inBytes && value >= mb:
		return digits(value/mb) + " MB"
	case u == inBytes:
		return digits(value/kb) + " KB"
	case value >= 1:
		return digits(value) + " s"
	}
	return digits(value*1000) + " ms"
}

// digits keeps three significant ones, and never uses an exponent for a large value.
func digits(value float64) string {
	if value >= 100 {
		return grouped(int(value + 0.5))
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
