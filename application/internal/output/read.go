package output

import (
	"fmt"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// gapRoom is kept free for the line that stands between head and tail.
const gapRoom = 48

// Piece is a part of a Log, as text.
type Piece struct {
	Text      string
	Omitted   int64 // bytes that it passes over
	OmittedAt int64 // the offset of the first of them
	Next      int64 // the offset at which to go on
	More      bool  // something from Next on did not fit
}

// Page returns up to most bytes from an offset on. It stops before bytes that are lost, and the next page omits them.
func (l *Log) Page(from int64, most int) Piece {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.page(from, from, most)
}

// page omits what lies between from and start.
func (l *Log) page(from, start int64, most int) Piece {
	start, data := l.stretch(start, most)
	end := start + int64(len(data))
	if start > from {
		data = fromRuneStart(data)
		start = end - int64(len(data))
	}
	more := end < l.total
	restIsLost := end == int64(len(l.head)) && end < l.tailStart()
	if (more || !l.ended) && !restIsLost {
		data = text.TrimPartialRune(data)
	}
	return Piece{Text: string(data), Omitted: start - from, OmittedAt: from, Next: start + int64(len(data)), More: more}
}

// Ends returns all from an offset on or, if that is more than most bytes, its head and its tail with a line between them.
func (l *Log) Ends(from int64, most int) Piece {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ends(from, most)
}

func (l *Log) ends(from int64, most int) Piece {
	if l.total-from <= int64(most) {
		return l.page(from, from, most)
	}
	half := max(0, most-gapRoom) / 2
	head := l.page(from, from, half)
	if head.Omitted > 0 {
		head = Piece{Next: from}
	}
	tail := l.page(head.Next, l.total-int64(half), half)
	tail.Text = fmt.Sprintf("%s\n[%d bytes omitted]\n%s", head.Text, tail.Omitted, tail.Text)
	return tail
}

func fromRuneStart(p []byte) []byte {
	for i := 0; i < utf8.UTFMax-1 && len(p) > 0 && !utf8.RuneStart(p[0]); i++ {
		p = p[1:]
	}
	return p
}
