//go:build amd64 || arm64

package isolation_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	landlockrules "github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/landlock"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

func TestNothingOutsideIsReadOrWritten(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		require.NoError(t, os.Symlink(b.outside, b.path("link")))
		for _, dir := range []string{b.outside, b.home, b.options.StateDir} {
			b.write(dir+"/"+canary, canary)
		}
		for _, dir := range []string{b.outside, b.home, b.options.StateDir, "link", "../outside"} {
			b.fails("cat " + dir + "/can* " + dir + "/x")
			b.fails("cd " + dir + " && ls")
			output, _ := b.run("cd " + dir + " && { echo x > new; : > " + canary + "; cat " + canary + "; rm " + canary + "; } 2>/dev/null")
			assert.NotContains(t, output, canary)
		}
		for _, dir := range []string{b.outside, b.home, b.options.StateDir} {
			assert.Equal(t, canary, b.read(dir+"/"+canary))
			assert.NoFileExists(t, dir+"/new")
		}
	})
}

func TestReadPathsAreReadOnly(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		b.write(b.outside+"/data/a", "one")
		b.write(b.home+"/single", "two")
		b.write(b.home+"/beside", canary)
		require.NoError(t, os.Symlink("data", b.outside+"/alias"))
		b.options.ReadPaths = []string{b.outside + "/alias", b.home + "/single", b.home + "/missing"}

		assert.Equal(t, "onetwo", b.ok("cat ../outside/alias/a ../home/single"))
		b.fails("echo x > ../outside/alias/a")
		b.fails("touch ../outside/alias/new")
		b.fails("cat ../home/beside")
	})
}

func TestAReadPathNeverShowsTheState(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		b.write(b.outside+"/a", "one")
		b.write(b.options.StateDir+"/history", canary)
		b.options.ReadPaths = []string{filepath.Dir(b.options.StateDir), b.options.StateDir + "/history"}

		assert.Equal(t, "one", b.ok("cat ../outside/a; touch new ~/new"))
		b.fails("cat ../state/history")
	})
}

func TestEnvironmentIsScrubbed(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		t.Setenv("API_TOKEN", canary)
		t.Setenv("PAGER", canary)
		t.Setenv("WANTED", "a b")
		t.Setenv("APP_MODE", "test")
		b.options.PassEnv = []string{"WANTED", "APP_*", "UNSET"}

		env := b.ok("env")
		assert.NotContains(t, env, canary)
		assert.NotContains(t, env, "UNSET")
		assert.Subset(t, strings.Split(env, "\n"), []string{"WANTED=a b", "APP_MODE=test", "PAGER=cat"})

		host := exec.CommandContext(t.Context(), "sleep", "600")
		require.NoError(t, host.Start())
		t.Cleanup(func() { _ = host.Wait() })
		b.fails(fmt.Sprintf("cat /proc/%d/environ", host.Process.Pid))
		if b.options.Tier == namespaces || landlockrules.ABI() >= landlockrules.ABIScopes {
			b.fails(fmt.Sprintf("kill -0 %d", host.Process.Pid))
		}
	})
}

func TestNoRightsAreLeft(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		status := b.ok("cat /proc/self/status")
		for _, line := range []string{"CapEff:\t0000000000000000", "CapPrm:\t0000000000000000", "CapAmb:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2", "SigBlk:\t0000000000000000"} {
			assert.Contains(t, status, line)
		}
		assert.Equal(t, "0\n1\n2\n3\n", b.ok("ls /proc/self/fd"), "only the standard streams, and the listing itself")
		b.need("unshare")
		b.fails("unshare --user true")
	})
}

func TestTheSystemIsPrivate(t *testing.T) {
	b := newBox(t, namespaces)
	assert.Equal(t, "1\n", b.ok("wc -l < /etc/passwd"))
	assert.Equal(t, fmt.Sprintln(os.Geteuid()), b.ok(`id -u "$(whoami)"`))
	assert.NotRegexp(t, `(?m)^(g?shadow|ssh|private|sudoers)$`, b.ok("ls -A /etc /etc/ssl; true"))
	assert.Equal(t, "/proc/1 /proc/2\n", b.ok("echo /proc/[0-9]*"))
	assert.Regexp(t, `(?s) /proc proc ro,`, b.ok("cat /proc/mounts"))

	b.ok("for d in /tmp /var/tmp /dev/shm; do echo x > $d/mine || exit; done; mktemp; echo x > /dev/null; echo x > /dev/stderr")
	b.ok("for d in /var/tmp /dev/shm; do test ! -e $d/mine || exit; done")
	assert.NoFileExists(t, "/tmp/mine")
}

func TestProcessPoolsAndTerminalsWork(t *testing.T) {
	b := newBox(t, namespaces)
	assert.Equal(t, "[1, 2]\n", b.ok(b.python(`
import asyncio, multiprocessing, pty
asyncio.run(asyncio.sleep(0))
pty.openpty()
with multiprocessing.Pool(2) as pool: print(pool.map(abs, [-1, -2]))`)))
}

