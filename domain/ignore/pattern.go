package ignore

import (
	"errors"
	"strings"
)

// segment is the part of a pattern between two slashes.
type segment struct {
	anyDepth bool // "**": zero or more names
	tokens   []token
}

// token is a run of literal bytes, one byte of a set, or, with neither, a star.
type token struct {
	literal string
	set     *byteSet
}

func (t token) isStar() bool { return t.literal == "" && t.set == nil }

func parseSegments(pattern string) ([]segment, error) {
	var segments []segment
	for {
		tokens, length, err := parseTokens(pattern)
		if err != nil {
			return nil, err
		}
		stars := length > 1 && strings.Trim(pattern[:length], "*") == ""
		rest := pattern[length:]
		if !stars || !strings.HasPrefix(rest, "/") { // only "**/" may stand for no name at all
			segments = append(segments, segment{tokens: tokens})
		}
		if stars {
			segments = append(segments, segment{anyDepth: true})
		}
		if rest == "" {
			return segments, nil
		}
		_, pattern, _ = strings.Cut(rest, "/")
	}
}

// parseTokens reads up to the next slash, escaped or not, and says how many bytes that was.
func parseTokens(pattern string) (tokens []token, length int, err error) {
	var literal []byte
	add := func(wild ...token) {
		if len(literal) > 0 {
			tokens, literal = append(tokens, token{literal: string(literal)}), nil
		}
		tokens = append(tokens, wild...)
	}
	rest := pattern
	for rest != "" && rest[0] != '/' && !strings.HasPrefix(rest, `\/`) {
		c := rest[0]
		rest = rest[1:]
		switch c {
		case '*':
			rest = strings.TrimLeft(rest, "*")
			add(token{})
		case '?':
			add(token{set: new(byteSet).invert()})
		case '[':
			var set *byteSet
			if set, rest, err = parseClass(rest); err != nil {
				return nil, 0, err
			}
			add(token{set: set})
		case '\\':
			if rest == "" {
				return nil, 0, errors.New("it ends in a backslash")
			}
			literal, rest = append(literal, rest[0]), rest[1:]
		default:
			literal = append(literal, c)
		}
	}
	if add(); len(tokens) == 0 {
		return nil, 0, errors.New("it is empty, or has nothing between two slashes")
	}
	return tokens, len(pattern) - len(rest), nil
}

// matchPath and match retry only the latest wildcard, so the time is at most pattern × path.
func matchPath(segments []segment, path string) bool {
	next, at := 0, 0
	retryNext, retryAt := -1, 0
	for at < len(path) {
		name := nameAt(path, at)
		switch {
		case next < len(segments) && segments[next].anyDepth:
			next++
			retryNext, retryAt = next, at
		case next < len(segments) && segments[next].match(name):
			next, at = next+1, at+len(name)+1
		case retryNext < 0:
			return false
		default:
			retryAt += len(nameAt(path, retryAt)) + 1
			next, at = retryNext, retryAt
		}
	}
	for next < len(segments) && segments[next].anyDepth {
		next++
	}
	return next == len(segments)
}

func nameAt(path string, at int) string {
	name, _, _ := strings.Cut(path[at:], "/")
	return name
}

func (s *segment) match(name string) bool {
	tokens := s.tokens
	if last := tokens[len(tokens)-1].literal; last != "" {
		if !strings.HasSuffix(name, last) {
			return false
		}
		tokens, name = tokens[:len(tokens)-1], name[:len(name)-len(last)]
	}
	next, at := 0, 0
	retryNext, retryAt := -1, 0
	for at < len(name) {
		if next < len(tokens) {
			t := tokens[next]
			if t.isStar() {
				if next++; next == len(tokens) {
					return true
				}
				retryNext, retryAt = next, at
				continue
			}
			if width := t.width(name[at:]); width > 0 {
				next, at = next+1, at+width
				continue
			}
		}
		if retryNext < 0 {
			return false
		}
		retryAt++
		next, at = retryNext, retryAt
	}
	return next == len(tokens) || next == len(tokens)-1 && tokens[next].isStar()
}

// width is how many bytes at the start of rest the token matches.
func (t token) width(rest string) int {
	switch {
	case t.set != nil && t.set.has(rest[0]):
		return 1
	case strings.HasPrefix(rest, t.literal):
		return len(t.literal)
	}
	return 0
}
