package message

import (
	"encoding/binary"
	"errors"
	"io"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
)

const (
	headerSize = 4
	maxFiles   = 5
)

// Socket is one end of a Unix stream. The helper reads it with plain blocking calls, and the server
// through Go's poller, so each brings its own.
type Socket interface {
	io.Reader
	ReadWithRights(data, rights []byte) (n, rightsLen int, err error)
	WriteWithRights(data, rights []byte) (int, error)
}

// Frame returns m as it travels.
func Frame(m Message) []byte {
	data := make([]byte, headerSize, 2048)
	if m != nil {
		data = encode(data, m)
	}
	binary.LittleEndian.PutUint32(data, uint32(len(data)-headerSize))
	return data
}

// Send writes m, with copies of the given descriptors. A nil m sends the descriptors alone.
func Send(s Socket, m Message, fds ...int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	for data := Frame(m); len(data) > 0; rights = nil {
		n, err := s.WriteWithRights(data, rights)
		if err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}

// Receive reads what Send wrote, and returns the descriptors that came with it.
func Receive(s Socket, m Message) ([]int, error) {
	header, rights := make([]byte, headerSize), make([]byte, unix.CmsgSpace(4*maxFiles))
	n, rightsLen, err := s.ReadWithRights(header, rights)
	if err != nil {
		return nil, err
	}
	var fds []int
	if controls, _ := unix.ParseSocketControlMessage(rights[:rightsLen]); len(controls) > 0 {
		fds, _ = unix.ParseUnixRights(&controls[0])
	}
	if _, err = io.ReadFull(s, header[n:]); err == nil && m != nil {
		data := make([]byte, binary.LittleEndian.Uint32(header))
		if _, err = io.ReadFull(s, data); err == nil {
			err = decode(data, m)
		}
	}
	if err != nil {
		rawfd.Close(fds...)
		return nil, err
	}
	return fds, nil
}

// Failed names the step at which err happened, unless err is nil or already names one.
func Failed(step string, err error) error {
	if _, named := errors.AsType[*Outcome](err); named || err == nil {
		return err
	}
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		errno = unix.EINVAL
	}
	return &Outcome{Step: step, Errno: int64(errno)}
}

// OutcomeOf returns the message that reports err, which may be nil.
func OutcomeOf(err error) *Outcome {
	if outcome, ok := errors.AsType[*Outcome](Failed("set up", err)); ok {
		return outcome
	}
	return &Outcome{}
}

// Err returns the failure that o reports, if any.
func (o *Outcome) Err() error {
	if o.Step == "" {
		return nil
	}
	return o
}

func (o *Outcome) Error() string { return "cannot " + o.Step + ": " + o.Unwrap().Error() }

// Unwrap returns the kernel's error.
func (o *Outcome) Unwrap() error { return syscall.Errno(o.Errno) }
