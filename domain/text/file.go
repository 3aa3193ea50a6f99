package text

import (
	"bytes"
	"context"
	"errors"
	"io"
	"unicode/utf8"
	"unsafe"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	chunkLength  = 128 << 10 // how much a scan holds at once; a multiple of every code unit
	sampleLength = 1 << 20   // how much is read for evidence where a whole file would cost too much
)

// File reads text of any size in bounded memory.
type File struct {
	source   io.ReaderAt
	size     int64
	head     []byte
	encoding Encoding
	isText   bool
}

// Open sniffs a file. named is the zero Encoding, or overrules what would be detected.
func Open(name string, source io.ReaderAt, size int64, named Encoding) (*File, error) {
	f := &File{source: source, size: size}
	var err error
	if f.head, err = f.Bytes(0, SniffLength); err != nil {
		return nil, err
	}
	f.encoding, f.isText = Sniff(name, f.head, named)
	return f, nil
}

// IsText reports whether the file can be read as text.
func (f *File) IsText() bool { return f.isText }

// Head returns the first SniffLength bytes.
func (f *File) Head() []byte { return f.head }

// Bytes returns what the file holds from start up to end, or up to its own end.
// It fails with Conflict if the file has shrunk.
func (f *File) Bytes(start, end int64) ([]byte, error) {
	end = min(end, f.size)
	start = min(start, end)
	if end <= int64(len(f.head)) {
		return f.head[start:end:end], nil
	}
	data := make([]byte, end-start)
	return data, f.fill(data, start)
}

// asString is for what has been read from a file. Nothing writes to that afterwards, and a copy would be a tenth of the time of a large read.
func asString(read []byte) string { return unsafe.String(unsafe.SliceData(read), len(read)) }

func (f *File) fill(data []byte, at int64) error {
	n, err := f.source.ReadAt(data, at)
	switch {
	case n == len(data):
		return nil
	case errors.Is(err, io.EOF):
		return domain.Conflict.Errorf("the file shrank while it was being read; try again")
	}
	return err
}

// scan hands visit the bytes from start up to end, a chunk at a time, for as long as it returns true.
// No chunk ends inside a code unit or a UTF-8 character.
func (f *File) scan(ctx context.Context, start, end int64, visit func(at int64, chunk []byte) bool) error {
	buffer := make([]byte, max(0, min(chunkLength, end-start)))
	for start < end {
		chunk := buffer[:min(chunkLength, end-start)]
		if err := errors.Join(ctx.Err(), f.fill(chunk, start)); err != nil {
			return err
		}
		if f.encoding.IsUTF8() && start+int64(len(chunk)) < end {
			chunk = TrimPartialRune(chunk)
		}
		if !visit(start, chunk) {
			break
		}
		start += int64(len(chunk))
	}
	return nil
}

// start is where the text begins.
func (f *File) start() int64 { return int64(len(f.encoding.Mark())) }

// boundary returns the first offset from at on where a character starts, as far as that can be told
// without reading from the start of the line. A guess of Windows-1252 is cut as UTF-8 would be,
// since the next page is located before its encoding is known.
func (f *File) boundary(at int64) (int64, error) {
	set := f.encoding.set()
	unit := int64(len(set.newline))
	at = max(at, f.start())
	if at = (min(at, f.size) + unit - 1) / unit * unit; at >= f.size || at == f.start() {
		return min(at, f.size), nil
	}
	from := max(0, at-utf8.UTFMax+1)
	near, err := f.Bytes(from, at+utf8.UTFMax)
	if err != nil {
		return 0, err
	}
	before, after := near[:at-from], near[at-from:]
	switch {
	case set == utf8Set, f.encoding == guessed1252:
		whole := len(TrimPartialRune(before))
		if _, size := utf8.DecodeRune(near[whole:]); whole < len(before) && size > 1 {
			return from + int64(whole+size), nil
		}
	case len(after) < 2:
	case set == utf16LE && after[1]&0xFC == 0xDC && before[len(before)-1]&0xFC == 0xD8,
		set == utf16BE && after[0]&0xFC == 0xDC && before[len(before)-2]&0xFC == 0xD8:
		return at + 2, nil
	}
	return at, nil
}

// span is a range of bytes.
type span struct{ start, end int64 }

// decideCharset decides between UTF-8 and Windows-1252, if that is still open, by what the spans hold.
func (f *File) decideCharset(ctx context.Context, spans ...span) error {
	if f.encoding.charset != nil {
		return nil
	}
	var seen evidence
	var done int64
	for _, s := range spans {
		start, startErr := f.boundary(max(done, s.start))
		end, endErr := f.boundary(s.end)
		scanErr := f.scan(ctx, start, end, func(_ int64, chunk []byte) bool {
			seen.add(chunk)
			return true
		})
		if err := errors.Join(startErr, endErr, scanErr); err != nil {
			return err
		}
		done = max(done, end)
	}
	f.encoding = seen.verdict()
	return nil
}

// indexNewline returns the offset of the first line feed in raw, which starts at a code unit, or -1.
func (c *charset) indexNewline(raw []byte) int {
	unit := len(c.newline)
	if unit == 1 {
		return bytes.IndexByte(raw, c.newline[0])
	}
	for i := 0; i+unit <= len(raw); i += unit {
		if raw[i] == c.newline[0] && string(raw[i:i+unit]) == c.newline {
			return i
		}
	}
	return -1
}

func (c *charset) countNewlines(raw []byte) int64 {
	if len(c.newline) == 1 {
		return int64(bytes.Count(raw, []byte(c.newline)))
	}
	var count int64
	for i := c.indexNewline(raw); i >= 0; i = c.indexNewline(raw) {
		count, raw = count+1, raw[i+len(c.newline):]
	}
	return count
}

// skipLines returns the offset that lies count lines after start, or end, and how many lines it passed.
// A last line without an ending counts.
func (f *File) skipLines(ctx context.Context, start, end, count int64) (at, passed int64, err error) {
	if count == 0 {
		return start, 0, nil
	}
	set := f.encoding.set()
	at, unfinished := end, false
	err = f.scan(ctx, start, end, func(offset int64, chunk []byte) bool {
		unfinished = !bytes.HasSuffix(chunk, []byte(set.newline))
		if here := set.countNewlines(chunk); here < count-passed {
			passed += here
			return true
		}
		rest := chunk
		for ; passed < count; passed++ {
			rest = rest[set.indexNewline(rest)+len(set.newline):]
		}
		at, unfinished = offset+int64(len(chunk)-len(rest)), false
		return false
	})
	if unfinished {
		passed++
	}
	return at, passed, err
}
