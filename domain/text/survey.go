package text

import (
	"bytes"
	"context"
	"hash"
)

// Survey describes a whole text file.
type Survey struct {
	Encoding   Encoding
	LineEnding string // LF, CRLF, CR, mixed or none
	Lines      int64
}

// Survey reads the whole file once, and feeds its bytes to sum on the way. It is nil for a binary file.
func (f *File) Survey(ctx context.Context, sum hash.Hash) (*Survey, error) {
	var seen evidence
	var endings endingCounter
	sum.Write(f.head[:f.start()])
	endings.crEnds = f.encoding.EndsLinesInCR(f.head)
	decoder := f.encoding.newWriter(&endings)
	err := f.scan(ctx, f.start(), f.size, func(_ int64, chunk []byte) bool {
		sum.Write(chunk)
		if f.isText {
			seen.add(chunk)
			decoder.Write(chunk) //nolint:errcheck // neither decoding nor counting can fail
		}
		return true
	})
	if err != nil || !f.isText {
		return nil, err
	}
	if f.encoding.charset == nil {
		f.encoding = seen.verdict()
	}
	return &Survey{Encoding: f.encoding, LineEnding: endings.name(), Lines: endings.lines()}, nil
}

// endingCounter counts the line endings in the UTF-8 that is written to it.
type endingCounter struct {
	lf, crlf, cr int64 // lf and cr include the halves of each CRLF
	last         []byte
	crEnds       bool // CR alone ends a line too
}

func (c *endingCounter) Write(text []byte) (int, error) {
	if len(text) == 0 {
		return 0, nil
	}
	if string(c.last) == "\r" && text[0] == '\n' {
		c.crlf++
	}
	c.lf += int64(bytes.Count(text, []byte("\n")))
	c.cr += int64(bytes.Count(text, []byte("\r")))
	c.crlf += int64(bytes.Count(text, []byte("\r\n")))
	c.last = append(c.last[:0], text[len(text)-1])
	return len(text), nil
}

func (c *endingCounter) name() string {
	switch {
	case c.lf == 0 && c.cr == 0:
		return "none"
	case c.lf == 0:
		return "CR"
	case c.crlf == 0:
		return "LF"
	case c.crlf == c.lf:
		return "CRLF"
	}
	return "mixed"
}

// lines counts as paging and searching do.
func (c *endingCounter) lines() int64 {
	ended, endings := c.lf, "\n"
	if c.crEnds {
		ended, endings = c.lf+c.cr, "\r\n"
	}
	if len(bytes.Trim(c.last, endings)) > 0 {
		return ended + 1
	}
	return ended
}
