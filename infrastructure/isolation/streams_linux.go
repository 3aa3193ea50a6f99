//go:build amd64 || arm64

package isolation

import (
	"errors"
	"io"
	"os"
	"reflect"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
)

// streams connects a process to a launch's readers and writers.
type streams struct {
	fds      []int      // the process's stdin, stdout and stderr
	theirs   []*os.File // those of them that we opened
	launch   port.Launch
	input    *os.File
	outputs  map[*os.File]io.Writer
	terminal *terminal
	copying  sync.WaitGroup
}

func openStreams(launch port.Launch) (s *streams, err error) {
	s = &streams{launch: launch, outputs: map[*os.File]io.Writer{}}
	if s.terminal, err = openTerminal(launch.Stdin, launch.Stdout); s.terminal != nil {
		s.theirs = append(s.theirs, s.terminal.inner)
		if launch.Stdin, launch.Stdout = s.terminal.inner, s.terminal.inner; asTerminal(launch.Stderr) != nil {
			launch.Stderr = s.terminal.inner
		}
	}
	if err == nil {
		err = s.addInput(launch.Stdin)
	}
	if err == nil {
		err = s.addOutput(launch.Stdout)
	}
	if err == nil && isSame(launch.Stdout, launch.Stderr) {
		s.fds = append(s.fds, s.fds[len(s.fds)-1])
	} else if err == nil {
		err = s.addOutput(launch.Stderr)
	}
	if err != nil {
		s.abandon()
	}
	return s, err
}

func isSame(a, b io.Writer) bool { return (a == nil || reflect.ValueOf(a).Comparable()) && a == b }

func (s *streams) addInput(reader io.Reader) (err error) {
	file, ok := reader.(*os.File)
	if !ok {
		if reader == nil {
			file, err = os.Open(os.DevNull)
		} else {
			file, s.input, err = os.Pipe()
		}
		if err != nil {
			return err
		}
		s.theirs = append(s.theirs, file)
	}
	s.fds = append(s.fds, int(file.Fd()))
	return nil
}

func (s *streams) addOutput(writer io.Writer) error {
	file, ok := writer.(*os.File)
	if !ok {
		ours, theirs, err := os.Pipe()
		if err != nil {
			return err
		}
		if writer == nil {
			writer = io.Discard
		}
		file, s.theirs, s.outputs[ours] = theirs, append(s.theirs, theirs), writer
	}
	s.fds = append(s.fds, int(file.Fd()))
	return nil
}

// start begins copying, now that the process has its descriptors.
func (s *streams) start() {
	s.closeTheirs()
	if s.input != nil {
		// Nothing waits for this: the reader may block for ever.
		go func() {
			_, _ = io.Copy(s.input, s.launch.Stdin)
			_ = s.input.Close()
		}()
	}
	for pipe, writer := range s.outputs {
		s.copying.Go(func() { deliver(writer, pipe) })
	}
	if s.terminal != nil {
		s.terminal.start()
	}
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// deliver copies a pipe until it ends, or, after finish, until what it then held is out. A process
// may have handed the other end to a job that lives on.
func deliver(writer io.Writer, pipe *os.File) {
	defer pipe.Close()
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	_, err := io.CopyBuffer(struct{ io.Writer }{writer}, struct{ io.Reader }{pipe}, buffer[:])
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	_ = pipe.SetReadDeadline(time.Time{})
	if held, err := unix.IoctlGetInt(int(pipe.Fd()), unix.TIOCINQ); err == nil && held > 0 {
		_, _ = io.CopyN(writer, pipe, int64(held))
	}
}

// finish returns when the output of a process that has ended is delivered.
func (s *streams) finish() {
	for pipe := range s.outputs {
		_ = pipe.SetReadDeadline(time.Now())
	}
	s.copying.Wait()
	s.closeOurs()
}

// abandon closes everything, for a process that did not start.
func (s *streams) abandon() {
	s.closeTheirs()
	for pipe := range s.outputs {
		_ = pipe.Close()
	}
	s.closeOurs()
}

func (s *streams) closeTheirs() {
	for _, file := range s.theirs {
		_ = file.Close()
	}
}

func (s *streams) closeOurs() {
	if s.input != nil {
		_ = s.input.Close()
	}
	if s.terminal != nil {
		s.terminal.close()
	}
}
