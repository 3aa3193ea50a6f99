package output

import (
	"bytes"
	"io"
	"sync"
)

// Inbox holds input until a process reads it, so that sending never blocks. It is safe for concurrent use.
type Inbox struct {
	mu      sync.Mutex
	changed *sync.Cond
	waiting bytes.Buffer
	closed  bool
}

// NewInbox returns an open, empty Inbox.
func NewInbox() *Inbox {
	inbox := &Inbox{}
	inbox.changed = sync.NewCond(&inbox.mu)
	return inbox
}

// Send queues input, unless the inbox is closed or more than most bytes would be waiting.
func (i *Inbox) Send(input string, most int) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.closed || i.waiting.Len()+len(input) > most {
		return false
	}
	i.waiting.WriteString(input)
	i.changed.Broadcast()
	return true
}

// Close ends the input after what is waiting.
func (i *Inbox) Close() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.closed = true
	i.changed.Broadcast()
}

func (i *Inbox) Read(p []byte) (int, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for i.waiting.Len() == 0 {
		if i.closed {
			return 0, io.EOF
		}
		i.changed.Wait()
	}
	return i.waiting.Read(p)
}
