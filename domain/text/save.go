package text

import (
	"context"
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const byteOrderMark = "\uFEFF"

// Saved is text as it goes into a file.
type Saved struct {
	Bytes    string
	Encoding Encoding
	BareLF   bool // the file had CRLF endings, and the text, which is saved as given, has LF
}

// Save encodes the whole content of a new file.
func (e Encoding) Save(content string) (Saved, error) {
	if e.marked {
		content = strings.TrimPrefix(content, byteOrderMark)
	}
	encoded, err := e.encode(content)
	return Saved{Bytes: e.Mark() + encoded, Encoding: e}, err
}

// Overwrite encodes what replaces the file's content. The file keeps its encoding and mark unless
// named is another charset. The file must have been opened without a name.
func (f *File) Overwrite(ctx context.Context, content string, named Encoding) (Saved, error) {
	if !f.isText {
		return named.Save(content)
	}
	if named.charset == nil && !isASCII(content) {
		if err := f.decideCharset(ctx, span{0, f.size}); err != nil {
			return Saved{}, err
		}
	}
	encoding := f.encoding
	if named.charset != nil {
		encoding = Encoding{charset: named.charset, marked: named.marked || named.charset == encoding.charset && encoding.marked}
	}
	saved, err := encoding.Save(content)
	saved.BareLF = f.wouldGainBareLF(content)
	return saved, err
}

// Extend encodes what is added to the file's end, at a cost that does not grow with the file.
// It fails with InvalidArgument if the addition could not be read back together with the rest.
// The file must have been opened without a name.
func (f *File) Extend(ctx context.Context, content string, named Encoding) (Saved, error) {
	if f.size == 0 {
		return named.Save(content)
	}
	encoding, unit := f.encoding, len(f.encoding.set().newline)
	switch {
	case named.charset != nil:
		encoding, _ = Sniff("", f.head, named)
		if f.isText && (f.encoding.marked && named.charset.mark == "" || len(named.charset.newline) != unit) {
			return Saved{}, domain.InvalidArgument.Errorf(
				"the file is %s, so %s cannot be added to it; leave encoding out to keep the file's own", f.encoding, named)
		}
	case !f.isText:
		encoding, unit = Encoding{}, 1
	case !isASCII(content):
		if err := f.decideCharset(ctx, span{0, sampleLength}, span{f.size - sampleLength, f.size}); err != nil {
			return Saved{}, err
		}
		encoding = f.encoding
	}
	if f.size%int64(unit) != 0 {
		return Saved{}, domain.InvalidArgument.Errorf(
			"the file is %s but ends in the middle of a character, so added text would be garbled; write the whole file instead", f.encoding)
	}
	encoded, err := encoding.encode(content)
	return Saved{Bytes: encoded, Encoding: encoding, BareLF: f.isText && f.wouldGainBareLF(content)}, err
}

func (f *File) wouldGainBareLF(content string) bool {
	var endings endingCounter
	f.encoding.newWriter(&endings).Write(f.head) //nolint:errcheck // neither decoding nor counting can fail
	return endings.name() == "CRLF" && strings.Count(content, "\n") > strings.Count(content, "\r\n")
}

func isASCII(s string) bool {
	for ; len(s) >= 8; s = s[8:] {
		if binary.LittleEndian.Uint64([]byte(s[:8]))&0x8080808080808080 != 0 {
			return false
		}
	}
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
