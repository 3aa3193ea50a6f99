package seccomp

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Handover is a call that waits for an answer from the broker.
type Handover struct {
	Call uint32

	// OnlyLow lets the call pass unless it comes from an address that IsLow, or one of the Conditions holds.
	OnlyLow    bool
	Conditions []Condition
}

// Libraries are usually loaded near the top of the address space. These bound the upper half of an address well below that,
// and above a program that has none.
const lowFrom, lowTo = 1, 0x5000

// IsLow reports whether code at this address is in a library that was loaded low.
func IsLow(address uint64) bool { return lowFrom <= address>>32 && address>>32 < lowTo }

// Condition is a test of some bits of an argument.
type Condition struct {
	argument, bits uint32
	all            bool
}

// AnyBit holds when the argument has one of the bits.
func AnyBit(argument int, bits uint32) Condition { return Condition{uint32(argument), bits, false} }

// AllBits holds when it has all of them.
func AllBits(argument int, bits uint32) Condition { return Condition{uint32(argument), bits, true} }

// Delegate returns the bytes of a filter that hands calls over.
func Delegate(handed []Handover) string {
	f := newFilter()
	f.stayDumpable()
	return f.handOver(handed)
}

// DelegateParent is Delegate for a sealed parent, which must not be dumpable. Forked sees to it that its forks are.
func DelegateParent(handed []Handover) string { return newFilter().handOver(handed) }

// The broker could not read the arguments of a process that is not dumpable, so the request only seems to succeed.
func (f *filter) stayDumpable() { f.refuseIf(0, unix.SYS_PRCTL, is(0, unix.PR_SET_DUMPABLE)) }

func (f filter) handOver(handed []Handover) string {
	notify, pass := unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_USER_NOTIF}, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JA}
	// Programs that try these go on to the older calls.
	f.refuse(unix.ENOSYS, unix.SYS_SETXATTRAT, unix.SYS_REMOVEXATTRAT)
	for _, h := range handed {
		if !h.OnlyLow {
			f = append(f, unix.SockFilter{Code: ifEqual, K: h.Call, Jf: 1}, notify)
			continue
		}
		f = append(f,
			unix.SockFilter{Code: ifEqual, K: h.Call, Jf: 5},
			unix.SockFilter{Code: load, K: addressOffset + 4},
			unix.SockFilter{Code: ifAtLeast, K: lowFrom, Jf: 2},
			unix.SockFilter{Code: ifAtLeast, K: lowTo, Jt: 1},
			notify, unix.SockFilter{Code: load, K: numberOffset})
		for _, c := range h.Conditions {
			if c.all {
				f.guard(h.Call, bits(c.argument, c.bits, c.bits), unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JA, K: 1}, notify)
			} else {
				f.guard(h.Call, bits(c.argument, c.bits, 0), notify, pass)
			}
		}
	}
	return f.encode()
}

// Refuse returns the bytes of a filter that refuses the calls, for where they cannot be handed over.
func Refuse(handed []Handover) string {
	f := newFilter()
	for _, h := range handed {
		f.refuse(unix.EPERM, h.Call)
	}
	return f.encode()
}

func (f filter) encode() string {
	f.program()
	return string(unsafe.Slice((*byte)(unsafe.Pointer(&f[0])), len(f)*unix.SizeofSockFilter))
}

// Decode returns the filter whose bytes these are.
func Decode(encoded string) *unix.SockFprog {
	f := make(filter, len(encoded)/unix.SizeofSockFilter)
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&f[0])), len(encoded)), encoded)
	return &unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
}

// The flags with which a filter gets a listener. Without Patient, which came with Linux 5.19, a signal restarts a call that was already made.
const (
	Listening = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
	Patient   = Listening | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
)

// TryListening reports why a process started from this one could not install a Patient filter: EBUSY if it
// could have no listener at all. It comes after Install.
func TryListening() error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the filter ends with the goroutine
		var f filter
		var refusal error
		for _, flags := range []uintptr{Patient, Listening} {
			fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(f.program())))
			if errno == 0 {
				_ = unix.Close(int(fd))
				break
			}
			refusal = errno
		}
		result <- refusal
	}()
	return <-result
}
