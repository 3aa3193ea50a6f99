package rawjson

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Name returns the text of a string that is only compared or shown, and "" for any other kind.
func (v Value) Name() string {
	if v.Kind() != String {
		return ""
	}
	text, _ := unescape(v[1 : len(v)-1])
	return text
}

// Text returns exactly the text of a string, and the source of any other kind.
// It fails with ErrNotUTF8 or ErrSurrogate where there is no such text.
func (v Value) Text() (string, error) {
	switch {
	case !utf8.Valid(v):
		return "", ErrNotUTF8
	case v.Kind() != String:
		return string(v), nil
	}
	text, exact := unescape(v[1 : len(v)-1])
	if !exact {
		return "", ErrSurrogate
	}
	return text, nil
}

var escaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape decodes the inside of a valid string. It is exact unless a U+FFFD stands for a lone surrogate.
func unescape(source []byte) (_ string, exact bool) {
	var text strings.Builder
	text.Grow(len(source))
	for exact = true; ; {
		at := bytes.IndexByte(source, '\\')
		if at < 0 {
			text.Write(source)
			return text.String(), exact
		}
		text.Write(source[:at])
		if source = source[at:]; source[1] != 'u' {
			text.WriteByte(escaped[source[1]])
			source = source[2:]
			continue
		}
		var char rune
		if char, source = cutUnit(source); utf16.IsSurrogate(char) {
			low, rest := cutUnit(source)
			if char = utf16.DecodeRune(char, low); char == utf8.RuneError {
				exact = false
			} else {
				source = rest
			}
		}
		text.WriteRune(char)
	}
}

// cutUnit takes a leading \uXXXX from source, if there is one.
func cutUnit(source []byte) (unit rune, rest []byte) {
	if !bytes.HasPrefix(source, []byte(`\u`)) {
		return 0, source
	}
	number, _ := strconv.ParseUint(string(source[2:6]), 16, 16)
	return rune(number), source[6:]
}
