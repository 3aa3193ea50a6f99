//go:build amd64 || arm64

package isolation_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/proxy"
)

type noAudit struct{}

func (noAudit) Record(port.Event) {}

func portOf(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port }

// serve starts a job that answers each connection with what it sent, once that has ended, in capitals.
func (b *box) serve(address string, number int) port.Process {
	reader, writer, err := os.Pipe()
	require.NoError(b, err)
	defer reader.Close()
	job := b.start(port.Launch{Job: true, Stdout: writer, Script: b.python(fmt.Sprintf(`
import socket
s = socket.create_server((%q, %d), family=socket.AF_INET6 if ":" in %[1]q else socket.AF_INET)
print(flush=True)
while True:
    with s.accept()[0] as c: c.sendall(c.makefile("rb").read().upper())`, address, number))})
	require.NoError(b, writer.Close())
	_, err = bufio.NewReader(reader).ReadString('\n')
	require.NoError(b, err)
	return job
}

func TestAPublishedPortReachesAJobWhileItRuns(t *testing.T) {
	b := newBox(t, namespaces)
	taken, _ := listen(t, "tcp", "127.0.0.1:0")
	number := portOf(taken)
	b.options.PublishPorts, b.options.Forwarder = []int{number}, proxy.NewForwarder(noAudit{})

	b.ok("true")
	_, err := b.open().Start(t.Context(), port.Launch{Job: true, Script: "true"})
	require.ErrorIs(t, err, domain.Unavailable)
	assert.ErrorContains(t, err, fmt.Sprintf("port %d is taken", number))
	require.NoError(t, taken.Close())

	job := b.serve("0.0.0.0", number)
	conn, err := net.Dial("tcp", taken.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	_, _ = io.WriteString(conn, "hello")
	require.NoError(t, conn.(*net.TCPConn).CloseWrite())
	answer, _ := io.ReadAll(conn)
	assert.Equal(t, "HELLO", string(answer))
	assert.Empty(t, job.(port.Observer).Notices())
	sockets, err := os.ReadFile("/proc/self/net/tcp")
	require.NoError(t, err)
	assert.Contains(t, string(sockets), fmt.Sprintf("0100007F:%04X 00000000:0000 0A", number))
	assert.NotContains(t, string(sockets), fmt.Sprintf("00000000:%04X 00000000:0000 0A", number))

	job.Kill()
	job.Wait()
	listen(t, "tcp", taken.Addr().String())
}

func TestAPortThatIsNotPublishedIsToldOnce(t *testing.T) {
	job := newBox(t, namespaces).serve("127.0.0.1", 5173).(port.Observer)
	assert.Equal(t, []domain.Notice{{Kind: domain.PortsUnpublished, Names: []string{"5173"}}}, job.Notices())
	assert.Empty(t, job.Notices())
}

func TestCommandsReachOnlyTheListedPortsOfTheHost(t *testing.T) {
	b := newBox(t, namespaces)
	b.need("bash")
	listed, _ := listen(t, "tcp", "127.0.0.1:0")
	unlisted, untouched := listen(t, "tcp", "127.0.0.1:0")
	b.options.HostPorts, b.options.Forwarder = []int{portOf(listed)}, proxy.NewForwarder(noAudit{})
	go func() {
		if conn, err := listed.Accept(); err == nil {
			_, _ = io.WriteString(conn, "from the host")
			_ = conn.Close()
		}
	}()
	assert.Equal(t, "from the host", b.ok(fmt.Sprintf("cat < /dev/tcp/localhost/%d", portOf(listed))))
	b.fails(fmt.Sprintf("cat < /dev/tcp/127.0.0.1/%d", portOf(unlisted)))
	untouched()
	assert.Equal(t, []domain.Notice{{Kind: domain.HostPortsClosed, Names: []string{strconv.Itoa(portOf(unlisted))}}},
		b.open().Explain(port.Complaints{Ports: []int{portOf(listed), portOf(unlisted)}}))
}

func TestPortsNeedALoopback(t *testing.T) {
	b := newBox(t, landlock)
	b.options.HostPorts = []int{5432}
	_, err := b.open().Start(t.Context(), port.Launch{Script: "true"})
	assert.ErrorContains(t, err, "MCP_SANDBOX_HOST_PORTS")
}
