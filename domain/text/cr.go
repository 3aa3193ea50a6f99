package text

import (
	"bytes"
	"io"
)

// EndsLinesInCR reports whether a file that starts with head ends its lines in CR alone, as old Macs
// and Excel's "CSV (Macintosh)" do. Those are never UTF-16.
func (e Encoding) EndsLinesInCR(head []byte) bool {
	head = head[:min(len(head), SniffLength)]
	// A CR at the very end may be half of a CRLF.
	return e.set().newline == "\n" && bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head[:max(0, len(head)-1)], '\r') >= 0
}

// CRAsLF shows each CR of source as LF, which moves no offset.
func CRAsLF(source io.ReaderAt) io.ReaderAt { return crAsLF{source} }

type crAsLF struct{ source io.ReaderAt }

func (r crAsLF) ReadAt(p []byte, at int64) (int, error) {
	n, err := r.source.ReadAt(p, at)
	for i, c := range p[:n] {
		if c == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
