//go:build amd64 || arm64

package isolation

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/commons"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
)

// loopbacks are tried in turn, since a server on "localhost" may have either. A machine may lack the second.
var loopbacks = [...]string{"127.0.0.1", "::1"}

// network is the host's loopback, or that of a helper's commands.
type network struct {
	control func(network, address string, conn syscall.RawConn) error // nil for the host's
}

// networkOf returns the network of the helper at the other end of sockets. Each socket that Go makes for it is swapped,
// before it is bound or connected, for one that the helper has made.
func networkOf(sockets *socket) network {
	var mu sync.Mutex
	return network{func(kind, _ string, conn syscall.RawConn) (err error) {
		family := byte(unix.AF_INET)
		if kind == "tcp6" {
			family = unix.AF_INET6
		}
		mu.Lock()
		defer mu.Unlock()
		if _, err := sockets.Write([]byte{family}); err != nil {
			return err
		}
		fds, err := message.Receive(sockets, nil)
		defer rawfd.Close(fds...)
		if len(fds) == 0 {
			return errors.Join(err, unix.EAFNOSUPPORT)
		}
		// As on Go's own sockets. Without it, a port that another process has just given up stays taken for a minute.
		_ = unix.SetsockoptInt(fds[0], unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
		return errors.Join(conn.Control(func(fd uintptr) { err = unix.Dup3(fds[0], int(fd), unix.O_CLOEXEC) }), err)
	}}
}

func (n network) dial(ctx context.Context, port int) (conn net.Conn, err error) {
	for _, address := range loopbacks {
		if conn, err = (&net.Dialer{Control: n.control}).DialContext(ctx, "tcp", net.JoinHostPort(address, strconv.Itoa(port))); err == nil {
			break
		}
	}
	return conn, err
}

// forward carries what comes to the ports of one network to the same ports of another, until stop.
func forward(through Forwarder, ports []int, from, to network) (stop func(), err error) {
	var listeners []net.Listener
	stop = func() {
		for _, listener := range listeners {
			_ = listener.Close()
		}
	}
	for _, port := range ports {
		for i, address := range loopbacks {
			listener, err := (&net.ListenConfig{Control: from.control}).Listen(context.Background(), "tcp", net.JoinHostPort(address, strconv.Itoa(port)))
			if err == nil {
				listeners = append(listeners, listener)
				go through.Forward(listener, from.control == nil, func(ctx context.Context) (net.Conn, error) { return to.dial(ctx, port) })
			} else if i == 0 || errors.Is(err, unix.EADDRINUSE) {
				stop()
				return nil, portError(port, err)
			}
		}
	}
	return stop, nil
}

func portError(port int, err error) error {
	if errors.Is(err, unix.EADDRINUSE) {
		return domain.Unavailable.Wrapf(err, "port %d is taken on this machine, so it cannot be published; stop what listens there, or list another port in MCP_SANDBOX_PUBLISH_PORTS", port)
	}
	return domain.Unavailable.Wrapf(err, "port %d of MCP_SANDBOX_PUBLISH_PORTS or MCP_SANDBOX_HOST_PORTS cannot be opened: %v", port, message.OutcomeOf(err).Unwrap())
}

// publishing holds the host's ports while any job runs, and leaves them to the person at other times.
type publishing struct {
	mu   sync.Mutex
	jobs int
	stop func()
}

func (p *publishing) join(options Options, h *helper) (leave func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.jobs == 0 {
		publish := func() (func(), error) { return forward(options.Forwarder, options.PublishPorts, network{}, h.network) }
		if p.stop, err = h.member.Take(commons.PublishPorts, publish); err != nil {
			return nil, err
		}
	}
	p.jobs++
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.jobs--; p.jobs == 0 {
			p.stop()
		}
	}, nil
}

// listening returns the TCP ports on which something listens in the network of a process.
func listening(process string) (ports []int) {
	const stateListen = "0A"
	for _, table := range []string{"tcp", "tcp6"} {
		sockets, _ := os.ReadFile("/proc/" + process + "/net/" + table)
		for line := range strings.Lines(string(sockets)) {
			if fields := strings.Fields(line); len(fields) > 3 && fields[3] == stateListen {
				_, hex, _ := strings.Cut(fields[1], ":")
				port, _ := strconv.ParseUint(hex, 16, 16)
				ports = append(ports, int(port))
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}
