package output

import (
	"regexp"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// Reader gives each part of a Log once. It is safe for concurrent use.
type Reader struct {
	log  *Log
	next int64 // the first unread byte; the log's lock guards it
}

// NewReader returns a Reader to which all of the log is unread.
func NewReader(log *Log) *Reader { return &Reader{log: log} }

// Take returns as much of what is unread as fits. A reader that is further behind than the log's tail is long omits the oldest.
func (r *Reader) Take(budget text.Budget) Piece {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	piece := r.log.page(r.next, max(r.next, r.log.total-int64(r.log.tailSize)), budget)
	r.next = piece.Next
	return piece
}

// TakeEnds returns all that is unread, cut as Log.Ends cuts it.
func (r *Reader) TakeEnds(budget text.Budget) Piece {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	piece := r.log.ends(r.next, budget)
	r.next = piece.Next
	return piece
}

// Arrival returns a channel that the next write closes, and whether something is unread already.
func (r *Reader) Arrival() (next <-chan struct{}, unread bool) {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	if r.log.arrived == nil {
		r.log.arrived = make(chan struct{})
	}
	_, first := r.log.stretch(r.next, utf8.UTFMax)
	return r.log.arrived, len(text.TrimPartialRune(first)) > 0
}

// Watch looks for a line that matches, in what is unread and in what is written until the watch is stopped.
func (r *Reader) Watch(pattern *regexp.Regexp) *Watch {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	return r.log.watch(r.next, pattern)
}
