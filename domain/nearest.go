package domain

import (
	"cmp"
	"slices"
	"strings"
)

// Nearest returns up to three candidates that someone who typed word may have meant, best first.
func Nearest(word string, candidates []string) []string {
	const most, longestWord = 3, 255
	if word == "" || len(word) > longestWord {
		return nil
	}
	type match struct {
		name     string
		distance int
	}
	var matches []match
	typed := loosen(word)
	allowed := min(3, 1+len(typed)/5)
	for _, name := range candidates {
		candidate := loosen(name)
		distance := editDistance(typed, candidate, allowed)
		if distance > allowed && sharesStem(string(typed), string(candidate)) {
			distance = allowed
		}
		if distance <= allowed {
			matches = append(matches, match{name, distance})
		}
	}
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.name, b.name))
	})
	var names []string
	for _, m := range matches[:min(most, len(matches))] {
		names = append(names, m.name)
	}
	return names
}

// loosen drops what people vary freely: case and word separators.
func loosen(s string) []rune {
	return slices.DeleteFunc([]rune(fold(s)), func(r rune) bool { return r == '_' || r == '-' || r == ' ' })
}

// sharesStem matches "readme" with "readme.md", "a.yml" with "a.json", and "filepath" with "path".
func sharesStem(a, b string) bool {
	stemA, _, _ := strings.Cut(a, ".")
	stemB, _, _ := strings.Cut(b, ".")
	if stemA != "" && stemA == stemB {
		return true
	}
	if len(a) > len(b) {
		a, b = b, a
	}
	return len(a) >= 4 && 3*len(a) >= len(b) && strings.Contains(b, a)
}

// editDistance counts insertions, deletions, substitutions and swaps. Past limit it returns some larger number.
func editDistance(a, b []rune, limit int) int {
	if max(len(a)-len(b), len(b)-len(a)) > limit {
		return limit + 1
	}
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range old {
		old[j] = j
	}
	for i := 1; i <= len(a); i++ {
		row[0] = i
		for j := 1; j <= len(b); j++ {
			row[j] = min(old[j], row[j-1], old[j-1]) + 1
			if a[i-1] == b[j-1] {
				row[j] = min(row[j], old[j-1])
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
		older, old, row = old, row, older
	}
	return old[len(b)]
}
