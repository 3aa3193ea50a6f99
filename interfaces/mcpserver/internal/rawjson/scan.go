package rawjson

import (
	"bytes"
	"encoding/binary"
)

// next cuts the next key or value from the inside of a valid array or object. At the closing bracket it returns nil.
func next(inside []byte) (value Value, rest []byte) {
	for isFiller(inside[0]) {
		inside = inside[1:]
	}
	end := 0
	switch inside[0] {
	case ']', '}':
		return nil, nil
	case '"':
		end = stringEnd(inside)
	case '[', '{':
		end, _ = containerEnd(inside)
	default:
		for !isFiller(inside[end]) && inside[end] != ']' && inside[end] != '}' {
			end++
		}
	}
	return inside[:end:end], inside[end:]
}

func isFiller(c byte) bool { return c == ',' || c == ':' || c <= ' ' }

// stringEnd returns the length of the string that data starts with, or all of data if it is never closed.
func stringEnd(data []byte) int {
	for at := 1; ; at++ {
		skip := bytes.IndexByte(data[at:], '"')
		if skip < 0 {
			return len(data)
		}
		at += skip
		backslashes := 0
		for data[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
		at = pastEscapedQuotes(data, at+1) - 1
	}
}

// pastEscapedQuotes returns an offset, from at on, before which every quote follows exactly one backslash. Source code
// has quotes on every line, and a search that stops at each takes twice as long as testing eight bytes at once.
func pastEscapedQuotes(data []byte, at int) int {
	for earlier := uint64(0); at+8 <= len(data); at += 8 { // a quote comes just before at
		word := binary.LittleEndian.Uint64(data[at : at+8])
		backslashes := positionsOf('\\', word)
		afterOne, afterTwo := backslashes<<8|earlier>>56, backslashes<<16|earlier>>48
		if positionsOf('"', word)&^(afterOne&^afterTwo) != 0 {
			break
		}
		earlier = backslashes
	}
	return at
}

// positionsOf sets the top bit of each byte of a word that is c, and no other bit.
func positionsOf(c byte, word uint64) uint64 {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	differs := word ^ uint64(c)*ones
	return ^(differs&low + low | differs | low)
}

// containerEnd returns the length and the depth of the array or object that data starts with, valid or not.
func containerEnd(data []byte) (end, deepest int) {
	for at, depth := 0, 0; at < len(data); at++ {
		switch data[at] {
		case '"':
			at += stringEnd(data[at:]) - 1
		case '[', '{':
			depth++
			deepest = max(deepest, depth)
		case ']', '}':
			if depth--; depth == 0 {
				return at + 1, deepest
			}
		}
	}
	return len(data), deepest
}
