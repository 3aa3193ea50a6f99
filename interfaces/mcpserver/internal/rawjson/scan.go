package rawjson

import "bytes"

// next returns the next key or value inside an array or object, and where it ends. At the closing bracket it is absent.
func (v Value) next(start int) (_ Value, end int) {
	data := v.source
	for isFiller(data[start]) {
		start++
	}
	switch end = start; data[start] {
	case ']', '}':
		return Value{}, end
	case '"':
		end = v.stringEnd(start)
	case '[', '{':
		end = v.containerEnd(start)
	default:
		for !isFiller(data[end]) && data[end] != ']' && data[end] != '}' {
			end++
		}
	}
	return Value{data[start:end], v.offset + start, v.long}, end
}

func isFiller(c byte) bool { return c == ',' || c == ':' || c <= ' ' }

func (v Value) stringEnd(start int) int {
	if long, ok := v.long[v.offset+start]; ok {
		return start + long.length
	}
	return start + stringLength(v.source[start:])
}

func (v Value) containerEnd(start int) int {
	for at, depth := start, 0; at < len(v.source); at++ {
		switch v.source[at] {
		case '"':
			at = v.stringEnd(at) - 1
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
	return len(v.source)
}

// stringLength returns the length of the string that data starts with, or all of data if it is never closed.
func stringLength(data []byte) int {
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
	}
}
