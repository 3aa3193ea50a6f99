package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/hosts"
)

// world is a proxy whose resolver and dialer are fakes: every connection ends at the test's own origin.
type world struct {
	listener net.Listener
	served   chan struct{}

	mu                        sync.Mutex
	resolved, dialed, refused []string
	granted                   []string
	events                    []port.Event
}

var names = map[string][]string{
	"example.com": {"11.0.0.1"}, "a.example.com": {"11.0.0.2"}, "private.example.com": {"10.0.0.1"},
	"mapped.example.com": {"::ffff:192.168.0.1"}, "mixed.example.com": {"10.0.0.1", "11.0.0.3"},
	"slow.example.com": {"11.0.0.98", "11.0.0.99", "11.0.0.4"},
}

func newWorld(t *testing.T, origin net.Addr, upstream string, patterns ...string) *world {
	list, err := hosts.Parse(patterns)
	require.NoError(t, err)
	w := &world{listener: listen(t), served: make(chan struct{})}
	p := New(list, w)
	p.upstream = func(*url.URL) (*url.URL, error) {
		if upstream == "" {
			return nil, nil
		}
		return url.Parse(upstream)
	}
	p.resolve = func(_ context.Context, _, host string) (found []netip.Addr, _ error) {
		w.note(&w.resolved, host)
		for _, text := range names[host] {
			found = append(found, netip.MustParseAddr(text))
		}
		return found, nil
	}
	p.dial = func(ctx context.Context, _, address string) (net.Conn, error) {
		w.note(&w.dialed, address)
		if strings.HasPrefix(address, "11.0.0.98:") {
			<-ctx.Done()
		}
		if origin == nil || strings.HasPrefix(address, "11.0.0.9") {
			return nil, errors.New("no route")
		}
		return net.Dial("tcp", origin.String())
	}
	go func() {
		defer close(w.served)
		p.ServeGranted(w.listener, func(host string) { w.note(&w.refused, host) }, func(host string) bool { return slices.Contains(w.seen(&w.granted), host) })
	}()
	return w
}

func listen(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func (w *world) note(list *[]string, item string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*list = append(*list, item)
}

func (w *world) seen(list *[]string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return *list
}

func (w *world) Record(event port.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events = append(w.events, event)
}

func (w *world) send(t *testing.T, request string) (*net.TCPConn, *bufio.Reader) {
	conn, err := net.Dial("tcp", w.listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, request)
	require.NoError(t, err)
	return conn.(*net.TCPConn), bufio.NewReader(conn)
}

// ask sends a request line and returns the status and the body.
func (w *world) ask(t *testing.T, line string, headers ...string) string {
	_, reader := w.send(t, line+" HTTP/1.1\r\nHost: other.test\r\n"+strings.Join(append(headers, "\r\n"), "\r\n"))
	response, err := http.ReadResponse(reader, nil)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func mirror(t *testing.T) net.Addr {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Host, " ", r.RequestURI, " ", r.Header.Get("Proxy-Authorization"))
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr()
}

// echo greets, and repeats what it was sent only once the sender has finished.
func echo(t *testing.T, greet func(conn net.Conn, reader *bufio.Reader)) net.Addr {
	l := listen(t)
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				defer conn.Close()
				reader := bufio.NewReader(conn)
				greet(conn, reader)
				all, _ := io.ReadAll(reader)
				_, _ = conn.Write(all)
			}()
		}
	}()
	return l.Addr()
}

func silently(net.Conn, *bufio.Reader) {}

const (
	connect     = "CONNECT example.com:443 HTTP/1.1\r\n\r\n"
	connectedOK = "HTTP/1.1 200 Connection established\r\n\r\n"
)

func (w *world) tunnel(t *testing.T, payload string) string {
	conn, reader := w.send(t, connect+payload)
	require.NoError(t, conn.CloseWrite())
	all, err := io.ReadAll(reader)
	require.NoError(t, err)
	return string(all)
}

