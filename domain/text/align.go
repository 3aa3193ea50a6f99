package text

import "slices"

// pair says that line old of one text is line new of the other.
type pair struct{ old, new int }

// align returns, in order, the lines that two texts share. Lines that only one of them has cannot be
// shared, and dropping them first leaves little for the search to do.
func align(before, after []string) []pair {
	numbers := make(map[string]int, len(before))
	for i, line := range before {
		numbers[line] = i
	}
	shared := make([]bool, len(before))
	var a, b, aLines, bLines []int
	for i, line := range after {
		if number, ok := numbers[line]; ok {
			shared[number] = true
			b, bLines = append(b, number), append(bLines, i)
		}
	}
	for i, line := range before {
		if number := numbers[line]; shared[number] {
			a, aLines = append(a, number), append(aLines, i)
		}
	}
	pairs := make([]pair, 0, min(len(a), len(b)))
	for at := (pair{}); at.old < len(a) && at.new < len(b); {
		found, reached := shortestEdit(a[at.old:], b[at.new:])
		for _, p := range found {
			pairs = append(pairs, pair{aLines[at.old+p.old], bLines[at.new+p.new]})
		}
		at = pair{at.old + reached.old, at.new + reached.new}
	}
	return pairs
}

// shortestEdit is Myers' algorithm. It stops where either side ends or, so that time stays linear, at
// the furthest point that a bounded number of differences reaches.
func shortestEdit(a, b []int) (pairs []pair, reached pair) {
	const mostDifferences = 512
	// rows[d][i] is how far into a one gets with d differences, of which i are deletions.
	var rows [][]int32
	for d := 0; ; d++ {
		row := make([]int32, d+1)
		rows = append(rows, row)
		best := 0
		for i := range row {
			x, _ := stepInto(rows, d, i)
			y := x + d - 2*i
			for x < len(a) && y < len(b) && a[x] == b[y] {
				x, y = x+1, y+1
			}
			row[i] = int32(x)
			if x+y > reached.old+reached.new || i == 0 {
				best, reached = i, pair{x, y}
			}
		}
		if reached.old >= len(a) || reached.new >= len(b) || d == mostDifferences {
			return traceBack(rows, best), reached
		}
	}
}

// stepInto returns where the d-th difference leaves off, and its place in the row before.
func stepInto(rows [][]int32, d, i int) (x, from int) {
	switch {
	case d == 0:
		return 0, 0
	case i == 0 || i < d && rows[d-1][i-1] < rows[d-1][i]:
		return int(rows[d-1][i]), i
	}
	return int(rows[d-1][i-1]) + 1, i - 1
}

func traceBack(rows [][]int32, i int) []pair {
	var pairs []pair
	for d := len(rows) - 1; d >= 0; d-- {
		start, from := stepInto(rows, d, i)
		for x := int(rows[d][i]) - 1; x >= start; x-- {
			pairs = append(pairs, pair{x, x + d - 2*i})
		}
		i = from
	}
	slices.Reverse(pairs)
	return pairs
}
