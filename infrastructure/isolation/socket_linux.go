//go:build amd64 || arm64

package isolation

import (
	"context"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
)

// socket is the server's end of a message.Socket.
type socket struct{ *net.UnixConn }

func socketPair() (ours *socket, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	if ours, err = socketOf(fds[0]); err != nil {
		rawfd.Close(fds[1])
		return nil, nil, err
	}
	return ours, os.NewFile(uintptr(fds[1]), "server"), nil
}

// socketOf takes over a descriptor.
func socketOf(fd int) (*socket, error) {
	file := os.NewFile(uintptr(fd), "helper")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return &socket{conn.(*net.UnixConn)}, nil
}

func (s *socket) ReadWithRights(data, rights []byte) (n, rightsLen int, err error) {
	n, rightsLen, _, _, err = s.ReadMsgUnix(data, rights)
	return n, rightsLen, err
}

func (s *socket) WriteWithRights(data, rights []byte) (int, error) {
	n, _, err := s.WriteMsgUnix(data, rights, nil)
	return n, err
}

// ask sends a message and waits for its outcome. After an error the socket is of no further use.
// listen gets the listener that a process sends meanwhile, if it sends one.
func (s *socket) ask(ctx context.Context, m message.Message, listen func(listener int), beside ...int) (outcome message.Outcome, fds []int, err error) {
	stop := context.AfterFunc(ctx, func() { _ = s.SetDeadline(time.Now()) })
	if err = message.Send(s, m, beside...); err == nil {
		fds, err = message.Receive(s, &outcome)
	}
	if err == nil && outcome.Listening {
		for _, listener := range fds { // there is none if we have no room for it, and the process then fails
			listen(listener)
		}
		fds, err = message.Receive(s, &outcome)
	}
	switch {
	case !stop():
		err = ctx.Err()
	case err != nil:
		err = message.Failed("reach the helper", unix.ECONNRESET)
	default:
		err = outcome.Err()
	}
	if err != nil {
		rawfd.Close(fds...)
		return outcome, nil, err
	}
	return outcome, fds, nil
}

// abandon gives up a launch that may have started all the same, and waits for the helper to end it.
func (s *socket) abandon() {
	const patience = 5 * time.Second
	_ = s.CloseWrite()
	_ = s.SetDeadline(time.Now().Add(patience))
	_, _ = io.Copy(io.Discard, s)
	_ = s.Close()
}
