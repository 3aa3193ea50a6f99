//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

const needle = "needle-7f3a"

func largeExperiments() []experiment {
	return []experiment{{"large/log", largeLog}, {"large/line", longLine}}
}

func largeLog(l *lab) {
	const width, lines = 128, gb / 128
	line := func(i int) string {
		word := "served"
		if i == lines-1 {
			word = needle
		}
		return fmt.Sprintf("%-*s\n", width-1, fmt.Sprintf("2025-01-01T00:00:00Z INFO request %d %s", i, word))
	}
	hundredFrom := func(first int) func(answer) {
		var want strings.Builder
		for i := range 100 {
			want.WriteString(line(first + i))
		}
		// A tail leaves out the last line's ending, and a page keeps it.
		return func(a answer) { expectText(strings.TrimSuffix(a.text, "\n")+"\n", want.String()) }
	}
	root := l.tempDir()
	putPieces(filepath.Join(root, "big.log"), lines, line)

	l.reportPeak("page near the end of a 1 GB log", root, step{"read_file", object{"path": "big.log", "offset": lines - 999, "limit": 100}, hundredFrom(lines - 1000)})
	tailed := l.reportPeak("tail a 1 GB log", root, step{"read_file", object{"path": "big.log", "tail": 100}, hundredFrom(lines - 100)})
	l.report(alone("Bytes read to tail a 1 GB log", sizes(tailed.bytesRead()), under(10*mb)))
	searched := l.reportPeak("search a 1 GB log", root, findNeedle(fmt.Sprint("big.log:", lines)))
	l.report(l.searchBesideRipgrep(searched, "Search a 1 GB log", 5, object{"pattern": needle}))
}

func longLine(l *lab) {
	const pieces = 200
	piece, root := strings.Repeat("some words, and ", mb/16), l.tempDir()
	putPieces(filepath.Join(root, "line.txt"), pieces+1, func(i int) string {
		if i == pieces {
			return needle + "\n"
		}
		return piece
	})
	partOfLine := func(a answer) {
		expect(len(a.text) >= kb && strings.Contains(piece+needle+"\n", a.text), "got %d bytes, %.200q", len(a.text), a.text)
	}
	l.reportPeak("page a 200 MB line", root,
		step{"read_file", object{"path": "line.txt"}, partOfLine},
		step{"read_file", object{"path": "line.txt", "byte_offset": pieces * mb}, func(a answer) { expectText(a.text, needle+"\n") }})
	l.reportPeak("tail a 200 MB line", root, step{"read_file", object{"path": "line.txt", "tail": 1}, partOfLine})
	l.reportPeak("search a 200 MB line", root, findNeedle("line.txt:1"))
}

func findNeedle(place string) step {
	return step{"search_content", object{"pattern": `needle-\w+`}, func(a answer) { expectItems(places(a.text), []string{place}) }}
}

// reportPeak takes a new server, since a process's peak never falls.
func (l *lab) reportPeak(work, root string, steps ...step) *server {
	s := l.ours(root, projectProfile)
	for _, next := range steps {
		next.verify(s.call(next.tool, next.arguments))
	}
	l.report(alone("Peak memory to "+work, sizes(s.peakMemory()), under(64*mb)))
	return s
}
