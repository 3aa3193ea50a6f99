//go:build amd64 || arm64

// Package broker answers the system calls that a confined process may not make for itself.
//
// The process has no right to write in the root, which the kernel upholds whatever happens here. A filter hands over
// each call that would change a path. If the path is outside the root the call continues, and a process that swaps it
// meanwhile gains nothing. If it is inside, the guard judges it, and the broker makes the call through its own handle on
// the root, following no link; only bind goes by a path. Landlock does not cover modes, owners and times, so in its tier
// those never continue.
package broker

import (
	"cmp"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/kernel"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
)

// Config is what one launch's broker needs.
type Config struct {
	Root      string
	Brokering *port.Brokering // without one, only modes, owners and times are answered

	Scratch        []string // where the process may change those itself, as it names the directories
	Temporary      string   // its private temporary directory
	ReadOnlyMounts bool     // all else is mounted read-only, so that such a call may continue too
}

// broker answers the calls of one launch.
type broker struct {
	Config
	listener int
	root     int // -1 without a Brokering
	view     int // the process's "/", once it is needed

	mayGuess, guessed bool // that a path has no link on it; see answer

	umasks    umasks
	given     given
	lender    lender
	nesting   nesting
	standIns  standIns
	linked    recent[uint64, domain.RelativePath] // files that were made without a name, by inode
	leftovers recent[[2]int, []byte]              // entries of a listing that did not fit, by process and descriptor
	lifted    map[uint32]unix.Rlimit              // the stack limits of programs that are starting, by thread
	waiters   atomic.Int32
	waiting   sync.WaitGroup // for FIFOs
}

// Start answers the listener's calls until no process is left, closes it, and then closes the channel.
func Start(config Config, listener int) <-chan struct{} {
	b := &broker{Config: config, listener: listener, root: -1, view: -1, lender: lender{pidfd: -1}, lifted: map[uint32]unix.Rlimit{}}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() { rawfd.Close(listener, b.root, b.view, b.lender.pidfd) }() // calls that nobody answers then fail
		defer b.waiting.Wait()
		defer b.nesting.close()
		if actAsCommand() == nil {
			b.serve()
		}
	}()
	return done
}

// actAsCommand gives the calling goroutine a thread with a command's rights over files, which ends with it.
func actAsCommand() error {
	runtime.LockOSThread()
	header, rights := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &rights[0]); err != nil {
		return err
	}
	toRead := rights[0].Effective & (1 << unix.CAP_SYS_PTRACE)
	return unix.Capset(&header, &[]unix.CapUserData{{Effective: toRead, Permitted: toRead}, {}}[0])
}

// CanRead reports whether this process may read another's memory, as the broker must.
func CanRead(pid int) bool {
	_, err := (&notification{pid: uint32(pid)}).read(0, 1)
	return errors.Is(err, unix.EFAULT)
}

func (b *broker) serve() {
	// Since Linux 6.6 the caller's processor can go straight to the broker and back.
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(b.listener), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	if b.Brokering != nil {
		b.root, _ = unix.Open(b.Root, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0) // without it, every call on the root fails
	}
	var thread pin
	for n := b.receive(); n != nil; n = b.receive() {
		thread.review(n.pid)
		b.send(n, b.answer(n), &thread)
	}
}

// receiveCanWait says that receiving stops waiting once no process is left. Before Linux 6.11 only a poll does.
var receiveCanWait = sync.OnceValue(func() bool { return kernel.IsAtLeast(6, 11) })

// receive waits for the next call, and returns nil if none can come any more.
func (b *broker) receive() *notification {
	for mustPoll := !receiveCanWait(); !mustPoll || b.poll(); mustPoll = true {
		var n notification
		switch _, errno := b.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)); errno {
		case 0:
			return &n
		case unix.EINTR, unix.ENOENT:
		default:
			return nil
		}
	}
	return nil
}

// poll waits until there is a call, and reports false if no process is left.
func (b *broker) poll() bool {
	events := []unix.PollFd{{Fd: int32(b.listener), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(events, -1); err != unix.EINTR {
			return err == nil && events[0].Revents&unix.POLLIN != 0
		}
	}
}

func (b *broker) ioctl(request uintptr, argument unsafe.Pointer) (uintptr, unix.Errno) {
	result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(b.listener), request, uintptr(argument))
	return result, errno
}

