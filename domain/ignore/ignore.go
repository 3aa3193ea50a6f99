// Package ignore matches paths against patterns in gitignore syntax, as git does.
package ignore

import (
	"errors"
	"slices"
	"strings"
)

// Verdict is what a List says about one path.
type Verdict uint8

// The verdicts.
const (
	Unmatched Verdict = iota
	Ignored
	Included // by a pattern that starts with "!"
)

// List is the patterns of one ignore file. It is immutable, and a nil List matches nothing.
type List struct{ rules []rule }

type rule struct {
	verdict       Verdict
	directoryOnly bool
	anchored      bool // matched against the whole path, not its last name
	segments      []segment
}

// Parse reads an ignore file. Like git, it passes over patterns that can match nothing.
func Parse(data []byte) *List {
	var list List
	for line := range strings.SplitSeq(strings.TrimPrefix(string(data), "\uFEFF"), "\n") {
		if r, err := parseRule(strings.TrimSuffix(line, "\r")); err == nil {
			list.rules = append(list.rules, r)
		}
	}
	return &list
}

// Check says why a pattern can never match, or returns nil.
func Check(pattern string) error {
	if strings.ContainsAny(pattern, "\n\x00") {
		return errors.New("it holds a line break or a NUL")
	}
	_, err := parseRule(pattern)
	return err
}

// Match judges a slash-separated path, relative to the list's directory, by the last pattern that
// matches it. It does not look at the path's parents: a caller that finds one ignored stops there.
func (l *List) Match(path string, isDir bool) Verdict {
	if l == nil {
		return Unmatched
	}
	name := path[strings.LastIndexByte(path, '/')+1:]
	for i := range slices.Backward(l.rules) {
		r := &l.rules[i]
		if r.directoryOnly && !isDir {
			continue
		}
		if r.anchored && matchPath(r.segments, path) || !r.anchored && r.segments[0].match(name) {
			return r.verdict
		}
	}
	return Unmatched
}

func parseRule(line string) (rule, error) {
	if strings.HasPrefix(line, "#") {
		return rule{}, errors.New(`it is a comment; write \# for a name that starts with #`)
	}
	line, _, _ = strings.Cut(line, "\x00")
	r := rule{verdict: Ignored}
	line, negated := strings.CutPrefix(trimTrailingSpaces(line), "!")
	if negated {
		r.verdict = Included
	}
	line, r.directoryOnly = strings.CutSuffix(line, "/")
	r.anchored = strings.Contains(line, "/")
	var err error
	r.segments, err = parseSegments(strings.TrimPrefix(line, "/"))
	return r, err
}

// trimTrailingSpaces keeps a space that a backslash escapes.
func trimTrailingSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && len(trimmed) < len(line) {
		return line[:len(trimmed)+1]
	}
	return trimmed
}
