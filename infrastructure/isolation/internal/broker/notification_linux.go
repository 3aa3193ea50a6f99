//go:build amd64 || arm64

package broker

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// notification, response and addition are the kernel's seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type notification struct {
	id        uint64
	pid, _    uint32 // of the thread
	number, _ uint32
	address   uint64 // of the instruction
	args      [6]uint64
}

type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

type addition struct {
	id                  uint64
	_, source, _, flags uint32
}

func (n *notification) int(argument int) int { return int(int32(n.args[argument])) }

func (n *notification) proc() string { return "/proc/" + strconv.Itoa(int(n.pid)) }

// read returns up to size bytes of the caller's memory.
func (n *notification) read(address uint64, size int) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	data := make([]byte, size)
	local := unix.Iovec{Base: &data[0]}
	local.SetLen(size)
	got, err := unix.ProcessVMReadv(int(n.pid), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: size}}, 0)
	return data[:max(got, 0)], err
}

func (n *notification) readAll(address uint64, size int) ([]byte, error) {
	data, _ := n.read(address, size)
	if len(data) < size {
		return nil, unix.EFAULT
	}
	return data, nil
}

// text reads a short piece first, since most paths are short and each page costs.
func (n *notification) text(address uint64) (string, error) {
	for _, size := range []int{256, unix.PathMax} {
		data, _ := n.read(address, size)
		if end := bytes.IndexByte(data, 0); end >= 0 {
			return string(data[:end]), nil
		} else if len(data) < size {
			return "", unix.EFAULT
		}
	}
	return "", unix.ENAMETOOLONG
}

// deliver writes a call's result into the caller's memory.
func (b *broker) deliver(n *notification, address uint64, data []byte) error {
	if err := b.checkWaiting(n); err != nil || len(data) == 0 {
		return err
	}
	local := unix.Iovec{Base: &data[0]}
	local.SetLen(len(data))
	if wrote, _ := unix.ProcessVMWritev(int(n.pid), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0); wrote < len(data) {
		return unix.EFAULT
	}
	return nil
}

func statusNumber(proc, field string, base int) int {
	status, _ := os.ReadFile(proc + "/status") // a caller that has ended is refused later
	_, rest, _ := strings.Cut(string(status), "\n"+field+":\t")
	text, _, _ := strings.Cut(rest, "\n")
	number, _ := strconv.ParseInt(text, base, 32)
	return int(number)
}

// umasks knows callers' umasks. Until one of them sets its own, all have ours.
type umasks struct {
	differ bool
	ours   uint32

	thread uint32
	theirs uint32
	read   time.Time
}

func (u *umasks) changed() {
	if !u.differ {
		u.differ, u.ours = true, uint32(statusNumber("/proc/self", "Umask", 8))
	}
	u.thread = 0
}

// apply returns the mode to create an entry with, and the bits that our own umask will wrongly take from it.
func (u *umasks) apply(n *notification, mode uint32) (allowed, lost uint32) {
	const trusted = 10 * time.Millisecond // a thread's number may be reused, and its sibling's call may still be on its way
	if !u.differ {
		return mode, 0
	}
	if u.thread != n.pid || time.Since(u.read) > trusted {
		u.thread, u.theirs, u.read = n.pid, uint32(statusNumber(n.proc(), "Umask", 8)), time.Now()
	}
	return mode &^ u.theirs, mode &^ u.theirs & u.ours
}
