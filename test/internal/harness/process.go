package harness

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

// Command prepares the binary with the box's environment, in the root. It is killed when the test ends, at the latest.
func (b *Box) Command(args ...string) *exec.Cmd {
	b.t.Helper()
	return b.Program(Binary(b.t), args...)
}

// Program is Command for any other program, such as a client that starts the binary itself.
func (b *Box) Program(name string, args ...string) *exec.Cmd {
	if filepath.Base(name) == name {
		need.Program(b.t, name)
	}
	ctx, cancel := context.WithCancel(context.Background())
	b.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = b.Root, slices.Clone(b.env), 10*time.Second
	return cmd
}

// Output is what a finished process left.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// Run runs a subcommand to its end, with no input.
func (b *Box) Run(args ...string) Output {
	b.t.Helper()
	return b.Finish(b.Command(args...))
}

// RunWithInput is Run with text on stdin.
func (b *Box) RunWithInput(stdin string, args ...string) Output {
	b.t.Helper()
	cmd := b.Command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	return b.Finish(cmd)
}

// Finish runs a prepared command to its end.
func (b *Box) Finish(cmd *exec.Cmd) Output {
	b.t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	require.NoError(b.t, cmd.Start())
	return Output{Code: await(b.t, cmd), Stdout: stdout.String(), Stderr: stderr.String()}
}

func killWhenOverdue(cmd *exec.Cmd) *time.Timer {
	return time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() })
}

func await(t testing.TB, cmd *exec.Cmd) int {
	t.Helper()
	overdue := killWhenOverdue(cmd)
	err := cmd.Wait()
	if !overdue.Stop() {
		t.Errorf("%v did not end within %v", cmd.Args, Patience)
	} else if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Errorf("waiting for %v: %v", cmd.Args, err)
	}
	return cmd.ProcessState.ExitCode()
}

// Process is a running server. It is stopped when the test ends, and its log is shown if the test failed.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	log    lockedBuffer
	wait   func() int
}

func start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, wait: sync.OnceValue(func() int { return await(t, cmd) })}
	// Unlike StdoutPipe's, this pipe can still be read after the process has been waited for.
	stdout, theirs, err := os.Pipe()
	require.NoError(t, err)
	defer theirs.Close()
	p.stdout, cmd.Stdout, cmd.Stderr = stdout, theirs, &p.log
	p.stdin, err = cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		go func() { _, _ = io.Copy(io.Discard, stdout) }()
		p.Stop()
		_ = stdout.Close()
		if t.Failed() {
			t.Logf("the server's log:\n%s", p.Log())
		}
	})
	return p
}

// PID returns the server's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns what the server has written to stderr so far.
func (p *Process) Log() string { return p.log.String() }

// Stop closes the server's stdin, as a client does, and returns its exit code.
func (p *Process) Stop() int {
	_ = p.stdin.Close()
	return p.wait()
}

// Signal sends a signal and returns the exit code once the server has ended.
func (p *Process) Signal(signal os.Signal) int {
	_ = p.cmd.Process.Signal(signal)
	return p.wait()
}

// Kill ends the server with no chance to clean up, and waits until it is gone.
func (p *Process) Kill() { p.Signal(os.Kill) }

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
