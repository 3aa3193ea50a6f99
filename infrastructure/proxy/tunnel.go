package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"

	socks "golang.org/x/net/proxy"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// tunnel answers a CONNECT, and carries bytes both ways until both ends are done.
func (s *session) tunnel(w http.ResponseWriter, way route) {
	remote, err := s.proxy.open(s.lifetime, way)
	if err != nil {
		unreachable(w, err)
		return
	}
	defer remote.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		unreachable(w, err)
		return
	}
	defer client.Close()
	defer context.AfterFunc(s.lifetime, func() { client.Close(); remote.Close() })()

	early, _ := buffered.Peek(buffered.Reader.Buffered()) // what the client sent without waiting
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	var sending sync.WaitGroup
	sending.Go(func() {
		if len(early) > 0 {
			_, _ = remote.Write(early) // a failure shows again in the copy
		}
		relay(remote, client)
	})
	relay(client, remote)
	sending.Wait()
}

// relay copies one direction and passes on its end, leaving the other direction open where it can.
func relay(to, from net.Conn) {
	if _, err := io.Copy(to, from); err != nil || closeWrite(to) != nil {
		to.Close()
	}
}

// open returns a connection that ends at the route's target.
func (p *Proxy) open(ctx context.Context, way route) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if way.upstream == nil {
		return p.dialChecked(ctx, way.addresses, way.target.Port())
	}
	usual := map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}[way.upstream.Scheme]
	conn, err := p.dial(ctx, "tcp", net.JoinHostPort(way.upstream.Hostname(), cmp.Or(way.upstream.Port(), usual)))
	if err != nil {
		return nil, domain.Unavailable.Wrapf(err, "the host's own proxy could not be reached")
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	tunnel, err := handshake(conn, way)
	if err != nil {
		conn.Close()
	}
	return tunnel, err
}

// handshake asks the host's own proxy, at the far end of conn, to connect to the target.
func handshake(conn net.Conn, way route) (net.Conn, error) {
	switch way.upstream.Scheme {
	case "https":
		conn = tls.Client(conn, &tls.Config{ServerName: way.upstream.Hostname()})
	case "socks5", "socks5h":
		dialer, err := socks.FromURL(way.upstream, established{conn})
		if err != nil {
			return nil, err
		}
		return dialer.Dial("tcp", way.target.String())
	}
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: way.target.String()}, Host: way.target.String(), Header: http.Header{},
	}
	if user := way.upstream.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(byteAtATime{conn}, maxHeaderBytes)), request) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		return nil, domain.Unavailable.Errorf("the host's own proxy answered with status %d", response.StatusCode)
	}
	return conn, nil
}

// established is a dialer for a connection that has been made already.
type established struct{ conn net.Conn }

func (e established) Dial(_, _ string) (net.Conn, error) { return e.conn, nil }

// byteAtATime keeps a buffered reader from taking what follows the header.
type byteAtATime struct{ from io.Reader }

func (b byteAtATime) Read(p []byte) (int, error) { return b.from.Read(p[:min(1, len(p))]) }
