//go:build amd64 || arm64

package isolation

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/broker"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/machine"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

const killedCode = 128 + int(syscall.SIGKILL)

// process is the server's side of a launch. Closing its socket, as the server's death does, ends it.
type process struct {
	socket       *socket
	helper       *helper
	unpublish    func() // nil unless it holds the host's ports
	proxyPort    int
	observations observations
	wiring       *wiring
	answered     <-chan struct{} // closed once its broker, if it has one, has answered the last call
	ended        chan struct{}
	exit         port.Exit
	refused      machine.Refusals
}

func (i *Isolator) launch(ctx context.Context, s *site, pool *pool, request *message.Request, launch port.Launch) (port.Process, error) {
	wiring, err := openWiring(launch)
	if err != nil {
		return nil, startError(err)
	}
	request.Terminal = wiring.terminal != nil
	p := &process{wiring: wiring, ended: make(chan struct{})}
	listener, err := p.start(ctx, pool, request, s.delegate(pool, request, launch))
	if err != nil {
		wiring.abandon()
		p.leavePorts()
		return nil, startError(err)
	}
	wiring.start()
	if listener != nil {
		p.proxyPort = listener.Addr().(*net.TCPAddr).Port
		go machine.ServeProxy(i.options.Proxy, listener, p.refused.Add, launch.Granted)
	}
	i.running.Add(s.machine, p, launch.Sealed == nil || !pool.namespaces)
	go func() {
		defer close(p.ended)
		p.exit = p.await(s.machine.Limits, launch.Sealed)
		p.awaitBroker()
		p.leavePorts()
		if listener != nil {
			_ = listener.Close()
		}
		if limit := i.running.Remove(s.machine, p, s.emptyScratch); limit != "" {
			p.exit.Limit = limit
		}
	}()
	return p, nil
}

// start has a helper start the process, and returns the listener for its proxy, if it has one.
func (p *process) start(ctx context.Context, pool *pool, request *message.Request, answering broker.Config) (listener net.Listener, err error) {
	passed := p.wiring.fds()
	if heartbeat, unknown := os.Open(p.wiring.launch.Heartbeat); unknown == nil { // without one, recovery is only more careful
		defer heartbeat.Close()
		passed = append(passed, int(heartbeat.Fd()))
	}
	var theirs *os.File
	if p.socket, theirs, err = socketPair(); err != nil {
		return nil, err
	}
	p.helper, err = pool.dispatch(ctx, append([]int{int(theirs.Fd())}, passed...))
	_ = theirs.Close()
	if err == nil && p.wiring.launch.Job && len(pool.options.PublishPorts) > 0 {
		p.unpublish, err = p.helper.published.join(pool.options, p.helper)
	}
	var fds []int
	if err == nil {
		_, fds, err = p.socket.ask(ctx, request, func(listener int) { p.answered = broker.Start(answering, listener) })
	}
	if len(fds) > 0 {
		file := os.NewFile(uintptr(fds[0]), "proxy")
		listener, err = net.FileListener(file)
		_ = file.Close()
	}
	if err != nil {
		p.socket.abandon()
		p.awaitBroker()
	}
	return listener, err
}

func (p *process) leavePorts() {
	if p.unpublish != nil {
		p.unpublish()
	}
}

func (p *process) awaitBroker() {
	if p.answered != nil {
		<-p.answered
	}
}

func startError(err error) error {
	if _, known := errors.AsType[*domain.Error](err); known || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	failure := message.OutcomeOf(err)
	switch {
	case failure.Step == message.StepChdir && errors.Is(failure, os.ErrPermission):
		return domain.PermissionDenied.Wrapf(err, "the command's working directory may not be entered")
	case failure.Step == message.StepChdir:
		return domain.FileNotFound.Wrapf(err, "the command's working directory does not exist")
	case errors.Is(failure, syscall.E2BIG):
		return domain.InvalidArgument.Wrapf(err, "the command's arguments are too long for the kernel; pass the data on its standard input or in a file")
	}
	return domain.Unavailable.Wrapf(err, "the command was not run, because it could not be confined: %v", failure)
}

func (p *process) await(limits machine.Limits, sealed *port.Sealed) port.Exit {
	defer p.socket.Close()
	var exit message.Exit
	if _, err := message.Receive(p.socket, &exit); err != nil {
		<-p.helper.gone // it has died, and takes the command with it
		return port.Exit{Code: killedCode}
	}
	var limit string
	switch exit.Limit {
	case message.LimitMemory:
		_, limit = limits.MemoryOf(sealed)
	case message.LimitTasks:
		limit = limits.TasksPassed()
	case message.LimitScratch:
		limit = fmt.Sprintf("the limit of %s in /tmp (MCP_SANDBOX_SCRATCH_LIMIT); what is there stays until it is removed", domain.FormatSize(limits.Scratch))
	}
	return port.Exit{Code: int(exit.Code), Limit: limit}
}

func (p *process) Wait() port.Exit {
	<-p.ended
	p.wiring.finish()
	return p.exit
}

func (p *process) Signal(signal os.Signal) {
	if number, ok := signal.(syscall.Signal); ok {
		_, _ = p.socket.Write([]byte{byte(number)})
	}
}

func (p *process) Kill() { _ = p.socket.CloseWrite() }

func (p *process) RefusedHosts() []string { return p.refused.Hosts() }
