//go:build unix

package srt

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/machine"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/streams"
)

const signalled = 128

// process is a launcher and all that it has started.
type process struct {
	launcher *exec.Cmd
	lifeline *os.File // its watchdog reads the other end
	family   family
	streams  *streams.Streams

	stopping chan struct{} // closed by Kill
	stop     func()
	ended    chan struct{}
	exit     port.Exit

	refused  machine.Refusals
	noticing sync.Mutex
	unsigned func() bool // nil if it is sealed
}

// startProcess runs a command line of sandbox-runtime, and returns once the command is confined and starting.
func startProcess(ctx context.Context, installed installation, line string, launch port.Launch) (*process, error) {
	p := &process{stopping: make(chan struct{}), ended: make(chan struct{})}
	p.stop = sync.OnceFunc(func() { close(p.stopping) })
	var err error
	if p.streams, err = streams.Open(launch.Stdin, launch.Stdout, launch.Stderr); err != nil {
		return nil, errNoStart(err)
	}
	report, err := p.startLauncher(installed, line, launch.Heartbeat)
	if err != nil {
		p.streams.Abandon()
		return nil, errNoStart(err)
	}
	if err := awaitStart(ctx, report); err != nil {
		p.family.end()
		_, _ = p.launcher.Wait(), p.lifeline.Close()
		p.streams.Abandon()
		return nil, err
	}
	p.streams.Start()
	return p, nil
}

func (p *process) startLauncher(installed installation, line, heartbeat string) (report *os.File, err error) {
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer watched.Close()
	report, reporting, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	defer reporting.Close()
	p.launcher = &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", launcher, "mcp-sandbox", line, heartbeat},
		Env: []string{installed.pathVariable()}, Dir: "/",
		Stdin: p.streams.Files[0], Stdout: p.streams.Files[1], Stderr: reporting, ExtraFiles: []*os.File{watched, p.streams.Files[2]},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // so that the user's terminal is not its own
	}
	if err := p.launcher.Start(); err != nil {
		return nil, errors.Join(err, lifeline.Close(), report.Close())
	}
	p.lifeline, p.family.group = lifeline, p.launcher.Process.Pid
	return report, nil
}

// awaitStart reads what is said before the command starts, and takes over the pipe.
func awaitStart(ctx context.Context, report *os.File) error {
	defer func() {
		go func() {
			_, _ = io.Copy(io.Discard, report) // the shells around the command remark on how it ends
			_ = report.Close()
		}()
	}()
	defer context.AfterFunc(ctx, func() { _ = report.SetReadDeadline(time.Now()) })()
	var complaint firstBytes
	for lines := bufio.NewScanner(report); lines.Scan(); {
		switch lines.Text() {
		case saidStarted:
			return nil
		case saidNoDirectory:
			return domain.FileNotFound.Errorf("the command's working directory does not exist")
		case saidNoEntry:
			return domain.PermissionDenied.Errorf("the command's working directory may not be entered")
		}
		_, _ = complaint.Write([]byte(lines.Text() + "\n"))
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return notConfined(string(complaint))
}

func errNoStart(cause error) error {
	if errors.Is(cause, syscall.E2BIG) {
		return domain.Unavailable.Wrapf(cause, "the policy restricts more paths here than the %s tier can be told of; loosen the rule that causes most, or choose a smaller root", TierName)
	}
	return domain.Unavailable.Wrapf(cause, "the command was not run, because no process could be started")
}

// supervise returns when the command has ended and nothing of it is left.
func (p *process) supervise(limits machine.Limits, sealed *port.Sealed) {
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = p.launcher.Wait()
	}()
	p.exit.Limit = p.watch(limits, sealed, exited)
	p.family.end()
	<-exited
	_ = p.lifeline.Close()
	status := p.launcher.ProcessState.Sys().(syscall.WaitStatus)
	if p.exit.Code = status.ExitStatus(); status.Signaled() {
		p.exit.Code = signalled + int(status.Signal())
	}
}

func (p *process) Wait() port.Exit {
	<-p.ended
	p.streams.Finish()
	return p.exit
}

func (p *process) Signal(signal os.Signal) {
	select {
	case <-p.ended: // its numbers may be another's by now
	default:
		if number, ok := signal.(syscall.Signal); ok {
			p.family.signal(number)
		}
	}
}

func (p *process) Kill() { p.stop() }

func (p *process) RefusedHosts() []string { return p.refused.Hosts() }

// Notices implements port.Observer.
func (p *process) Notices() []domain.Notice {
	p.noticing.Lock()
	defer p.noticing.Unlock()
	if p.unsigned != nil && p.unsigned() {
		return []domain.Notice{{Kind: domain.CommitUnsigned}}
	}
	return nil
}
