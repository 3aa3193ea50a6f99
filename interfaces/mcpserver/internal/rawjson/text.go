package rawjson

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// Name returns the text of a string that is only compared or shown, and "" for any other kind.
func (v Value) Name() string {
	if v.Kind() != String {
		return ""
	}
	return v.unquote().text
}

// Text returns exactly the text of a string, and the source of any other kind.
// It fails with errNotUTF8 or errSurrogate where there is no such text.
func (v Value) Text() (string, error) {
	switch {
	case !utf8.Valid(v.source):
		return "", errNotUTF8
	case v.Kind() != String:
		return string(v.source), nil
	}
	s := v.unquote()
	if s.fault != nil {
		return "", s.fault
	}
	return s.text, nil
}

func (v Value) unquote() unquoted {
	if long, ok := v.long[v.offset]; ok {
		return long
	}
	return unquote(make([]byte, len(v.source)), v.source)
}

// unquoted is a decoded string.
type unquoted struct {
	text   string
	length int   // of its source, with the quotes
	fault  error // errSyntax, or errSurrogate if the text has a U+FFFD in place of one
}

var escaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unquote checks and decodes the string that data starts with, eight bytes at a time. The text is the start of room,
// which must be as long as data, and nothing may write there again.
func unquote(room, data []byte) (s unquoted) {
	for read, made := 1, 0; read < len(data); {
		if read+8 <= len(data) {
			word := binary.LittleEndian.Uint64(data[read : read+8])
			binary.LittleEndian.PutUint64(room[made:made+8], word)
			marks := markEscapes(word)
			if marks == 0 {
				read, made = read+8, made+8
				continue
			}
			plain := bits.TrailingZeros64(marks) / 8
			read, made = read+plain, made+plain
		}
		switch c := data[read]; {
		case c == '\\' && read+1 < len(data) && escaped[data[read+1]] != 0:
			room[made] = escaped[data[read+1]]
			read, made = read+2, made+1
		case c == '"':
			s.text, s.length = unsafe.String(unsafe.SliceData(room), made), read+1
			return s
		case c != '\\' && c >= ' ':
			room[made] = c
			read, made = read+1, made+1
		default:
			char, length := escapedRune(data[read:])
			if length == 0 {
				return unquoted{fault: errSyntax}
			}
			if utf16.IsSurrogate(char) {
				s.fault = errSurrogate
			}
			read, made = read+length, made+utf8.EncodeRune(room[made:], char)
		}
	}
	return unquoted{fault: errSyntax}
}

// escapedRune reads a leading \uXXXX, or two that make a surrogate pair. Without one the length is 0.
func escapedRune(data []byte) (char rune, length int) {
	if char, length = escapedUnit(data); utf16.IsSurrogate(char) {
		low, more := escapedUnit(data[length:])
		if pair := utf16.DecodeRune(char, low); pair != utf8.RuneError {
			return pair, length + more
		}
	}
	return char, length
}

func escapedUnit(data []byte) (unit rune, length int) {
	const size = len(`\uXXXX`)
	if len(data) < size || !bytes.HasPrefix(data, []byte(`\u`)) {
		return 0, 0
	}
	number, err := strconv.ParseUint(string(data[2:size]), 16, 16)
	if err != nil {
		return 0, 0
	}
	return rune(number), size
}
