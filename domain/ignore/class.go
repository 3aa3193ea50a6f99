package ignore

import (
	"errors"
	"fmt"
	"strings"
)

// byteSet is a character class. Git matches bytes, not characters.
type byteSet [4]uint64

func (s *byteSet) has(c byte) bool { return s[c>>6]&(1<<(c&63)) != 0 }

func (s *byteSet) add(low, high byte) {
	for c := int(low); c <= int(high); c++ {
		s[c>>6] |= 1 << (c & 63)
	}
}

func (s *byteSet) invert() *byteSet { return &byteSet{^s[0], ^s[1], ^s[2], ^s[3]} }

// namedClasses gives each POSIX class as pairs of first and last byte.
var namedClasses = map[string]string{
	"alnum": "09AZaz", "alpha": "AZaz", "blank": "\t\t  ", "cntrl": "\x00\x1f\x7f\x7f",
	"digit": "09", "graph": "!~", "lower": "az", "print": " ~",
	"punct": "!/:@[`{~", "space": "\t\n\r\r  ", "upper": "AZ", "xdigit": "09AFaf",
}

// parseClass reads a class whose "[" is already taken, and returns what follows it.
func parseClass(pattern string) (*byteSet, string, error) {
	negated := strings.HasPrefix(pattern, "!") || strings.HasPrefix(pattern, "^")
	if negated {
		pattern = pattern[1:]
	}
	set := new(byteSet)
	var previous byte // the start of a range, if a dash comes next
	for first := true; pattern != ""; first = false {
		if pattern[0] == ']' && !first {
			if negated {
				set = set.invert()
			}
			return set, pattern[1:], nil
		}
		if name, rest, ok := cutNamedClass(pattern); ok {
			ranges, known := namedClasses[name]
			if !known {
				return nil, "", fmt.Errorf("there is no class [:%s:]", name)
			}
			for i := 0; i < len(ranges); i += 2 {
				set.add(ranges[i], ranges[i+1])
			}
			previous, pattern = 0, rest
		} else if previous != 0 && len(pattern) > 1 && pattern[0] == '-' && pattern[1] != ']' {
			last, rest := cutByte(pattern[1:])
			set.add(previous, last)
			previous, pattern = 0, rest
		} else {
			previous, pattern = cutByte(pattern)
			set.add(previous, previous)
		}
	}
	return nil, "", errors.New(`a "[" is never closed`)
}

func cutNamedClass(pattern string) (name, rest string, ok bool) {
	const longest = 64 // keeps a run of "[:" from costing quadratic time
	inside, opened := strings.CutPrefix(pattern, "[:")
	end := strings.IndexByte(inside[:min(len(inside), longest)], ']')
	if !opened || end < 1 || inside[end-1] != ':' {
		return "", "", false
	}
	return inside[:end-1], inside[end+1:], true
}

func cutByte(pattern string) (byte, string) {
	if pattern[0] == '\\' && len(pattern) > 1 {
		return pattern[1], pattern[2:]
	}
	return pattern[0], pattern[1:]
}
