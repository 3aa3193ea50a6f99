// Package spawn forks a process that makes a prepared list of system calls.
//
// A forked Go program has no runtime, so the child can do nothing else. In return it costs a fraction of
// starting the binary again, and it can confine itself between fork and exec, which os/exec cannot.
package spawn

import (
	"cmp"
	"encoding/binary"
	"math"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
)

// Program is the calls that a child makes. It ends with an exec, or with Idle.
//
// A child can be forked ahead of need, and make the slow calls of its start before anyone waits for it: see Await.
type Program struct {
	shared    *shared
	steps     []string
	pinned    []unsafe.Pointer // what Address has pointed at
	channel   [2]int           // our end and the child's of a socket, on which it names the call that failed
	awaits    bool
	handsOver bool
	child     int
	err       error
}

// New returns an empty program, which must be started or discarded.
func New() *Program {
	p := &Program{channel: [2]int{-1, -1}}
	if p.shared, p.err = newShared(); p.err != nil {
		return p
	}
	if channel, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0); err != nil {
		p.err = message.Failed("make a socket", err)
	} else {
		p.channel = channel
	}
	return p
}

// Call adds a call that has to succeed. step says what it is for.
func (p *Program) Call(step string, trap uintptr, args ...uintptr) {
	if p.err != nil {
		return
	}
	c := call{trap: trap, optional: step == ""}
	copy(c.args[:], args)
	p.shared.add(c)
	p.steps = append(p.steps, step)
}

// Try adds a call whose failure is passed over.
func (p *Program) Try(trap uintptr, args ...uintptr) { p.Call("", trap, args...) }

// Address returns the argument that points at value. The child has only a copy of that, so it must come before Fork.
func Address[T any](p *Program, value *T) uintptr {
	p.pinned = append(p.pinned, unsafe.Pointer(value))
	return uintptr(unsafe.Pointer(value))
}

// String returns the argument that points at s, which holds no NUL.
func (p *Program) String(s string) uintptr { return p.place(append([]byte(s), 0)) }

// Strings returns the argument that points at a list, as execve takes it.
func (p *Program) Strings(list []string) uintptr {
	addresses := make([]uintptr, len(list)+1)
	for i, s := range list {
		addresses[i] = p.String(s)
	}
	return p.place(unsafe.Slice((*byte)(unsafe.Pointer(&addresses[0])), len(addresses)*wordSize))
}

func (p *Program) place(data []byte) (address uintptr) {
	if p.err == nil {
		address, p.err = p.shared.place(data)
	}
	return address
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
	report := uintptr(p.channel[1])
	p.Call("close descriptors", unix.SYS_CLOSE_RANGE, 0, report-1)
	p.Call("close descriptors", unix.SYS_CLOSE_RANGE, report+1, math.MaxUint32)
}

// Idle ends the program by sleeping until the child is killed.
func (p *Program) Idle() {
	p.Call("close descriptors", unix.SYS_CLOSE_RANGE, 0, math.MaxUint32)
	p.Try(unix.SYS_PPOLL)
}

// HandOver has the child fork a sibling in new namespaces, and end. The sibling makes the remaining calls, and is the one that Start returns.
func (p *Program) HandOver(namespaces uintptr) {
	p.Call("create namespaces", unix.SYS_CLONE, namespaces|unix.CLONE_PARENT|uintptr(unix.SIGCHLD))
	p.handsOver = true
}

// Await makes the child wait for Start, and take the descriptors given there as the lowest that it has free.
func (p *Program) Await(descriptors int) {
	rights := make([]byte, unix.CmsgSpace(4*descriptors))
	header := &unix.Msghdr{Iov: &unix.Iovec{Base: new(byte)}, Iovlen: 1, Control: &rights[0]}
	header.Iov.SetLen(1)
	header.SetControllen(len(rights))
	p.Call("receive descriptors", unix.SYS_RECVMSG, uintptr(p.channel[1]), Address(p, header))
	p.awaits = true
}

// Fork forks the child from the calling thread, which is locked, and whose namespaces it gets.
// If the program has an Await, more calls may be added until Start, which also reports whatever fails here.
func (p *Program) Fork() {
	if p.err != nil || p.child != 0 {
		return
	}
	var all, before unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before) // Go's handlers must not run in the child
	child, errno := fork(p.shared, uintptr(p.channel[1]), new([2]uint32))
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
	runtime.KeepAlive(p)
	if errno != 0 {
		p.err = message.Failed("start a process", errno)
		return
	}
	rawfd.Close(p.channel[1])
	p.child, p.channel[1] = int(child), -1
}

// Start forks the child unless that is done, and returns when it has executed a program or gone idle.
func (p *Program) Start(descriptors ...int) (pid int, err error) {
	defer p.Discard()
	if p.Fork(); p.err != nil {
		return 0, p.err
	}
	if p.awaits {
		err = unix.Sendmsg(p.channel[0], []byte{0}, unix.UnixRights(descriptors...), nil, unix.MSG_NOSIGNAL)
		_ = unix.Shutdown(p.channel[0], unix.SHUT_WR) // so that the child ends if that has failed
	}
	var report [8]byte
	n, interrupted := unix.Read(p.channel[0], report[:])
	for interrupted == unix.EINTR {
		n, interrupted = unix.Read(p.channel[0], report[:])
	}
	if n == len(report) {
		failed, cause := binary.NativeEndian.Uint32(report[:]), binary.NativeEndian.Uint32(report[4:])
		err = message.Failed(p.steps[failed], syscall.Errno(cause))
	}
	if p.handsOver {
		Wait(p.child)
		if p.child = p.shared.heir; p.child == 0 {
			return 0, message.Failed("start a process", cmp.Or(err, error(unix.ESRCH)))
		}
	}
	if pid, p.child = p.child, 0; err != nil {
		Wait(pid)
		return 0, message.Failed("start a process", err)
	}
	return pid, nil
}

// Discard frees the program, and kills a child that has not been started. It may be called again.
func (p *Program) Discard() {
	if p.child != 0 {
		_ = unix.Kill(p.child, unix.SIGKILL)
		go Wait(p.child)
	}
	if p.shared != nil {
		p.shared.free()
		rawfd.Close(p.channel[:]...)
	}
	*p = Program{err: message.Failed("start a process", unix.ESRCH)}
}

// fork returns only in the parent. The child must not allocate, grow its stack or be instrumented.
//
//go:nosplit
//go:norace
//go:nocheckptr
//go:noinline
func fork(s *shared, reports uintptr, report *[2]uint32) (uintptr, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if pid != 0 || errno != 0 {
		return pid, errno
	}
	for i := range len(s.calls) {
		if i == s.count { // which may grow while a call waits
			break
		}
		c := &s.calls[i]
		pid, _, errno = syscall.RawSyscall6(c.trap, c.args[0], c.args[1], c.args[2], c.args[3], c.args[4], c.args[5])
		if c.trap == unix.SYS_CLONE && errno == 0 && pid != 0 {
			s.heir = int(pid)
			break
		}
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
