package spawn

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

const wordSize = int(unsafe.Sizeof(uintptr(0)))

// shared is a program's calls and strings, in memory that the child goes on sharing with its parent until it executes a program.
type shared struct {
	count int
	calls [40]call
	heir  int // the process that the child has handed over to

	used int
	data [16 << 20]byte // the kernel takes 6 MB for one exec, and a program may try two; only what is used takes up memory
}

type call struct {
	trap     uintptr
	args     [6]uintptr
	optional bool
}

func newShared() (*shared, error) {
	memory, err := unix.MmapPtr(-1, 0, nil, unsafe.Sizeof(shared{}), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, message.Failed("map memory", err)
	}
	return (*shared)(memory), nil
}

func (s *shared) free() { _ = unix.MunmapPtr(unsafe.Pointer(s), unsafe.Sizeof(*s)) }

func (s *shared) add(c call) {
	s.calls[s.count] = c
	s.count++
}

// place returns the address of a copy of data.
func (s *shared) place(data []byte) (uintptr, error) {
	start := (s.used + wordSize - 1) / wordSize * wordSize
	if start+len(data) > len(s.data) {
		return 0, message.Failed(message.StepExec, unix.E2BIG)
	}
	s.used = start + copy(s.data[start:], data)
	return uintptr(unsafe.Pointer(&s.data[start])), nil
}
