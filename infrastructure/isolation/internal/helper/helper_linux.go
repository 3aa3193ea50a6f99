// Package helper is the process that confines commands: the binary, executed again under another name.
//
// In the namespaces tier one helper serves many launches. It is the first process of a PID namespace, so
// all of them end with it, and it gives each a cell: a thread that is used once, with namespaces of its
// own, prepared ahead of need. In the Landlock tier a helper serves one launch, as its subreaper.
//
// A package is initialised as soon as its imports are, so this one imports little, and net least of all:
// the helper then starts before most of the program would.
package helper

import (
	"io"
	"math"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/landlock"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/mounts"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/seccomp"
)

// control is the socket to the server. Its end is the order to exit, however the server ended.
const control socket = 3

const (
	// headStart is how long a command runs before the next cell is prepared, which would slow a short one by a tenth.
	// It gets none while launches come so fast that the cell would then be late.
	headStart = 10 * time.Millisecond
	forever   = -time.Millisecond // to a poll
)

func init() {
	if len(os.Args) == 1 && os.Args[0] == message.HelperName {
		serve()
		unix.Exit(0)
	}
}

func serve() {
	_ = unix.CloseRange(uint(control)+1, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	unix.CloseOnExec(int(control))
	var setup message.Setup
	neighbours, err := message.Receive(control, &setup)
	if err != nil {
		return
	}
	if setup.Namespaces {
		serveCells(&setup, neighbours)
	} else {
		serveOnce(&setup)
	}
}

// answer tells the server how the set-up went, and reports whether to go on.
func answer(err, noBroker error, overlays bool, fds ...int) bool {
	defer rawfd.Close(fds...)
	outcome := message.OutcomeOf(err)
	outcome.NoBroker, outcome.Overlays = message.OutcomeOf(noBroker).Errno, overlays
	return message.Send(control, outcome, fds...) == nil && err == nil
}

func serveOnce(setup *message.Setup) {
	d, err := newDomain(setup, landlock.ABI())
	if !answer(err, seccomp.TryListening(), false) {
		return
	}
	if fds, err := message.Receive(control, nil); err == nil {
		run(d, setup, fds, nil, func(terms) {})
	}
}

func serveCells(setup *message.Setup, neighbours []int) {
	overlays, err := mounts.BuildTemplate(setup, neighbours)
	rawfd.Close(neighbours...)
	if err == nil && !setup.Sealed {
		err = message.Failed("bring up the loopback", raiseLoopback())
	}
	if err == nil {
		err = message.Failed("install the seccomp filter", seccomp.Install(seccomp.Namespaces()))
	}
	var sockets []int
	if err == nil && setup.Sockets {
		var fd int
		if fd, err = offerSockets(); err == nil {
			sockets = []int{fd}
		}
	}
	var next *spare
	var noBroker error
	if err == nil {
		next = warm(setup, overlays, nil)
		if !setup.Sealed {
			noBroker = seccomp.TryListening()
		}
		err = <-next.ready
	}
	if !answer(err, noBroker, err == nil && overlays.Exist(), sockets...) {
		return
	}
	defer lastBeats()
	for previous := time.Now(); ; {
		last, launched := <-next.started // the next cell would only compete with this one for the kernel's locks
		if !launched {
			return
		}
		var pause time.Duration
		if setup.OneShot {
			pause = forever
		} else if time.Since(previous) > 2*headStart {
			pause = headStart
		}
		if previous = time.Now(); !awaitLaunch(pause) {
			return
		}
		next = warm(setup, overlays, &last)
	}
}

// awaitLaunch waits until a launch comes, or at most for pause. It reports false if the server has gone.
func awaitLaunch(pause time.Duration) bool {
	events := []unix.PollFd{{Fd: int32(control), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(events, int(pause.Milliseconds())); err != unix.EINTR {
			return events[0].Revents&unix.POLLHUP == 0
		}
	}
}

// spare is a cell that waits for its launch.
type spare struct {
	ready   chan error
	started chan terms // closed if the server has gone instead
}

// warm prepares a cell, and in it a process for a launch like the last one, if there was one.
func warm(setup *message.Setup, overlays *mounts.Overlays, last *terms) *spare {
	s := &spare{ready: make(chan error, 1), started: make(chan terms, 1)}
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread and its namespaces end with the goroutine
		c := &cell{setup: setup, overlays: overlays}
		c.err = c.prepare()
		s.ready <- c.err
		var ready *standby
		if c.err == nil && last != nil && !last.ownRules {
			ready = newStandby(c, setup, c.rules, *last)
		}
		fds, err := message.Receive(control, nil)
		if err != nil {
			close(s.started)
			return
		}
		run(c, setup, fds, ready, func(t terms) { s.started <- t })
		overlays.Refresh()
	}()
	return s
}

// socket is a blocking message.Socket.
type socket int

func (s socket) Read(data []byte) (int, error) {
	n, _, err := s.ReadWithRights(data, nil)
	return n, err
}

func (s socket) ReadWithRights(data, rights []byte) (n, rightsLen int, err error) {
	for err = unix.EINTR; err == unix.EINTR; {
		n, rightsLen, _, _, err = unix.Recvmsg(int(s), data, rights, unix.MSG_CMSG_CLOEXEC)
	}
	if err == nil && n == 0 {
		err = io.EOF
	}
	return max(n, 0), rightsLen, err
}

func (s socket) WriteWithRights(data, rights []byte) (n int, err error) {
	for err = unix.EINTR; err == unix.EINTR; {
		n, err = unix.SendmsgN(int(s), data, rights, nil, unix.MSG_NOSIGNAL)
	}
	return n, err
}
