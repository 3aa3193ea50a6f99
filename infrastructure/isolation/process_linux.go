//go:build amd64 || arm64

package isolation

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/broker"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

const (
	maxRefusedHosts = 32
	killedCode      = 128 + int(syscall.SIGKILL)
)

// process is the server's side of a launch. Closing its socket, as the server's death does, ends it.
type process struct {
	socket       *socket
	helper       *helper
	unpublish    func() // nil unless it holds the host's ports
	proxyPort    int
	observations observations
	streams      *streams
	answered     <-chan struct{} // closed once its broker, if it has one, has answered the last call
	ended        chan struct{}
	exit         port.Exit

	mu      sync.Mutex
	refused []string
}

func (i *Isolator) launch(ctx context.Context, s *site, pool *pool, request *message.Request, launch port.Launch) (port.Process, error) {
	streams, err := openStreams(launch)
	if err != nil {
		return nil, startError(err)
	}
	request.Terminal = streams.terminal != nil
	p := &process{streams: streams, ended: make(chan struct{})}
	listener, err := p.start(ctx, pool, request, s.delegate(pool, request, launch))
	if err != nil {
		streams.abandon()
		p.leavePorts()
		return nil, startError(err)
	}
	streams.start()
	if listener != nil {
		p.proxyPort = listener.Addr().(*net.TCPAddr).Port
		go i.serveProxy(listener, p, launch.Granted)
	}
	i.running.add(s, p, launch.Sealed == nil || !pool.namespaces)
	go func() {
		defer close(p.ended)
		p.exit = p.await(s.options, launch.Sealed)
		p.awaitBroker()
		p.leavePorts()
		if listener != nil {
			_ = listener.Close()
		}
		if limit := i.running.remove(s, p); limit != "" {
			p.exit.Limit = limit
		}
	}()
	return p, nil
}

func (i *Isolator) serveProxy(listener net.Listener, p *process, granted func(host string) bool) {
	if granting, ok := i.options.Proxy.(GrantingProxy); ok && granted != nil {
		granting.ServeGranted(listener, p.refuse, granted)
		return
	}
	i.options.Proxy.Serve(listener, p.refuse)
}

// start has a helper start the process, and returns the listener for its proxy, if it has one.
func (p *process) start(ctx context.Context, pool *pool, request *message.Request, answering broker.Config) (listener net.Listener, err error) {
	passed := p.streams.fds
	if heartbeat, unknown := os.Open(p.streams.launch.Heartbeat); unknown == nil { // without one, recovery is only more careful
		defer heartbeat.Close()
		passed = append(slices.Clone(passed), int(heartbeat.Fd()))
	}
	var theirs *os.File
	if p.socket, theirs, err = socketPair(); err != nil {
		return nil, err
	}
	p.helper, err = pool.dispatch(ctx, append([]int{int(theirs.Fd())}, passed...))
	_ = theirs.Close()
	if err == nil && p.streams.launch.Job && len(pool.options.PublishPorts) > 0 {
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

func (p *process) await(options Options, sealed *port.Sealed) port.Exit {
	defer p.socket.Close()
	var exit message.Exit
	if _, err := message.Receive(p.socket, &exit); err != nil {
		<-p.helper.gone // it has died, and takes the command with it
		return port.Exit{Code: killedCode}
	}
	var limit string
	switch exit.Limit {
	case message.LimitMemory:
		limit = fmt.Sprintf("the memory limit of %s (MCP_SANDBOX_MEMORY_LIMIT)", domain.FormatSize(options.MemoryLimit))
		if sealed != nil && sealed.Memory > 0 {
			limit = fmt.Sprintf("the memory limit of %s (MCP_SANDBOX_PYTHON_MEMORY_LIMIT)", domain.FormatSize(sealed.Memory))
		}
	case message.LimitTasks:
		limit = fmt.Sprintf("the limit of %d processes and threads (MCP_SANDBOX_PROCESS_LIMIT)", options.MaxProcesses)
	case message.LimitScratch:
		limit = fmt.Sprintf("the limit of %s in /tmp (MCP_SANDBOX_SCRATCH_LIMIT); what is there stays until it is removed", domain.FormatSize(options.ScratchLimit))
	}
	return port.Exit{Code: int(exit.Code), Limit: limit}
}

func (p *process) Wait() port.Exit {
	<-p.ended
	p.streams.finish()
	return p.exit
}

func (p *process) Signal(signal os.Signal) {
	if number, ok := signal.(syscall.Signal); ok {
		_, _ = p.socket.Write([]byte{byte(number)})
	}
}

func (p *process) Kill() { _ = p.socket.CloseWrite() }

func (p *process) RefusedHosts() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}

func (p *process) refuse(host string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refused) < maxRefusedHosts && !slices.Contains(p.refused, host) {
		p.refused = append(p.refused, host)
	}
}
