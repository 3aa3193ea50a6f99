// Package output holds what processes print, in bounded memory.
package output

import (
	"slices"
	"sync"
)

// MaxPrinted is how much a foreground command may print before it is taken to be endless.
const MaxPrinted = 256 << 20

// Log keeps the first and the last bytes that are written to it. An offset counts every byte that was
// written, kept or not, so it stays true while the log grows. A Log is safe for concurrent use.
type Log struct {
	headSize, tailSize int

	mu      sync.Mutex
	head    []byte
	tail    []byte // a ring, in which the byte that follows the head was put first
	total   int64
	ended   bool
	arrived chan struct{} // closed by the next write; nil while nobody waits
	watches []*Watch
}

// NewLog returns a Log that keeps so many first and last bytes. It takes memory only as it fills.
func NewLog(head, tail int) *Log { return &Log{headSize: head, tailSize: max(1, tail)} }

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, watch := range l.watches {
		watch.scan(p, l.total)
	}
	rest := fill(&l.tail, fill(&l.head, p, l.headSize), l.tailSize)
	l.total += int64(len(p))
	for len(rest) > 0 {
		rest = rest[copy(l.tail[l.ringIndex(l.total-int64(len(rest))):], rest):]
	}
	if l.arrived != nil {
		close(l.arrived)
		l.arrived = nil
	}
	return len(p), nil
}

// fill appends p to a buffer as far as size allows, and returns the rest. It grows the buffer itself,
// because append would copy a large one many times and overshoot size.
func fill(buffer *[]byte, p []byte, size int) (rest []byte) {
	fits := min(len(p), size-len(*buffer))
	if needed := len(*buffer) + fits; needed > cap(*buffer) {
		*buffer = append(make([]byte, 0, min(size, 4*needed)), *buffer...)
	}
	*buffer = append(*buffer, p[:fits]...)
	return p[fits:]
}

func (l *Log) ringIndex(offset int64) int {
	return int((offset - int64(l.headSize)) % int64(l.tailSize))
}

// End says that nothing more will be written, so that a character which is cut short no longer waits for its rest.
func (l *Log) End() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
}

// Size returns how many bytes were written.
func (l *Log) Size() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total
}

// tailStart is the offset of the tail's oldest byte. What lies between the head and it is lost.
func (l *Log) tailStart() int64 { return l.total - int64(len(l.tail)) }

// stretch copies up to most bytes with no gap in them. They start at from or, if that is lost, at the next byte that is kept.
func (l *Log) stretch(from int64, most int) (start int64, data []byte) {
	if from < int64(len(l.head)) {
		start, data = from, slices.Clone(l.head[from:min(int64(len(l.head)), from+int64(most))])
	} else {
		start = max(from, l.tailStart())
	}
	for at := start + int64(len(data)); l.tailStart() <= at && at < l.total && len(data) < most; at = start + int64(len(data)) {
		piece := l.tail[l.ringIndex(at):]
		data = append(data, piece[:min(len(piece), most-len(data), int(l.total-at))]...)
	}
	return start, data
}
