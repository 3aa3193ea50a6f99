// Package proxy is the only way from a confined command to the network: an HTTP and CONNECT proxy
// that reaches the listed hosts and nothing else.
package proxy

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/hosts"
)

const (
	maxConnections = 512 // of one listener at a time
	maxHeaderBytes = 64 << 10
	connectTimeout = 30 * time.Second
	idleTimeout    = 90 * time.Second
)

// Proxy decides and carries connections. It is safe for concurrent use.
type Proxy struct {
	allowed hosts.List
	audit   port.Audit

	// The outside world, which tests replace.
	resolve  func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial     func(ctx context.Context, network, address string) (net.Conn, error)
	upstream func(target *url.URL) (*url.URL, error) // the host's own proxy, or nil
}

// New returns a proxy to the allowed hosts, which itself obeys the server's proxy variables.
func New(allowed hosts.List, audit port.Audit) *Proxy {
	return &Proxy{
		allowed: allowed, audit: audit,
		resolve:  net.DefaultResolver.LookupNetIP,
		dial:     new(net.Dialer).DialContext,
		upstream: httpproxy.FromEnvironment().ProxyFunc(),
	}
}

// Bypass returns the value of NO_PROXY for commands: the names of their private loopback.
func (p *Proxy) Bypass() string { return strings.Join(p.allowed.PrivateLoopback(), ",") }

// Serve answers on l until it is closed, and then ends the connections that came through it.
// refused is called, from any goroutine, with the host:port of each refusal before the client learns of it.
func (p *Proxy) Serve(l net.Listener, refused func(host string)) {
	p.ServeGranted(l, refused, func(string) bool { return false })
}

// ServeGranted is Serve, but also lets through each host:port that granted accepts. Its addresses are checked as a listed name's are.
func (p *Proxy) ServeGranted(l net.Listener, refused func(host string), granted func(host string) bool) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	transport := &http.Transport{
		Proxy:                  func(r *http.Request) (*url.URL, error) { return routeOf(r.Context()).upstream, nil },
		DialContext:            p.dialFirstHop,
		DisableCompression:     true,
		MaxIdleConns:           maxConnections,
		MaxIdleConnsPerHost:    maxConnections,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: 16 * maxHeaderBytes,
	}
	defer transport.CloseIdleConnections()
	quiet := log.New(io.Discard, "", 0) // what a command gets wrong is for the command to report
	server := &http.Server{
		Handler: &session{proxy: p, log: newRecorder(p.audit), lifetime: ctx, refused: refused, granted: granted, forward: &httputil.ReverseProxy{
			Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
			Transport:     transport,
			FlushInterval: -1,
			ErrorLog:      quiet,
			ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { unreachable(w, err) },
		}},
		BaseContext:       func(net.Listener) context.Context { return ctx },
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: connectTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          quiet,
	}
	defer server.Close()
	_ = server.Serve(limit(l)) // its only outcome is the listener's end
}

// session serves one listener.
type session struct {
	proxy    *Proxy
	log      *recorder
	lifetime context.Context
	refused  func(host string)
	granted  func(host string) bool
	forward  http.Handler
}

func (s *session) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	target, err := targetOf(r)
	if err != nil {
		http.Error(w, "mcp-sandbox: "+domain.Explain(err).Message, http.StatusBadRequest)
		return
	}
	way, err := s.decide(r, target, s.granted(target.String()))
	switch {
	case errors.Is(err, domain.Forbidden):
		s.refused(target.String())
		http.Error(w, "mcp-sandbox: "+domain.Explain(err).Message, http.StatusForbidden)
	case err != nil:
		unreachable(w, err)
	case r.Method == http.MethodConnect:
		s.tunnel(w, way)
	default:
		s.forward.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), routeKey{}, way)))
	}
}

func targetOf(r *http.Request) (hosts.Target, error) {
	number := r.URL.Port()
	if r.Method != http.MethodConnect {
		if r.URL.Scheme != "http" && r.URL.Scheme != "https" {
			return hosts.Target{}, domain.InvalidArgument.Errorf("this is a proxy: send CONNECT, or a whole http:// URL")
		}
		if number == "" {
			number = map[string]string{"http": "80", "https": "443"}[r.URL.Scheme]
		}
	}
	return hosts.NewTarget(r.URL.Hostname(), number)
}

// unreachable answers without the error's own text, which may describe the host's network.
func unreachable(w http.ResponseWriter, err error) {
	reason := "the host could not be reached"
	if known, ok := errors.AsType[*domain.Error](err); ok {
		reason = known.Message
	}
	http.Error(w, "mcp-sandbox: "+reason, http.StatusBadGateway)
}
