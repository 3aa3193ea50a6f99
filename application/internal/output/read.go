package output

import (
	"fmt"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// These are kept free for the line that stands between head and tail.
const (
	gapBytes = 48
	gapLines = 2
)

// Piece is a part of a Log, as text.
type Piece struct {
	Text      string
	Omitted   int64 // bytes that it passes over
	OmittedAt int64 // the offset of the first of them
	Next      int64 // the offset at which to go on
	More      bool  // something from Next on did not fit
}

// Page returns as much as fits from an offset on. It stops before bytes that are lost, and the next page omits them.
func (l *Log) Page(from int64, budget text.Budget) Piece {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.page(from, from, budget)
}

// page omits what lies between from and start.
func (l *Log) page(from, start int64, budget text.Budget) Piece {
	start, data := l.stretch(start, budget.Bytes)
	end := start + int64(len(data))
	if start > from {
		data = fromRuneStart(data)
		start = end - int64(len(data))
	}
	restIsLost := end == int64(len(l.head)) && end < l.tailStart()
	if (end < l.total || !l.ended) && !restIsLost {
		data = text.TrimPartialRune(data)
	}
	shown := budget.Head(string(data))
	return Piece{Text: shown, Omitted: start - from, OmittedAt: from, Next: start + int64(len(shown)), More: end < l.total || len(shown) < len(data)}
}

// Ends returns all from an offset on or, if that does not fit, its head and its tail with a line between them.
func (l *Log) Ends(from int64, budget text.Budget) Piece {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ends(from, budget)
}

func (l *Log) ends(from int64, budget text.Budget) Piece {
	if whole := l.page(from, from, budget); !whole.More && whole.Omitted == 0 {
		return whole
	}
	half := budget.Less(gapBytes, gapLines).Share(2)
	head := l.page(from, from, half)
	if head.Omitted > 0 {
		head = Piece{Next: from}
	}
	last := l.page(head.Next, max(head.Next, l.total-int64(half.Bytes)), text.Budget{Bytes: half.Bytes})
	tail := half.Tail(last.Text)
	last.Omitted += int64(len(last.Text) - len(tail))
	last.Text = fmt.Sprintf("%s\n[%d bytes omitted]\n%s", head.Text, last.Omitted, tail)
	return last
}

func fromRuneStart(p []byte) []byte {
	for i := 0; i < utf8.UTFMax-1 && len(p) > 0 && !utf8.RuneStart(p[0]); i++ {
		p = p[1:]
	}
	return p
}