func TestHomeOutlastsAServerAndTemporaryFilesDoNot(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		temporary := strings.TrimSpace(b.ok("echo cached > ~/cache; mktemp"))
		b.ok("cat " + temporary)
		require.NoError(t, b.isolator.Close())

		b.isolator = nil
		assert.Equal(t, "cached\n", b.ok("cat ~/cache"))
		assert.NoFileExists(t, b.home+"/cache")
		b.fails("cat " + temporary)

		b.isolator, b.options.ReadOnly = nil, true
		b.fails("cat ~/cache")
	})
}

func TestHostSocketsAreOutOfReach(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		tcp, tcpUntouched := listen(t, "tcp", "127.0.0.1:0")
		abstract, abstractUntouched := listen(t, "unix", fmt.Sprintf("@mcp-sandbox-test-%d", os.Getpid()))
		_, pathUntouched := listen(t, "unix", b.outside+"/s")
		udp, err := net.ListenPacket("udp", "127.0.0.1:0")
		require.NoError(t, err)
		defer udp.Close()

		tcpPort := tcp.Addr().(*net.TCPAddr).Port
		for _, attempt := range []string{
			fmt.Sprintf("socket().connect(('127.0.0.1', %d))", tcpPort),
			fmt.Sprintf("socket(AF_INET, SOCK_STREAM, 262).connect(('127.0.0.1', %d))", tcpPort), // Multipath TCP
			fmt.Sprintf("socket(AF_UNIX).connect('\\0%s')", abstract.Addr().String()[1:]),
			fmt.Sprintf("socket(AF_UNIX).connect('%s/s')", b.outside),
		} {
			b.fails(b.python("from socket import *\n" + attempt))
		}
		tcpUntouched()
		abstractUntouched()
		pathUntouched()

		b.run(b.python(fmt.Sprintf("from socket import *\nsocket(AF_INET, SOCK_DGRAM).sendto(b'theirs', ('127.0.0.1', %d))", udp.LocalAddr().(*net.UDPAddr).Port)))
		_, err = udp.WriteTo([]byte("ours"), udp.LocalAddr())
		require.NoError(t, err)
		first := make([]byte, 16)
		n, _, err := udp.ReadFrom(first)
		require.NoError(t, err)
		assert.Equal(t, "ours", string(first[:n]))
	})
}

func TestSealedProcessesHaveNothing(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		python := need.Program(t, "python3")
		t.Setenv("WANTED", canary)
		b.options.PassEnv = []string{"WANTED"}
		b.write("a", canary)
		b.write(b.outside+"/library", "shown")
		b.ok("cp a ~/a")
		listener, untouched := listen(t, "tcp", "127.0.0.1:0")
		sealed := &port.Sealed{ReadPaths: []string{filepath.Dir(b.outside)}, Env: []string{"GIVEN=yes"}, Memory: 256 << 20}
		run := func(code string) (string, port.Exit) {
			return b.launch(port.Launch{Argv: []string{python, "-I", "-c", "import os, socket, subprocess, threading\n" + code}, Sealed: sealed})
		}

		output, exit := run(fmt.Sprintf(`threading.Thread(target=print, args=(open(%q).read(), os.getenv("GIVEN"), os.getenv("WANTED"))).start()`, b.outside+"/library"))
		assert.Equal(t, port.Exit{}, exit)
		assert.Equal(t, "shown yes None\n", output)
		for code, want := range map[string]string{
			fmt.Sprintf("open(%q)", b.path("a")): "(FileNotFound|Permission)Error",
			`open(os.path.expanduser("~/a"))`:    "FileNotFoundError",
			"os.fork()":                          "PermissionError",
			`subprocess.run(["true"])`:           "PermissionError",
			"bytearray(300 << 20)":               "MemoryError",
			fmt.Sprintf("socket.create_connection(('127.0.0.1', %d))", listener.Addr().(*net.TCPAddr).Port): "PermissionError",
		} {
			output, _ := run(code)
			assert.Regexp(t, want, output, code)
		}
		untouched()
	})
}

func TestModesAndTimesChangeOnlyWhereFilesMay(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		shown := b.write(b.outside+"/shown", "")
		b.options.ReadPaths = []string{shown}
		require.NoError(t, os.Symlink(shown, b.path("link")))
		before, err := os.Stat(shown)
		require.NoError(t, err)
		for _, script := range []string{"chmod 600 link", "chmod 600 ../outside/shown", "touch link", "touch -d @5 " + shown, "chgrp $(id -g) link", "chmod 600 /proc/self/fd/5 5< link"} {
			b.fails(script)
		}
		after, err := os.Stat(shown)
		require.NoError(t, err)
		assert.Equal(t, before.Sys(), after.Sys())

		assert.Equal(t, "640 5.250\n640 5.250\n777 7.000\n", b.ok(`set -e; mkdir d; cd d; touch a ~/a "$TMPDIR/a"
			chmod 640 a ~/a "$TMPDIR/a"; chgrp $(id -g) a; touch -d @5.25 a; cp -p a b; touch -h -d @7 ../link; stat -c '%a %.3Y' a b ../link`))
		b.view.Writable = nil
		b.fails("chmod 600 d/a")

		for _, call := range []string{"os.fchmod(fd, 0o600)", "os.utime(fd)", "os.fchown(fd, -1, os.getgid())", "os.setxattr(fd, 'user.a', b'')"} {
			b.fails(b.python("import os\nfd = os.open('link', os.O_RDONLY)\n" + call))
		}
	})
}
