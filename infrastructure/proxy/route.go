package proxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/hosts"
)

// nextAttemptDelay is how long one address has to itself before the next is tried beside it.
const nextAttemptDelay = 300 * time.Millisecond

// route is how an allowed target is reached. Nothing resolves its name again, except the host's own proxy.
type route struct {
	target    hosts.Target
	addresses []netip.Addr // those that were checked
	upstream  *url.URL
}

type routeKey struct{}

func routeOf(ctx context.Context) route {
	way, _ := ctx.Value(routeKey{}).(route)
	return way
}

// decide checks a request's target and records the decision.
func (s *session) decide(r *http.Request, target hosts.Target, granted bool) (route, error) {
	scheme := "https"
	if r.URL.Scheme == "http" {
		scheme = "http"
	}
	way, err := s.proxy.find(r.Context(), scheme, target, granted)
	event := port.Event{Door: domain.CommandDoor, Operation: "connect", Host: target.String(), Err: err, Reason: "listed"}
	if granted {
		event.Reason = "allowed by the user"
	}
	if err != nil {
		event.Reason = domain.Explain(err).Message
	} else if way.upstream != nil {
		event.Reason += "; through the host's proxy"
	}
	s.log.record(event)
	return way, err
}

func (p *Proxy) find(ctx context.Context, scheme string, target hosts.Target, granted bool) (route, error) {
	// This comes first because a look-up is itself a message to the outside.
	if !p.allowed.Allows(target) && (!granted || !target.MayBePublic()) {
		return route{}, domain.Forbidden.Errorf("%s is not in MCP_SANDBOX_ALLOWED_DOMAINS", target)
	}
	upstream, err := p.upstream(&url.URL{Scheme: scheme, Host: target.String()})
	if err != nil {
		return route{}, domain.Unavailable.Wrapf(err, "the server's own proxy variables are malformed")
	}
	way := route{target: target, addresses: target.Addresses(), upstream: upstream}
	if way.addresses != nil {
		return way, nil
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	found, err := p.resolve(ctx, "ip", target.Host())
	if err != nil || len(found) == 0 {
		if upstream != nil {
			return way, nil // behind a proxy, outside names often resolve only there
		}
		return route{}, domain.Unavailable.Wrapf(err, "%s could not be resolved", target.Host())
	}
	way.addresses = slices.DeleteFunc(slices.Clone(found), func(address netip.Addr) bool {
		return !p.allowed.AllowsAddress(address, target.Port())
	})
	// The host's proxy chooses among the addresses itself, so then all must pass.
	if len(way.addresses) == 0 || upstream != nil && len(way.addresses) < len(found) {
		return route{}, domain.Forbidden.Errorf(
			"%s resolves to a loopback, private or other special address; list that address too in MCP_SANDBOX_ALLOWED_DOMAINS", target)
	}
	return way, nil
}

// dialFirstHop connects for a forwarded request: to the host's proxy, or else to a checked address.
func (p *Proxy) dialFirstHop(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if way := routeOf(ctx); way.upstream == nil {
		return p.dialChecked(ctx, way.addresses, way.target.Port())
	}
	return p.dial(ctx, network, address)
}

// dialChecked returns the first connection made, so that an address that never answers costs little.
func (p *Proxy) dialChecked(ctx context.Context, addresses []netip.Addr, number uint16) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	connected, failed := make(chan net.Conn), make(chan error, len(addresses))
	attempt := func(address netip.Addr) {
		conn, err := p.dial(ctx, "tcp", netip.AddrPortFrom(address.Unmap(), number).String())
		if err != nil {
			failed <- err
			return
		}
		select {
		case connected <- conn:
		case <-ctx.Done():
			conn.Close()
			failed <- ctx.Err()
		}
	}
	err := errors.New("no address")
	for started, pending := 0, 0; started < len(addresses) || pending > 0; {
		var impatient <-chan time.Time
		if started < len(addresses) {
			go attempt(addresses[started])
			started, pending, impatient = started+1, pending+1, time.After(nextAttemptDelay)
		}
		select {
		case conn := <-connected:
			return conn, nil
		case err = <-failed:
			pending--
		case <-impatient:
		}
	}
	return nil, err
}
