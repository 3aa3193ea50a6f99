package hints

import (
	"io"
	"reflect"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
)

const tailSize = 16 << 10

// Tail keeps the end of what a process prints. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	data []byte
}

// Watch returns the streams with the Tail on their way. A file is left alone: the process writes that itself.
func (t *Tail) Watch(stdout, stderr io.Writer) (io.Writer, io.Writer) {
	watched := t.watch(stdout)
	if AreOne(stdout, stderr) {
		return watched, watched
	}
	return watched, t.watch(stderr)
}

// IsFile reports whether a stream is one that a process would write itself.
func IsFile(stream io.Writer) bool {
	_, isFile := stream.(port.Descriptor)
	return isFile
}

// AreOne reports whether two streams go to the same writer.
func AreOne(a, b io.Writer) bool { return a != nil && reflect.ValueOf(a).Comparable() && a == b }

func (t *Tail) watch(stream io.Writer) io.Writer {
	if IsFile(stream) || stream == nil {
		return stream
	}
	return io.MultiWriter(t, stream)
}

func (t *Tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.data) > 2*tailSize {
		t.data = t.data[:copy(t.data, t.data[len(t.data)-tailSize:])]
	}
	t.data = append(t.data, data[max(0, len(data)-tailSize):]...)
	return len(data), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data[max(0, len(t.data)-tailSize):])
}
