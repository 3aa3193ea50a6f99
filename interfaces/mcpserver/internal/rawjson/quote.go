package rawjson

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Quote returns text as a JSON string.
func Quote(text string) []byte { return AppendQuote(nil, text) }

// AppendQuote appends text as a JSON string. Bytes that are not UTF-8 are kept, for Text to refuse.
// It copies eight bytes at a time, since escaping is most of the cost of a large read.
func AppendQuote(to []byte, text string) []byte {
	to = append(slices.Grow(to, len(text)+len(text)/8+16), '"')
	for text != "" {
		if len(text) >= 8 {
			word := binary.LittleEndian.Uint64([]byte(text[:8]))
			to = binary.LittleEndian.AppendUint64(to, word)
			marks := markEscapes(word)
			if marks == 0 {
				text = text[8:]
				continue
			}
			plain := bits.TrailingZeros64(marks) / 8
			to, text = to[:len(to)-8+plain], text[plain:]
		}
		switch c := text[0]; {
		case escapeLetters[c] != 0:
			to = append(to, '\\', escapeLetters[c])
		case c < ' ':
			to = append(to, '\\', 'u', '0', '0', '0'+c>>4, "0123456789abcdef"[c&15])
		default:
			to = append(to, c)
		}
		text = text[1:]
	}
	return append(to, '"')
}

var escapeLetters = [256]byte{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'}

// markEscapes returns 0 if no byte of word needs an escape, and otherwise has its lowest set bit in the first that does.
func markEscapes(word uint64) uint64 {
	const each = 0x0101010101010101
	control, quote, backslash := word-' '*each, (word^'"'*each)-each, (word^'\\'*each)-each
	return (control | quote | backslash) &^ word & (0x80 * each)
}
