package proxy

import (
	"context"
	"net"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Forwarder carries plain TCP between the host's loopback and that of commands, for the ports that the owner has listed.
type Forwarder struct{ audit port.Audit }

// NewForwarder returns one that records the connections of commands to the host.
func NewForwarder(audit port.Audit) Forwarder { return Forwarder{audit} }

// Forward joins each connection of l to one from dial until l is closed, and then ends them. inward says that they come from the host.
func (f Forwarder) Forward(l net.Listener, inward bool, dial func(context.Context) (net.Conn, error)) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	log := newRecorder(f.audit)
	for l := limit(l); ; {
		client, err := l.Accept()
		if err != nil {
			return
		}
		if !inward {
			log.record(port.Event{Door: domain.CommandDoor, Operation: "connect", Host: l.Addr().String(), Reason: "listed port of the host"})
		}
		go join(ctx, client, dial)
	}
}

func join(ctx context.Context, client net.Conn, dial func(context.Context) (net.Conn, error)) {
	defer client.Close()
	dialing, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	remote, err := dial(dialing)
	if err != nil {
		return
	}
	defer remote.Close()
	defer context.AfterFunc(ctx, func() { client.Close(); remote.Close() })()
	var sending sync.WaitGroup
	sending.Go(func() { relay(remote, client) })
	relay(client, remote)
	sending.Wait()
}
