//go:build amd64 || arm64

package isolation

import (
	"io"
	"os"
	"os/signal"
	"sync"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// terminal relays between the user's terminal and one that is made for a process. The process can then
// have a controlling terminal, with Ctrl-C and job control, and still never hold the user's.
type terminal struct {
	in, out      *os.File // the user's
	outer, inner *os.File

	saved   *term.State
	resized chan os.Signal
	stop    [2]int // a pipe, closed to end the relay of input
	relays  sync.WaitGroup
}

func asTerminal[S any](stream S) *os.File {
	if file, ok := any(stream).(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// openTerminal returns nil unless both streams are a terminal with this process in its foreground. In a
// pipeline or in the background, the keyboard belongs to another program.
func openTerminal(stdin io.Reader, stdout io.Writer) (t *terminal, err error) {
	t = &terminal{in: asTerminal(stdin), out: asTerminal(stdout), resized: make(chan os.Signal, 1)}
	if t.in == nil || t.out == nil {
		return nil, nil
	}
	if group, err := unix.IoctlGetInt(int(t.in.Fd()), unix.TIOCGPGRP); err == nil && group != unix.Getpgrp() {
		return nil, nil
	}
	if t.outer, t.inner, err = pty.Open(); err != nil {
		return nil, err
	}
	if err := unix.Pipe2(t.stop[:], unix.O_CLOEXEC); err != nil {
		_, _ = t.outer.Close(), t.inner.Close()
		return nil, err
	}
	if modes, err := unix.IoctlGetTermios(int(t.in.Fd()), unix.TCGETS); err == nil {
		_ = unix.IoctlSetTermios(int(t.inner.Fd()), unix.TCSETS, modes)
	}
	signal.Notify(t.resized, unix.SIGWINCH)
	_ = pty.InheritSize(t.in, t.outer)
	t.saved, _ = term.MakeRaw(int(t.in.Fd()))
	return t, nil
}

func (t *terminal) start() {
	t.relays.Go(func() { t.relay(t.outer, t.in, false) })
	t.relays.Go(func() { t.relay(t.out, t.outer, true) })
	t.relays.Go(func() {
		for range t.resized {
			_ = pty.InheritSize(t.in, t.outer)
		}
	})
}

// relay copies until close is called, and with drain until nothing is left then. It never waits inside a
// read, which would swallow what is typed after the process has ended.
func (t *terminal) relay(to, from *os.File, drain bool) {
	buffer := make([]byte, 32<<10)
	for {
		events := []unix.PollFd{{Fd: int32(from.Fd()), Events: unix.POLLIN}, {Fd: int32(t.stop[0]), Events: unix.POLLIN}}
		if _, err := unix.Poll(events, -1); err != nil {
			continue
		}
		if events[1].Revents != 0 && (!drain || events[0].Revents == 0) {
			return
		}
		n, err := from.Read(buffer)
		if err == nil {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}

func (t *terminal) close() {
	signal.Stop(t.resized)
	close(t.resized)
	_ = unix.Close(t.stop[1])
	t.relays.Wait()
	_, _ = unix.Close(t.stop[0]), t.outer.Close()
	if t.saved != nil {
		_ = term.Restore(int(t.in.Fd()), t.saved)
	}
}
