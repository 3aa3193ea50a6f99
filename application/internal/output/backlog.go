package output

import (
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// Backlog keeps the newest unread part of what is written to it. It is safe for concurrent use.
type Backlog struct {
	limit int

	mu      sync.Mutex
	unread  []byte
	dropped int64
	arrived chan struct{} // closed by the next write; nil while nobody waits
}

// NewBacklog returns a Backlog that keeps limit bytes, in at most twice that memory.
func NewBacklog(limit int) *Backlog { return &Backlog{limit: limit} }

func (b *Backlog) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	had := len(b.unread)
	b.unread = keepLast(b.unread, p, b.limit)
	b.dropped += int64(had + len(p) - len(b.unread))
	if b.arrived != nil {
		close(b.arrived)
		b.arrived = nil
	}
	return len(p), nil
}

// Arrival returns a channel that the next write closes, and whether something is unread already.
func (b *Backlog) Arrival() (next <-chan struct{}, unread bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.arrived == nil {
		b.arrived = make(chan struct{})
	}
	return b.arrived, len(text.TrimPartialRune(b.unread)) > 0
}

// Take returns up to most unread bytes, how many were dropped before them, and whether more
// remain. Unless the output has ended, a character that is cut short waits for its rest.
func (b *Backlog) Take(most int, ended bool) (news string, dropped int64, more bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	rest := b.unread[max(0, len(b.unread)-b.limit):]
	if b.dropped > 0 || len(rest) < len(b.unread) {
		rest = fromRuneStart(rest)
	}
	dropped, b.dropped = b.dropped+int64(len(b.unread)-len(rest)), 0
	taken := rest[:min(most, len(rest))]
	more = len(taken) < len(rest)
	if more || !ended {
		taken = text.TrimPartialRune(taken)
	}
	news = string(taken)
	if b.unread = rest[len(taken):]; len(b.unread) == 0 {
		b.unread = nil
	}
	return news, dropped, more
}