func TestForwardsToTheAddressThatItChecked(t *testing.T) {
	w := newWorld(t, mirror(t), "", "*.example.com")
	assert.Equal(t, "200 a.example.com /a%2Fb?c;d ", w.ask(t, "GET http://a.example.com/a%2Fb?c;d", "Proxy-Authorization: x"))
	assert.Equal(t, "200 mixed.example.com / ", w.ask(t, "GET http://mixed.example.com/"))
	assert.Equal(t, []string{"a.example.com", "mixed.example.com"}, w.seen(&w.resolved))
	assert.Equal(t, []string{"11.0.0.2:80", "11.0.0.3:80"}, w.seen(&w.dialed))
	assert.Equal(t, port.Event{Door: domain.CommandDoor, Operation: "connect", Host: "a.example.com:80", Reason: "listed"}, w.events[0])
}

func TestTriesTheNextAddress(t *testing.T) {
	w := newWorld(t, mirror(t), "", "*.example.com")
	assert.Equal(t, "200 slow.example.com / ", w.ask(t, "GET http://slow.example.com/"))
}

func TestTunnelKeepsEarlyBytesAndHalfCloses(t *testing.T) {
	w := newWorld(t, echo(t, silently), "", "example.com")
	assert.Equal(t, connectedOK+"hello", w.tunnel(t, "hello"))
	assert.Equal(t, []string{"11.0.0.1:443"}, w.seen(&w.dialed))
}

func TestRefusals(t *testing.T) {
	for line, host := range map[string]string{
		"GET http://notexample.com/":             "notexample.com:80",
		"GET https://example.com/":               "example.com:443",
		"GET http://a.example.com@other.test/":   "other.test:80",
		"CONNECT a.example.com:22":               "a.example.com:22",
		"CONNECT [::ffff:10.0.0.1]:443":          "10.0.0.1:443",
		"CONNECT localhost:80":                   "localhost:80",
		"CONNECT private.example.com:443":        "private.example.com:443",
		"GET http://mapped.example.com/anything": "mapped.example.com:80",
	} {
		w := newWorld(t, nil, "", "*.example.com")
		assert.Regexp(t, "^403 .*"+host+".*MCP_SANDBOX_ALLOWED_DOMAINS", w.ask(t, line))
		assert.Equal(t, []string{host}, w.seen(&w.refused))
		assert.Empty(t, w.seen(&w.dialed), line)
		assert.Subset(t, []string{"private.example.com", "mapped.example.com"}, w.seen(&w.resolved), "unlisted names are not looked up")
		assert.ErrorIs(t, w.events[0].Err, domain.Forbidden)
	}
}

func TestAListedPrivateAddressIsReached(t *testing.T) {
	w := newWorld(t, mirror(t), "", "private.example.com", "10.0.0.1:80")
	assert.Equal(t, "200 private.example.com / ", w.ask(t, "GET http://private.example.com/"))
	assert.Regexp(t, "^403 ", w.ask(t, "CONNECT private.example.com:443"))
}

func TestFailuresAreNotRefusals(t *testing.T) {
	w := newWorld(t, nil, "", "*.example.com")
	assert.Regexp(t, "^502 .*could not be resolved", w.ask(t, "GET http://absent.example.com/"))
	assert.Regexp(t, "^502 .*could not be reached", w.ask(t, "GET http://a.example.com/"))
	assert.Regexp(t, "^502 .*could not be reached", w.ask(t, "CONNECT a.example.com:443"))
	for _, line := range []string{"GET /", "GET ftp://a.example.com/", "CONNECT a.example.com", "CONNECT 10.1:80"} {
		assert.Regexp(t, "^400 ", w.ask(t, line), line)
	}
	assert.Regexp(t, "^431 ", w.ask(t, "GET http://a.example.com/", "A: "+strings.Repeat("a", maxHeaderBytes+5000)))
	assert.Empty(t, w.seen(&w.refused))
}

