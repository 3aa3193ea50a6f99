package search

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	mostLiterals   = 16
	longestLiteral = 64
	widestClass    = 4
)

// literals is what is known of the text that an expression matches: it holds one of these strings.
// With no strings, nothing is known.
type literals struct {
	oneOf []string
	exact bool // it is one of them, with nothing around
}

// analysis finds the literals that a pattern requires.
type analysis struct {
	folded bool // ASCII letters stand for both cases
	// The Kelvin sign and the long s are cases of k and s. A match that uses one holds that character,
	// whatever else it holds.
	oddCases []string
}

func (a *analysis) of(tree *syntax.Regexp) literals {
	switch tree.Op {
	case syntax.OpLiteral:
		parts := make([]literals, len(tree.Rune))
		for i, r := range tree.Rune {
			parts[i] = a.character(r, tree.Flags&syntax.FoldCase != 0)
		}
		return sequence(parts)
	case syntax.OpCharClass:
		var members []rune
		for pair := range slices.Chunk(tree.Rune, 2) {
			for r := pair[0]; r <= pair[1] && len(members) <= widestClass; r++ {
				members = append(members, r)
			}
		}
		return anyCharacter(members)
	case syntax.OpConcat:
		return sequence(a.ofEach(tree.Sub))
	case syntax.OpAlternate:
		return choice(a.ofEach(tree.Sub))
	case syntax.OpCapture:
		return a.of(tree.Sub[0])
	case syntax.OpQuest:
		return choice([]literals{a.of(tree.Sub[0]), {[]string{""}, true}})
	case syntax.OpPlus, syntax.OpRepeat:
		if tree.Op == syntax.OpPlus || tree.Min > 0 {
			return literals{oneOf: a.of(tree.Sub[0]).oneOf}
		}
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return literals{[]string{""}, true}
	default:
	}
	return literals{}
}

func (a *analysis) ofEach(trees []*syntax.Regexp) []literals {
	all := make([]literals, len(trees))
	for i, tree := range trees {
		all[i] = a.of(tree)
	}
	return all
}

func (a *analysis) character(r rune, fold bool) literals {
	if !fold {
		return anyCharacter([]rune{r})
	}
	forms := caseForms(r)
	if slices.Min(forms) >= utf8.RuneSelf {
		return anyCharacter(forms)
	}
	a.folded = true
	if odd := slices.Max(forms); odd >= utf8.RuneSelf && !slices.Contains(a.oddCases, string(odd)) {
		a.oddCases = append(a.oddCases, string(odd))
	}
	return anyCharacter([]rune{unicode.ToLower(slices.Min(forms))})
}

func anyCharacter(members []rune) literals {
	// U+FFFD also stands for bytes that do not decode, which look like anything.
	if len(members) > widestClass || slices.Contains(members, utf8.RuneError) {
		return literals{}
	}
	l := literals{exact: true}
	for _, r := range members {
		l.oneOf = append(l.oneOf, string(r))
	}
	return l
}

func choice(options []literals) literals {
	all := literals{exact: true}
	for _, option := range options {
		all.oneOf, all.exact = append(all.oneOf, option.oneOf...), all.exact && option.exact
		if len(option.oneOf) == 0 || len(all.oneOf) > mostLiterals {
			return literals{}
		}
	}
	return all
}

// sequence joins each run of exact parts, and keeps the most telling result.
func sequence(parts []literals) literals {
	var best []string
	run, whole := []string{""}, true
	for _, part := range parts {
		switch {
		case !part.exact || len(part.oneOf) == 0:
			run, whole = []string{""}, false
		case len(run)*len(part.oneOf) > mostLiterals || len(run[0]) >= longestLiteral:
			run, whole = part.oneOf, false
		default:
			run = product(run, part.oneOf)
		}
		for _, candidate := range [][]string{part.oneOf, run} {
			if worth(candidate) >= worth(best) {
				best = candidate
			}
		}
	}
	if whole && worth(run) == worth(best) {
		return literals{run, true}
	}
	return literals{oneOf: best}
}

func product(heads, tails []string) []string {
	joined := make([]string, 0, len(heads)*len(tails))
	for _, head := range heads {
		for _, tail := range tails {
			joined = append(joined, head+tail)
		}
	}
	return joined
}

// worth is higher for longer strings, which fewer lines hold, and for fewer, since each costs a pass.
// It is 0 for strings that rule out no line.
func worth(oneOf []string) int {
	const longEnough = 5
	if len(oneOf) == 0 {
		return 0
	}
	shortest := longEnough
	for _, s := range oneOf {
		shortest = min(shortest, len(s))
	}
	return max(0, 4*shortest-len(oneOf))
}
