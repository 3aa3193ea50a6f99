package python

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
)

const (
	maxPrintedBytes = 16 << 20 // in one request
	startupBytes    = 4 << 10  // kept of what is printed before the first
)

// output collects the head and tail of what a process prints. Printing and replies travel in different
// pipes, so the runner ends each request's printing with a marker that the code cannot guess.
type output struct {
	stop func() // ends a process that prints too much

	mu         sync.Mutex
	keep       int
	head, tail []byte
	total      int64
	marker     []byte
	undecided  []byte // may be the start of the marker
	complete   chan struct{}
}

func newOutput(stop func()) *output { return &output{stop: stop, keep: startupBytes} }

// expect begins a request. The channel is closed once the marker has arrived.
func (o *output) expect(marker string, keep int) <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.keep, o.marker, o.complete = keep, []byte(marker), make(chan struct{})
	return o.complete
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.undecided = append(o.undecided, p...)
	if before, after, found := bytes.Cut(o.undecided, o.marker); found && len(o.marker) > 0 {
		o.add(before)
		o.undecided, o.marker = after, nil
		close(o.complete)
	}
	decided := max(0, len(o.undecided)-len(o.marker))
	o.add(o.undecided[:decided])
	o.undecided = append(o.undecided[:0], o.undecided[decided:]...)
	return len(p), nil
}

func (o *output) add(p []byte) {
	if o.total += int64(len(p)); o.total > maxPrintedBytes {
		o.stop()
	}
	room := min(len(p), max(0, o.keep/2-len(o.head)))
	o.head, o.tail = append(o.head, p[:room]...), append(o.tail, p[room:]...)
	if len(o.tail) > 2*o.keep { // trimming seldom keeps the copying linear
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-o.keep:]...)
	}
}

// take returns what has been printed since the last call, and whether it was too much.
func (o *output) take() (text string, omitted int64, flooded bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.add(o.undecided)
	tail := o.tail[max(0, len(o.tail)-max(0, o.keep-len(o.head))):]
	omitted, flooded = o.total-int64(len(o.head)+len(tail)), o.total > maxPrintedBytes
	text = string(o.head)
	if omitted > 0 {
		text += fmt.Sprintf("\n[%d bytes left out]\n", omitted)
	}
	text += string(tail)
	o.head, o.tail, o.undecided, o.total = nil, nil, nil, 0
	return strings.ToValidUTF8(text, "\uFFFD"), omitted, flooded
}
