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
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	maxReplyBytes = 64 << 20
	signalled     = 128 // an exit code above this names a signal
)

// process implements port.PythonProcess. Whatever it sends is untrusted.
type process struct {
	interpreter *interpreter
	pipes       pipes
	replies     *bufio.Reader
	printed     *output
	runner      *Runner
	used        sync.Once

	ended  atomic.Bool   // it is either killed with its interpreter, or leaves that to the next fork
	left   chan struct{} // closed in the second case
	exited chan struct{} // closed once exit is set and all output has arrived
	exit   port.Exit
}

// attach returns the process at the other end of the pipes, once that says that it is ready.
func attach(ctx context.Context, in *interpreter, ends pipes, runner *Runner) (*process, error) {
	p := &process{
		interpreter: in, runner: runner, pipes: ends, replies: bufio.NewReaderSize(ends.replies, 64<<10),
		left: make(chan struct{}), exited: make(chan struct{}),
	}
	p.printed = newOutput(p.kill)
	go func() {
		defer close(p.exited)
		defer ends.close()                      // no sooner, or a fork would exit by itself and take its parent along
		_, _ = io.Copy(p.printed, ends.printed) // it ends when the pipe is closed
		select {
		case <-in.exited:
			p.exit = in.exit
		case <-p.left:
			p.exit.Code = signalled + int(syscall.SIGKILL)
		}
	}()

	stop := context.AfterFunc(ctx, p.kill)
	if _, err := p.receive(); !stop() || err != nil {
		p.abandon()
		said, _, _ := p.printed.take()
		return nil, errNoStart(fmt.Errorf("exit code %d: %s", p.exit.Code, said))
	}
	return p, nil
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) kill() {
	if p.ended.CompareAndSwap(false, true) {
		p.interpreter.confined.Kill()
	}
}

// abandon ends the process with its interpreter, and waits for that.
func (p *process) abandon() {
	p.kill()
	<-p.exited
}

func (p *process) Close() {
	if p.interpreter.parent != nil && p.ended.CompareAndSwap(false, true) {
		close(p.left)
		p.runner.reuse(p.interpreter)
	}
	p.kill()
}

func (p *process) Run(ctx context.Context, request port.PythonRequest) (port.PythonResult, error) {
	defer p.used.Do(func() { p.runner.replenish(p.interpreter) })
	marker := rand.Text()
	line, err := encodeRequest(request, marker)
	if err != nil {
		p.Close()
		return port.PythonResult{}, err
	}
	complete := p.printed.expect(marker, request.MaxStdout)
	stop := context.AfterFunc(ctx, p.kill)
	answer, err := p.exchange(line, complete)
	if errors.Is(err, errEnded) {
		<-p.exited // a fork's pipes close before its parent has passed its exit code on
	}
	if killed := !stop(); killed {
		err = ctx.Err()
	}
	if err != nil {
		p.abandon()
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
	if p.ended.Load() {
		return reply{}, errEnded
	}
	if _, err := p.pipes.requests.Write(line); err != nil {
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
	switch {
	case p.exit.Limit != "":
		return domain.Unavailable.Errorf("Python was stopped by %s", p.exit.Limit)
	case p.exit.Code > signalled:
		return domain.Unavailable.Errorf("the Python interpreter crashed (%s); it may have run out of stack or of memory (MCP_SANDBOX_PYTHON_MEMORY_LIMIT)",
			syscall.Signal(p.exit.Code-signalled))
	}
	return domain.Unavailable.Errorf("the Python interpreter exited with code %d before it gave a result", p.exit.Code)
}
