package output

import (
	"bytes"
	"regexp"
	"slices"
)

// maxOpenLine is how much a watch remembers of a line that has not ended.
const maxOpenLine = 16 << 10

// Watch waits for a line that matches. It looks at each write as it is made, since a process may print
// more than the log keeps before a waiter gets to run. A line need not have ended, because a prompt never does.
type Watch struct {
	log     *Log
	pattern *regexp.Regexp
	matched chan struct{}

	// The log's lock guards these.
	open  []byte // the last line, as far as it has come
	found bool
	at    int64
}

func (l *Log) watch(from int64, pattern *regexp.Regexp) *Watch {
	w := &Watch{log: l, pattern: pattern, matched: make(chan struct{})}
	for _, part := range l.parts(from) {
		w.open = nil
		w.scan(part.data, part.start)
	}
	l.watches = append(l.watches, w)
	return w
}

func (w *Watch) scan(p []byte, offset int64) {
	if w.found {
		return
	}
	offset -= int64(len(w.open))
	w.open = append(w.open, p...)
	for line := range bytes.Lines(w.open) {
		if w.pattern.Match(withoutEnding(line)) {
			w.found, w.at = true, offset
			close(w.matched)
			return
		}
		offset += int64(len(line))
	}
	w.open = slices.Delete(w.open, 0, max(bytes.LastIndexByte(w.open, '\n')+1, len(w.open)-maxOpenLine))
}

// Matched is closed once a line has matched.
func (w *Watch) Matched() <-chan struct{} { return w.matched }

// Stop ends the watch, and returns the offset of the line that matched, if one did.
func (w *Watch) Stop() (at int64, found bool) {
	w.log.mu.Lock()
	defer w.log.mu.Unlock()
	w.log.watches = slices.DeleteFunc(w.log.watches, func(other *Watch) bool { return other == w })
	return w.at, w.found
}

func withoutEnding(line []byte) []byte { return bytes.TrimRight(line, "\r\n") }