// reply is the outcome of a call. The zero reply is success.
type reply struct {
	value     int64
	err       error
	continues bool // the kernel makes the call, with the process's own rights
	later     bool // it is answered in another way

	handsOver   bool // the value is a descriptor of ours, of which the process gets a copy
	closeOnExec bool
}

var proceed = reply{continues: true}

func failed(err error) reply { return reply{err: err} }

// send is given the pin of the thread that it runs on.
func (b *broker) send(n *notification, r reply, thread *pin) {
	if r.handsOver {
		r = b.handOver(n, r, thread)
	}
	if r.later {
		return
	}
	answer := response{id: n.id, value: r.value}
	if r.continues {
		answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	} else if r.err != nil {
		answer.value, answer.errno = 0, -int32(errnoOf(r.err))
	}
	for errno := unix.EINTR; errno == unix.EINTR; {
		_, errno = b.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer))
	}
}

// handOver closes our descriptor before the process goes on, or it could find its new program busy.
func (b *broker) handOver(n *notification, r reply, thread *pin) reply {
	defer rawfd.Close(int(r.value))
	request := addition{id: n.id, source: uint32(r.value)}
	if r.closeOnExec {
		request.flags = unix.O_CLOEXEC
	}
	defer thread.share(n.pid)()
	for {
		if fd, errno := b.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request)); errno == 0 {
			return reply{value: int64(fd)}
		} else if errno != unix.EINTR {
			return failed(errno)
		}
	}
}

// checkWaiting fails if the caller has ended, since what was read under its number may then be another's.
func (b *broker) checkWaiting(n *notification) error {
	for {
		if _, errno := b.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&n.id)); errno == 0 {
			return nil
		} else if errno != unix.EINTR {
			return errno
		}
	}
}

// mediate puts a call to the guard, and has it made if the guard agrees.
func (b *broker) mediate(n *notification, call port.FileCall, perform func(port.Places) error) error {
	if err := b.checkWaiting(n); err != nil {
		return err
	}
	call.SeesHeld = b.seesHeld(n)
	err := b.Brokering.Mediator.Mediate(call, func(places port.Places) error {
		switch err := b.nesting.bound(n, func() error { return perform(places) }); {
		case errors.Is(err, unix.EEXIST):
			return domain.AlreadyExists.Wrapf(err, "it already exists")
		case errors.Is(err, unix.EXDEV):
			return port.CrossDevice
		default:
			return err
		}
	})
	if _, isOfKind := err.(port.Refusal); isOfKind && err != port.CrossDevice && call.Op != port.OpenFile { //nolint:errorlint // this very value
		return cmp.Or(b.checkDirectories(call), err)
	}
	return err
}

// checkDirectories finds what the kernel would have found before it looked at the kinds of a call's entries.
func (b *broker) checkDirectories(call port.FileCall) error {
	paths := []domain.RelativePath{call.Path}
	if call.Op == port.RenameEntry {
		paths = append(paths, call.From)
	}
	for _, p := range paths {
		if _, isHeld := b.Brokering.Held.At(p.Parent()); isHeld {
			continue
		}
		if err := b.at(p, "", func(dir int, _ string) error { return unix.Faccessat(dir, ".", unix.W_OK, 0) }); err != nil {
			return err
		}
	}
	return nil
}

var errnos = []struct {
	err   error
	errno unix.Errno
}{
	{port.IsDirectory, unix.EISDIR}, {port.NotDirectory, unix.ENOTDIR}, {port.CrossDevice, unix.EXDEV}, {port.NotPermitted, unix.EPERM},
	{domain.FileNotFound, unix.ENOENT}, {domain.AlreadyExists, unix.EEXIST}, {domain.NotEmpty, unix.ENOTEMPTY},
	{domain.InvalidArgument, unix.EINVAL}, {domain.InvalidPath, unix.ENAMETOOLONG}, {domain.Unavailable, unix.ENOSPC}, {domain.Conflict, unix.EBUSY},
}

func errnoOf(err error) unix.Errno {
	for _, known := range errnos {
		if errors.Is(err, known.err) {
			return known.errno
		}
	}
	if errno, ok := err.(unix.Errno); ok { //nolint:errorlint // a wrapped one is the guard's own trouble, not the call's result
		return errno
	}
	return unix.EACCES
}
