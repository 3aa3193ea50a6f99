//go:build unix

// Package streams connects a process to the readers and writers of its launch.
package streams

import (
	"errors"
	"io"
	"os"
	"reflect"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Streams are the standard streams of one process.
type Streams struct {
	Files []*os.File // its stdin, stdout and stderr

	theirs  []*os.File // those of them that we opened
	stdin   io.Reader
	input   *os.File
	outputs map[*os.File]io.Writer
	copying sync.WaitGroup
}

// Open makes a pipe for each stream that is not a file already.
func Open(stdin io.Reader, stdout, stderr io.Writer) (*Streams, error) {
	s := &Streams{stdin: stdin, outputs: map[*os.File]io.Writer{}}
	err := s.addInput(stdin)
	if err == nil {
		err = s.addOutput(stdout)
	}
	if err == nil && isSame(stdout, stderr) {
		s.Files = append(s.Files, s.Files[len(s.Files)-1])
	} else if err == nil {
		err = s.addOutput(stderr)
	}
	if err != nil {
		s.Abandon()
		return nil, err
	}
	return s, nil
}

func isSame(a, b io.Writer) bool { return (a == nil || reflect.ValueOf(a).Comparable()) && a == b }

func (s *Streams) addInput(reader io.Reader) (err error) {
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
	s.Files = append(s.Files, file)
	return nil
}

func (s *Streams) addOutput(writer io.Writer) error {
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
	s.Files = append(s.Files, file)
	return nil
}

// Start begins copying, now that the process has its descriptors.
func (s *Streams) Start() {
	s.closeTheirs()
	if s.input != nil {
		// Nothing waits for this: the reader may block for ever.
		go func() {
			_, _ = io.Copy(s.input, s.stdin)
			_ = s.input.Close()
		}()
	}
	for pipe, writer := range s.outputs {
		s.copying.Go(func() { deliver(writer, pipe) })
	}
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// deliver copies a pipe until it ends, or, after Finish, until what it then held is out. A process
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
	if held, err := unix.IoctlGetInt(int(pipe.Fd()), bytesWaiting); err == nil && held > 0 {
		_, _ = io.CopyN(writer, pipe, int64(held))
	}
}

// Finish returns when the output of a process that has ended is delivered.
func (s *Streams) Finish() {
	for pipe := range s.outputs {
		_ = pipe.SetReadDeadline(time.Now())
	}
	s.copying.Wait()
	s.closeInput()
}

// Abandon closes everything, for a process that did not start.
func (s *Streams) Abandon() {
	s.closeTheirs()
	for pipe := range s.outputs {
		_ = pipe.Close()
	}
	s.closeInput()
}

func (s *Streams) closeTheirs() {
	for _, file := range s.theirs {
		_ = file.Close()
	}
}

func (s *Streams) closeInput() {
	if s.input != nil {
		_ = s.input.Close()
	}
}
