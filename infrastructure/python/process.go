package python

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const maxReplyBytes = 64 << 20

// process implements port.PythonProcess. Whatever it sends is untrusted.
type process struct {
	confined port.Process
	requests io.Writer
	replies  *bufio.Reader
	printed  *output
	used     func() // called after the first request
	release  func()

	exited chan struct{} // closed once exit is set and all output has arrived
	exit   port.Exit
}

// startProcess returns once the runner says that it is ready.
func startProcess(ctx context.Context, isolator port.Isolator, used func(), launch port.Launch) (*process, error) {
	var readers, writers [3]*os.File
	for i := range readers {
		var err error
		if readers[i], writers[i], err = os.Pipe(); err != nil {
			closeAll(append(readers[:i], writers[:i]...)...)
			return nil, errNoStart(err)
		}
	}
	launch.Stdin, launch.Stdout, launch.Stderr = readers[0], writers[1], writers[2]
	confined, err := isolator.Start(ctx, launch)
	if err != nil {
		closeAll(append(readers[:], writers[:]...)...)
		return nil, err
	}
	p := &process{
		confined: confined, requests: writers[0], replies: bufio.NewReaderSize(readers[1], 64<<10),
		printed: newOutput(confined.Kill), used: sync.OnceFunc(used), exited: make(chan struct{}),
		release: func() { closeAll(writers[0], readers[1]) },
	}
	var reading sync.WaitGroup
	reading.Go(func() { _, _ = io.Copy(p.printed, readers[2]) }) // it ends when the pipe is closed
	go func() {
		p.exit = confined.Wait()
		closeAll(readers[0], writers[1], writers[2])
		reading.Wait()
		closeAll(readers[2])
		close(p.exited)
	}()

	defer context.AfterFunc(ctx, confined.Kill)()
	if _, err := p.receive(); err != nil {
		p.Close()
		<-p.exited
		said, _, _ := p.printed.take()
		return nil, errNoStart(fmt.Errorf("exit code %d: %s", p.exit.Code, said))
	}
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) Close() {
	p.confined.Kill()
	p.release()
}

func (p *process) Run(ctx context.Context, request port.PythonRequest) (port.PythonResult, error) {
	defer p.used()
	marker := rand.Text()
	line, err := encodeRequest(request, marker)
	if err != nil {
		p.Close()
		return port.PythonResult{}, err
	}
	complete := p.printed.expect(marker, request.MaxStdout)
	stop := context.AfterFunc(ctx, p.confined.Kill)
	answer, err := p.exchange(line, complete)
	if killed := !stop(); killed {
		err = ctx.Err()
	}
	if err != nil {
		p.Close()
		<-p.exited
		answer = reply{}
	}
	result, raised := answer.result()
	var flooded bool
	result.Stdout, result.Omitted, flooded = p.printed.take()
	switch {
	case flooded:
		return result, domain.InvalidArgument.Errorf("the code was stopped for printing more than %s", domain.FormatSize(maxPrintedBytes))
	case errors.Is(err, errEnded):
		return result, p.explainExit()
	case err != nil:
		return result, err
	}
	return result, raised
}

var errEnded = errors.New("the interpreter ended")

func (p *process) exchange(line []byte, complete <-chan struct{}) (reply, error) {
	if _, err := p.requests.Write(line); err != nil {
		return reply{}, errEnded
	}
	answer, err := p.receive()
	if err != nil {
		return reply{}, err
	}
	select {
	case <-complete:
		return answer, nil
	case <-p.exited:
		return reply{}, errEnded
	}
}

func (p *process) receive() (answer reply, err error) {
	var line []byte
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		piece, err = p.replies.ReadSlice('\n')
		if line = append(line, piece...); len(line) > maxReplyBytes {
			return reply{}, domain.InvalidArgument.Errorf("the result is larger than %s; return less", domain.FormatSize(maxReplyBytes))
		}
	}
	if err != nil {
		return reply{}, errEnded
	}
	if err := json.Unmarshal(bytes.ToValidUTF8(line, []byte("\uFFFD")), &answer); err != nil {
		return reply{}, domain.Unavailable.Wrapf(err, "the interpreter's reply was malformed, or nested too deeply")
	}
	return answer, nil
}

func (p *process) explainExit() error {
	const signalled = 128
	switch {
	case p.exit.Limit != "":
		return domain.Unavailable.Errorf("Python was stopped by %s", p.exit.Limit)
	case p.exit.Code > signalled:
		return domain.Unavailable.Errorf("the Python interpreter crashed (%s); it may have run out of stack or of memory (MCP_SANDBOX_PYTHON_MEMORY_LIMIT)",
			syscall.Signal(p.exit.Code-signalled))
	}
	return domain.Unavailable.Errorf("the Python interpreter exited with code %d before it gave a result", p.exit.Code)
}
