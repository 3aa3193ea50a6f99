package rawjson

import (
	"bytes"
	"errors"

	"github.com/segmentio/encoding/json"
)

// minLong is the length from which Parse decodes a string at once. Checking it, finding its end at each level of
// nesting and then decoding it would take six passes, and a third of the time of a large write.
const minLong = 1 << 10

// Parse checks that data is one JSON value. The result shares data's memory.
func Parse(data []byte) (Value, error) {
	v := Value{source: bytes.Trim(data, " \t\r\n")}
	rest, err := v.takeLongStrings()
	if err == nil && !json.Valid(rest) {
		err = errSyntax
	}
	if err != nil {
		return Value{}, err
	}
	return v, nil
}

// takeLongStrings decodes the long strings and bounds the nesting. It returns the source with those strings emptied.
func (v *Value) takeLongStrings() (rest []byte, err error) {
	var room []byte // for their texts
	data, taken := v.source, 0
	for at, depth := 0, 0; at < len(data); at++ {
		switch data[at] {
		case '[', '{':
			if depth++; depth > maxDepth {
				return nil, ErrTooDeep
			}
		case ']', '}':
			depth--
		case '"':
			if length := stringLength(data[at:min(at+minLong, len(data))]); length < minLong {
				at += length - 1
				continue
			}
			if v.long == nil {
				v.long, room = map[int]unquoted{}, make([]byte, len(data)-at)
			}
			long := unquote(room, data[at:])
			if errors.Is(long.fault, errSyntax) {
				return nil, errSyntax
			}
			v.long[at], room = long, room[len(long.text):]
			rest = append(rest, data[taken:at+1]...)
			at += long.length - 1
			taken = at
		}
	}
	if rest == nil {
		return data, nil
	}
	return append(rest, data[taken:]...), nil
}
