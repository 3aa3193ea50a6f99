//go:build amd64 || arm64

package isolation_test

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// refusingProxy refuses whichever host a connection's first line names.
type refusingProxy struct{}

func (refusingProxy) Bypass() string { return "localhost" }

func (refusingProxy) Serve(l net.Listener, refused func(host string)) {
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		line, _ := bufio.NewReader(conn).ReadString('\n')
		refused(strings.TrimSpace(line))
		_ = conn.Close()
	}
}

func TestLaunchesShareALoopback(t *testing.T) {
	b := newBox(t, namespaces)
	b.need("bash")
	server, number := b.background(b.python(`
import socket
listener = socket.create_server(("localhost", 0))
print(listener.getsockname()[1], flush=True)
listener.accept()[0].sendall(b"hello")`))

	assert.Equal(t, "hello", b.ok("cat < /dev/tcp/localhost/"+number))
	assert.Equal(t, port.Exit{}, server.Wait())
}

func TestRefusalsGoToTheLaunchThatCausedThem(t *testing.T) {
	b := newBox(t, namespaces)
	b.need("bash")
	b.options.Proxy, b.options.PassEnv = refusingProxy{}, []string{"HTTPS_PROXY"}
	t.Setenv("HTTPS_PROXY", canary)
	ask := func(host string) string {
		return fmt.Sprintf("exec 3<>/dev/tcp/127.0.0.1/${HTTPS_PROXY##*:}; echo %s >&3; cat <&3;", host)
	}

	job, _ := b.background(ask("a.test") + "echo; sleep 600")
	command := b.start(port.Launch{Script: ask("b.test") + ask("b.test")})
	command.Wait()

	assert.Equal(t, []string{"a.test"}, job.RefusedHosts())
	assert.Equal(t, []string{"b.test"}, command.RefusedHosts())
	assert.Equal(t, "localhost\n", b.ok("printenv no_proxy"))
	assert.NotContains(t, b.ok("env"), canary)
}

func TestTheLandlockTierRefusesAllowedDomains(t *testing.T) {
	b := newBox(t, landlock)
	b.options.Proxy = refusingProxy{}
	_, err := b.open().Start(t.Context(), port.Launch{Script: "true"})
	assert.ErrorIs(t, err, domain.Unavailable)
	assert.ErrorContains(t, err, "MCP_SANDBOX_ALLOWED_DOMAINS")
}