func TestUsesTheHostsProxy(t *testing.T) {
	const upstream = "http://ada:secret@proxy.test:3128"
	w := newWorld(t, mirror(t), upstream, "*.example.com")
	assert.Equal(t, "200 absent.example.com http://absent.example.com/ Basic YWRhOnNlY3JldA==", w.ask(t, "GET http://absent.example.com/"))
	assert.Regexp(t, "^403 ", w.ask(t, "GET http://mixed.example.com/"))
	assert.Regexp(t, "^403 ", w.ask(t, "GET http://other.test/"))
	assert.Equal(t, []string{"proxy.test:3128"}, w.seen(&w.dialed))

	w = newWorld(t, echo(t, func(conn net.Conn, reader *bufio.Reader) {
		if r, err := http.ReadRequest(reader); err == nil {
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n", r.RequestURI, " ", r.Header.Get("Proxy-Authorization"), " ")
		}
	}), upstream, "example.com")
	assert.Equal(t, connectedOK+"example.com:443 Basic YWRhOnNlY3JldA== hello", w.tunnel(t, "hello"))

	w = newWorld(t, echo(t, func(conn net.Conn, _ *bufio.Reader) { fmt.Fprint(conn, "HTTP/1.1 407 No\r\n\r\n") }), upstream, "example.com")
	assert.Regexp(t, "^502 .*status 407", w.ask(t, "CONNECT example.com:443"))
}

func TestUsesTheHostsSOCKSProxy(t *testing.T) {
	w := newWorld(t, echo(t, func(conn net.Conn, reader *bufio.Reader) {
		_, _ = reader.Discard(3)
		fmt.Fprint(conn, "\x05\x00")
		request := make([]byte, len("example.com")+7)
		_, _ = io.ReadFull(reader, request)
		fmt.Fprint(conn, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00", string(request[5:len(request)-2]), " ")
	}), "socks5://proxy.test", "example.com")
	assert.Equal(t, connectedOK+"example.com hello", w.tunnel(t, "hello"))
	assert.Equal(t, []string{"proxy.test:1080"}, w.seen(&w.dialed))
}

func TestClosingTheListenerEndsItsConnections(t *testing.T) {
	w := newWorld(t, echo(t, silently), "", "example.com")
	_, reader := w.send(t, connect)
	_, err := reader.Discard(len(connectedOK))
	require.NoError(t, err)
	w.listener.Close()
	<-w.served
	_, err = reader.ReadByte()
	assert.ErrorIs(t, err, io.EOF)
}

func TestConnectionsAreBounded(t *testing.T) {
	w := &world{listener: limited{listen(t), make(chan struct{}, 1)}}
	w.send(t, "")
	first, err := w.listener.Accept()
	require.NoError(t, err)

	_, second := w.send(t, "")
	accepted := make(chan error)
	go func() {
		_, err := w.listener.Accept()
		accepted <- err
	}()
	_, err = second.ReadByte()
	require.ErrorIs(t, err, io.EOF)

	first.Close()
	w.send(t, "")
	assert.NoError(t, <-accepted)
}

func TestAGrantOpensOnePublicHostAndPort(t *testing.T) {
	w := newWorld(t, mirror(t), "")
	for _, host := range []string{"example.com:80", "private.example.com:80", "10.0.0.1:80", "localhost:80"} {
		w.note(&w.granted, host)
	}
	assert.Contains(t, w.ask(t, "GET http://example.com/"), "200 ")
	for _, host := range []string{"example.com:81", "a.example.com", "private.example.com", "10.0.0.1", "localhost"} {
		assert.Contains(t, w.ask(t, "GET http://"+host+"/"), "403 ", host)
	}
	assert.Equal(t, []string{"11.0.0.1:80"}, w.seen(&w.dialed))
}

func TestOneCommandCannotFloodTheAuditLog(t *testing.T) {
	const requests = 600
	w := newWorld(t, mirror(t), "", "example.com")
	for i := range requests {
		w.ask(t, fmt.Sprintf("GET http://host%d.test/", i), "Connection: close")
	}
	w.ask(t, "GET http://example.com/")
	w.mu.Lock()
	defer w.mu.Unlock()
	require.Less(t, len(w.events), requests*2/3)
	assert.True(t, slices.ContainsFunc(w.events, func(e port.Event) bool { return len(e.Warnings) > 0 }), "the log says that lines are left out")
	assert.Equal(t, "example.com:80", w.events[len(w.events)-1].Host, "refusals do not hide a host that was reached")
}

func TestAListedPortCannotFloodTheAuditLog(t *testing.T) {
	const connections = 300
	w := &world{listener: listen(t)}
	go NewForwarder(w).Forward(w.listener, false, func(context.Context) (net.Conn, error) { return nil, errors.New("no server") })
	for range connections {
		conn, reader := w.send(t, "")
		_, _ = io.ReadAll(reader)
		conn.Close()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	assert.Less(t, len(w.events), connections/2)
}
