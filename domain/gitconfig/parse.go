// Package gitconfig reads and writes the syntax of git's settings.
package gitconfig

import (
	"bytes"
	"strings"
)

// MaxBytes is the size of the largest file that is read.
const MaxBytes = 4 << 20

// Setting is one key and value as git reports them.
type Setting struct {
	Key   string // section.subsection.name, in lower case except for a quoted subsection
	Value string
	Bare  bool // no "=" at all, which means true
}

// Entry is a Setting and where it is written, from its name up to the line break that ends it.
type Entry struct {
	Setting
	Start, End int
}

// scanner reads characters as git does: CRLF is LF, and so is the end of the file.
type scanner struct {
	data     []byte
	at, last int // the offsets of the next character and of the one just read
	eof      bool
}

func (s *scanner) next() byte {
	s.last = s.at
	if s.at == len(s.data) {
		s.eof = true
		return '\n'
	}
	if bytes.HasPrefix(s.data[s.at:], []byte("\r\n")) {
		s.at++
	}
	s.at++
	return s.data[s.at-1]
}

// Parse accepts what git accepts, except for a NUL: git cuts names short there, so that one key reads as another.
func Parse(data []byte) (entries []Entry, ok bool) {
	if len(data) > MaxBytes || bytes.IndexByte(data, 0) >= 0 {
		return nil, false
	}
	s := scanner{data: data, at: len(data) - len(bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")))}
	section, keyBytes := "", 0
	for !s.eof {
		switch c := s.next(); {
		case isSpace(c):
		case c == '#' || c == ';':
			s.skipLine()
		case c == '[':
			if section, ok = s.section(); !ok {
				return nil, false
			}
		case isLetter(c):
			e, ok := s.entry(section)
			// Each key repeats its section's name, so a long one could multiply the size.
			if keyBytes += len(e.Key); !ok || keyBytes > 4*MaxBytes {
				return nil, false
			}
			entries = append(entries, e)
		default:
			return nil, false
		}
	}
	return entries, true
}

func (s *scanner) skipLine() {
	for c := s.next(); c != '\n'; {
		c = s.next()
	}
}

// section reads a header after its "[", and returns the prefix of its keys.
func (s *scanner) section() (prefix string, ok bool) {
	start := s.at
	c := s.next()
	for isKeyCharacter(c) || c == '.' {
		c = s.next()
	}
	name := strings.ToLower(string(s.data[start:s.last]))
	if c == ']' {
		return name + ".", name != ""
	}
	if !isSpace(c) {
		return "", false
	}
	for c != '\n' && isSpace(c) {
		c = s.next()
	}
	if c != '"' {
		return "", false
	}
	var subsection []byte
	for c = s.next(); c != '"'; c = s.next() {
		if c == '\\' {
			c = s.next()
		}
		if c == '\n' {
			return "", false
		}
		subsection = append(subsection, c)
	}
	return name + "." + string(subsection) + ".", s.next() == ']'
}

// entry reads a setting whose first letter has just been read.
func (s *scanner) entry(section string) (e Entry, ok bool) {
	e.Start = s.last
	c := s.next()
	for isKeyCharacter(c) {
		c = s.next()
	}
	e.Key = section + strings.ToLower(string(s.data[e.Start:s.last]))
	for c == ' ' || c == '\t' {
		c = s.next()
	}
	switch c {
	case '\n':
		e.Bare, ok = true, true
	case '=':
		e.Value, ok = s.value()
	}
	e.End = s.last
	return e, ok
}

func (s *scanner) value() (string, bool) {
	var value, spaces []byte
	for quoted := false; ; {
		c := s.next()
		switch {
		case c == '\n':
			return string(value), !quoted
		case !quoted && (c == '#' || c == ';'):
			s.skipLine()
			return string(value), true
		case !quoted && isSpace(c):
			if len(value) > 0 {
				spaces = append(spaces, c)
			}
			continue
		}
		value, spaces = append(value, spaces...), spaces[:0]
		switch c {
		case '"':
			quoted = !quoted
		case '\\':
			c = s.next()
			if i := strings.IndexByte(`tbn\"`, c); i >= 0 {
				value = append(value, "\t\b\n\\\""[i])
			} else if c != '\n' {
				return "", false
			}
		default:
			value = append(value, c)
		}
	}
}

func isSpace(c byte) bool        { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }
func isLetter(c byte) bool       { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isKeyCharacter(c byte) bool { return isLetter(c) || '0' <= c && c <= '9' || c == '-' }
