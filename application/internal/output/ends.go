// Package output holds what processes print, in bounded memory.
package output

import (
	"fmt"
	"sync"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

const (
	// MaxPrinted is how much a foreground command may print before it is taken to be endless.
	MaxPrinted = 256 << 20
	// gapRoom is kept free for the line that stands between head and tail.
	gapRoom = 48
)

// Ends keeps the head and the tail of what is written to it. It is safe for concurrent use.
type Ends struct {
	limit int
	stop  func(cause error)

	mu         sync.Mutex
	head, tail []byte
	total      int64
}

// NewEnds returns an Ends whose Text has at most limit bytes. It calls stop past MaxPrinted.
func NewEnds(limit int, stop func(cause error)) *Ends { return &Ends{limit: limit, stop: stop} }

func (e *Ends) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.total += int64(len(p)); e.total > MaxPrinted {
		e.stop(domain.Unavailable.Errorf("the command was stopped after printing more than %s; send its output to a file, or run it in the background", domain.FormatSize(MaxPrinted)))
	}
	fits := min(len(p), e.limit-len(e.head))
	e.head = append(e.head, p[:fits]...)
	e.tail = keepLast(e.tail, p[fits:], e.limit)
	return len(p), nil
}

// keepLast appends p and keeps at least the last n bytes. It moves them only when twice n have gathered.
func keepLast(kept, p []byte, n int) []byte {
	if len(p) >= n {
		return append(kept[:0], p[len(p)-n:]...)
	}
	if len(kept)+len(p) > 2*n {
		kept = append(kept[:0], kept[len(kept)+len(p)-n:]...)
	}
	return append(kept, p...)
}

// Text returns what was written, with a line in place of the omitted middle.
func (e *Ends) Text() (ends string, omitted int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.total <= int64(e.limit) {
		return string(e.head), 0
	}
	half := max(0, e.limit-gapRoom) / 2
	last := append(e.head[:len(e.head):len(e.head)], e.tail...)
	head, tail := text.TrimPartialRune(e.head[:half]), fromRuneStart(last[len(last)-half:])
	omitted = e.total - int64(len(head)+len(tail))
	return fmt.Sprintf("%s\n[%d bytes omitted]\n%s", head, omitted, tail), omitted
}

func fromRuneStart(p []byte) []byte {
	for i := 0; i < utf8.UTFMax-1 && len(p) > 0 && !utf8.RuneStart(p[0]); i++ {
		p = p[1:]
	}
	return p
}
