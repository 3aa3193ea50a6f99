package test

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

// commonsBox has a script that leaves a word in /tmp and says it on a port, and one that prints what a port says.
func commonsBox(t *testing.T) *harness.Box {
	need.Program(t, "python3")
	b := cliBoxWithCommands(t).Setenv("MCP_SANDBOX_ISOLATION=namespaces").Write("say.py", `
import socket, sys
word, port = sys.argv[1:]
server = socket.create_server(("127.0.0.1", int(port)))
open("/tmp/" + word, "w").write(word)
open(word + ".ready", "w").close()
while True:
    with server.accept()[0] as peer: peer.sendall(word.encode())`)
	return b.Write("hear.sh", `cat < /dev/tcp/127.0.0.1/$1`)
}

func commonsAwait(t *testing.T, b *harness.Box, word string) {
	t.Helper()
	require.Eventually(t, func() bool { return b.Exists(word + ".ready") }, harness.Patience, time.Millisecond)
}

// commonsJob starts a one-shot job, as the hook does for a command in the background, and returns what kills it.
func commonsJob(t *testing.T, b *harness.Box, word string, port int) (kill func()) {
	cmd := b.Command("exec", "--job", "--", "python3", "say.py", word, strconv.Itoa(port))
	require.NoError(t, cmd.Start())
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	t.Cleanup(kill)
	return kill
}

func TestOneShotCommandsShareWithAServersJobs(t *testing.T) {
	b := commonsBox(t)
	s := b.Serve()
	s.OK("run_command", harness.Args{"command": "python3 say.py job 4000", "background": true})
	commonsAwait(t, b, "job")

	const look = "bash hear.sh 4000; cat /tmp/job"
	assert.Equal(t, "jobjob", cliOK(t, b, "exec", "-c", look+"; echo back > /tmp/back").Stdout)
	assert.Equal(t, "jobjob", hookAsk(t, b, b.Root, harness.Args{"command": look}).run(b).Stdout)
	assert.Equal(t, "back\n", s.OK("run_command", harness.Args{"command": "cat /tmp/back"}).Text)

	t.Run("and are as confined as ever", func(t *testing.T) {
		b.Write(".env", "SECRET").Write("../outside", "SECRET")
		const probe = "cat .env ../outside | grep -x SECRET; grep CapEff /proc/self/status; ls /proc/self/fd | xargs; cat /proc/[0-9]*/comm | grep -c python; echo x > made"
		assert.Equal(t, "CapEff:\t0000000000000000\n0 1 2 3\n0\n", cliOK(t, b, "exec", "-c", probe).Stdout)
		cliOK(t, b, "undo")
		assert.False(t, b.Exists("made"))
	})
	t.Run("but not under another policy, nor with a second server", func(t *testing.T) {
		for _, flag := range []string{"--secrets=*.key", "--read-only"} {
			assert.Empty(t, b.Run("exec", flag, "-c", look).Stdout, flag)
		}
		assert.NotContains(t, b.Serve().OK("run_command", harness.Args{"command": look + "; true"}).Text, "jobjob")
	})
}

func TestWhatOneShotJobsShareOutlastsTheFirst(t *testing.T) {
	b := commonsBox(t)
	killFirst, killSecond := commonsJob(t, b, "first", 4001), commonsJob(t, b, "second", 4002)
	commonsAwait(t, b, "first")
	commonsAwait(t, b, "second")
	assert.Equal(t, "firstsecond", cliOK(t, b, "exec", "-c", "bash hear.sh 4001; bash hear.sh 4002").Stdout)
	killFirst()
	s := b.Serve()
	assert.Equal(t, "secondfirst", strings.TrimSpace(s.OK("run_command", harness.Args{"command": "bash hear.sh 4002; cat /tmp/first"}).Text))
	killSecond()
	s.Stop()
	assert.NotZero(t, b.Run("exec", "-c", "cat /tmp/first").Code)
}

func TestThoseWhoShareANetworkTakeTurnsWithItsPorts(t *testing.T) {
	listen := func() (net.Listener, int) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		return listener, listener.Addr().(*net.TCPAddr).Port
	}
	database, hostPort := listen()
	go func() {
		for peer, err := database.Accept(); err == nil; peer, err = database.Accept() {
			_, _ = io.WriteString(peer, "host")
			_ = peer.Close()
		}
	}()
	free, published := listen()
	require.NoError(t, free.Close())
	b := commonsBox(t).Setenv(fmt.Sprint("MCP_SANDBOX_HOST_PORTS=", hostPort), fmt.Sprint("MCP_SANDBOX_PUBLISH_PORTS=", published))
	bothWork := func() bool {
		conn, err := net.Dial("tcp", free.Addr().String())
		if err != nil {
			return false
		}
		defer conn.Close()
		word, _ := io.ReadAll(conn)
		return string(word) == "second" && b.Run("exec", "--", "bash", "hear.sh", strconv.Itoa(hostPort)).Stdout == "host"
	}

	killFirst := commonsJob(t, b, "first", 4001)
	commonsAwait(t, b, "first")
	commonsJob(t, b, "second", published)
	commonsAwait(t, b, "second")
	assert.True(t, bothWork())
	killFirst()
	assert.Eventually(t, bothWork, harness.Patience, 10*time.Millisecond)
}
