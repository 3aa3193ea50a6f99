// Package broker confines changes of mode, owner and times, which Landlock does not cover.
//
// A filter cannot read a path, so it hands these calls to the helper. The helper opens what the call
// names, checks where that really is, and makes the change itself, on the handle: a command that alters
// the path meanwhile gains nothing.
package broker

import (
	"errors"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/seccomp"
)

// notification and response are the kernel's seccomp_notif and seccomp_notif_resp.
type notification struct {
	id        uint64
	pid, _    uint32
	number, _ uint32
	_         uint64
	args      [6]uint64
}

type response struct {
	id       uint64
	_        int64
	errno, _ int32
}

// Broker answers the calls of one thread and of all that it starts.
type Broker struct {
	listener int
	calls    map[uint32]call
}

// Install binds the calling goroutine to its thread for good, and holds up that thread's calls until Serve.
func Install() (*Broker, error) {
	runtime.LockOSThread() // also keeps the runtime from making new threads out of this one
	b := &Broker{calls: calls()}
	var err error
	b.listener, err = seccomp.Delegate(slices.Collect(maps.Keys(b.calls)))
	return b, err
}

// Serve allows changes within the given directories, and refuses the others. It needs a goroutine of its own.
func (b *Broker) Serve(writable []string) {
	// It acts for a command, so it has a command's rights. If it cannot serve, the calls fail.
	runtime.LockOSThread()
	defer message.Close(b.listener)
	if unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &new([2]unix.CapUserData)[0]) != nil {
		return
	}
	for {
		var n notification
		if errno := b.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)); errno == unix.EINTR || errno == unix.ENOENT {
			continue
		} else if errno != 0 {
			return
		}
		r := response{id: n.id}
		if err := b.perform(&n, writable); err != nil {
			r.errno = -int32(message.OutcomeOf(err).Errno)
		}
		_ = b.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r))
	}
}

func (b *Broker) ioctl(request uintptr, argument unsafe.Pointer) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(b.listener), request, uintptr(argument))
	return errno
}

func (b *Broker) perform(n *notification, writable []string) error {
	c := b.calls[n.number]
	target, err := c.open(n)
	if err != nil {
		return err
	}
	defer message.Close(target)
	resolved, err := os.Readlink(handlePath(target))
	if err != nil || !slices.ContainsFunc(writable, func(dir string) bool { return message.Within(resolved, dir) }) {
		return unix.EACCES
	}
	if errno := b.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&n.id)); errno != 0 {
		return errno // the caller has ended, and its number may be another's
	}
	return c.change(target, n, n.args[c.operands():])
}

func handlePath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// open returns a handle on what the call names, as the caller would have found it.
func (c call) open(n *notification) (int, error) {
	proc := "/proc/" + strconv.Itoa(int(n.pid))
	base, args := proc+"/cwd", n.args[:]
	if c.naming&byHandle != 0 {
		if fd := int32(args[0]); fd != unix.AT_FDCWD {
			base = proc + "/fd/" + strconv.Itoa(int(fd))
		}
		args = args[1:]
	}
	var flags uint64
	if c.flags != 0 {
		flags = n.args[c.flags]
	}
	if c.naming&byPath == 0 || c.naming&byHandle != 0 && args[0] == 0 {
		return unix.Open(base, unix.O_PATH|unix.O_CLOEXEC, 0)
	}
	name, err := n.text(args[0])
	if err != nil {
		return -1, err
	}
	how := unix.O_PATH | unix.O_CLOEXEC
	switch {
	case name == "" && flags&unix.AT_EMPTY_PATH != 0:
		return unix.Open(base, how, 0)
	case c.naming&ofLink != 0 || flags&unix.AT_SYMLINK_NOFOLLOW != 0:
		how |= unix.O_NOFOLLOW
	}
	if rest, ok := strings.CutPrefix(name, "/proc/self/"); ok {
		name = proc + "/" + rest
	} else if name != "" && name[0] != '/' {
		name = base + "/" + name
	}
	return unix.Open(name, how, 0)
}

// read returns up to size bytes of the caller's memory.
func (n *notification) read(address uint64, size int) ([]byte, error) {
	data := make([]byte, size)
	local := unix.Iovec{Base: &data[0]}
	local.SetLen(size)
	got, err := unix.ProcessVMReadv(int(n.pid), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: size}}, 0)
	return data[:max(got, 0)], err
}

func (n *notification) text(address uint64) (string, error) {
	data, err := n.read(address, unix.PathMax)
	if end := slices.Index(data, 0); end >= 0 {
		return string(data[:end]), nil
	}
	return "", errors.Join(err, unix.ENAMETOOLONG)
}
