// Package spawn forks a process that makes a prepared list of system calls.
//
// A forked Go program has no runtime, so the child can do nothing else. In return it costs a fraction of
// starting the binary again, and it can confine itself between fork and exec, which os/exec cannot.
package spawn

import (
	"encoding/binary"
	"math"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// Program is the calls that a child makes. It ends with an exec, or with Idle.
type Program struct {
	calls   []call
	steps   []string
	pinned  []unsafe.Pointer // what the calls point at
	reports [2]int           // a pipe on which the child names the call that failed
	err     error
}

type call struct {
	trap     uintptr
	args     [6]uintptr
	optional bool
}

// New returns an empty program, which must be started.
func New() *Program {
	p := &Program{calls: make([]call, 0, 48), steps: make([]string, 0, 48)}
	p.err = unix.Pipe2(p.reports[:], unix.O_CLOEXEC)
	return p
}

// Call adds a call that has to succeed. step says what it is for.
func (p *Program) Call(step string, trap uintptr, args ...uintptr) {
	c := call{trap: trap}
	copy(c.args[:], args)
	p.calls, p.steps = append(p.calls, c), append(p.steps, step)
}

// Try adds a call whose failure is passed over.
func (p *Program) Try(trap uintptr, args ...uintptr) {
	p.Call("", trap, args...)
	p.calls[len(p.calls)-1].optional = true
}

// Address returns the argument that points at value.
func Address[T any](p *Program, value *T) uintptr {
	p.pinned = append(p.pinned, unsafe.Pointer(value))
	return uintptr(unsafe.Pointer(value))
}

// String returns the argument that points at s, which holds no NUL.
func (p *Program) String(s string) uintptr {
	terminated := make([]byte, len(s)+1)
	copy(terminated, s)
	return Address(p, &terminated[0])
}

// Strings returns the argument that points at a list, as execve takes it.
func (p *Program) Strings(list []string) uintptr {
	addresses := make([]uintptr, len(list)+1)
	for i, s := range list {
		addresses[i] = p.String(s)
	}
	return Address(p, &addresses[0])
}

// The dispositions of a signal.
const (
	Default = 0
	Ignore  = 1
)

const sigsetSize = 8

// Handle sets the disposition of a signal.
func (p *Program) Handle(signal syscall.Signal, disposition uintptr) {
	action := &[4]uintptr{disposition}
	p.Call("set a signal's action", unix.SYS_RT_SIGACTION, uintptr(signal), Address(p, action), 0, sigsetSize)
}

// UnblockSignals lets signals in, which a child starts without.
func (p *Program) UnblockSignals() {
	p.Call("unblock signals", unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, Address(p, new(uint64)), 0, sigsetSize)
}

// CloseAll closes every inherited descriptor, so that the next one opened is 0.
func (p *Program) CloseAll() {
	report := uintptr(p.reports[1])
	p.Call("close descriptors", unix.SYS_CLOSE_RANGE, 0, report-1)
	p.Call("close descriptors", unix.SYS_CLOSE_RANGE, report+1, math.MaxUint32)
}

// Idle ends the program by sleeping until the child is killed.
func (p *Program) Idle() {
	p.Call("close descriptors", unix.SYS_CLOSE_RANGE, 0, math.MaxUint32)
	p.Try(unix.SYS_PPOLL)
}

// Start forks the child from the calling thread, which is locked, and whose namespaces it gets. It
// returns when the child has executed a program or gone idle.
func (p *Program) Start() (pid int, err error) {
	if p.err != nil {
		return 0, message.Failed("make a pipe", p.err)
	}
	defer unix.Close(p.reports[0])

	var all, before unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before) // Go's handlers must not run in the child
	child, errno := fork(p.calls, uintptr(p.reports[1]), new([2]uint32))
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
	runtime.KeepAlive(p)
	message.Close(p.reports[1])
	if errno != 0 {
		return 0, message.Failed("start a process", errno)
	}

	var report [8]byte
	n, err := unix.Read(p.reports[0], report[:])
	for err == unix.EINTR {
		n, err = unix.Read(p.reports[0], report[:])
	}
	if n < len(report) {
		return int(child), nil
	}
	Wait(int(child))
	failed, cause := binary.NativeEndian.Uint32(report[:]), binary.NativeEndian.Uint32(report[4:])
	return 0, message.Failed(p.steps[failed], syscall.Errno(cause))
}

// fork returns only in the parent. The child must not allocate, grow its stack or be instrumented.
//
//go:nosplit
//go:norace
//go:nocheckptr
//go:noinline
func fork(calls []call, reports uintptr, report *[2]uint32) (uintptr, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if pid != 0 || errno != 0 {
		return pid, errno
	}
	for i := range calls {
		c := &calls[i]
		_, _, errno = syscall.RawSyscall6(c.trap, c.args[0], c.args[1], c.args[2], c.args[3], c.args[4], c.args[5])
		if errno != 0 && !c.optional {
			report[0], report[1] = uint32(i), uint32(errno)
			_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, reports, uintptr(unsafe.Pointer(report)), 8, 0, 0, 0)
			break
		}
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 127, 0, 0, 0, 0, 0)
	}
}

// Wait reaps a child and returns its exit code, which is 128 plus the number of a signal that ended it.
func Wait(pid int) int {
	var status unix.WaitStatus
	for {
		// A child that has asked to be traced also reports its stops.
		if _, err := unix.Wait4(pid, &status, unix.WALL, nil); err != unix.EINTR && (err != nil || !status.Stopped()) {
			return Code(status)
		}
	}
}

// Code returns the exit code that a shell would give for status.
func Code(status unix.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
