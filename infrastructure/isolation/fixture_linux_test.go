//go:build amd64 || arm64

package isolation_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

const (
	namespaces = "namespaces"
	landlock   = "landlock"
	canary     = "canary-7f3a"
)

// box is a root, a home directory and a place outside both, side by side.
type box struct {
	testing.TB
	options       isolation.Options
	home, outside string
	view          port.View
	isolator      *isolation.Isolator
}

func newBox(t testing.TB, tier string) *box {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	b := &box{TB: t, home: dir + "/home", outside: dir + "/outside", view: port.View{Writable: paths(".")}}
	b.options = isolation.Options{Root: dir + "/root", StateDir: dir + "/state", Tier: tier}
	for _, made := range []string{b.options.Root, b.home, b.outside} {
		require.NoError(t, os.Mkdir(made, 0o755))
	}
	t.Setenv("HOME", b.home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_GLOBAL", "")
	t.Setenv("PATH", "/usr/local/bin:/usr/bin:/bin")
	return b
}

func inBothTiers(t *testing.T, test func(t *testing.T, b *box)) {
	for _, tier := range []string{namespaces, landlock} {
		t.Run(tier, func(t *testing.T) { test(t, newBox(t, tier)) })
	}
}

// open returns the isolator, made on first use from the options as they then are.
func (b *box) open() *isolation.Isolator {
	if b.isolator == nil {
		isolator := isolation.New(b.options)
		b.Cleanup(func() { require.NoError(b, isolator.Close()) })
		_, err := isolator.Tier(b.Context())
		need.That(b, err == nil, fmt.Sprintf("the %s tier (%v)", b.options.Tier, err))
		b.isolator = isolator
	}
	return b.isolator
}

func (b *box) start(launch port.Launch) port.Process {
	b.Helper()
	launch.View = b.view
	process, err := b.open().Start(b.Context(), launch)
	require.NoError(b, err)
	return process
}

func (b *box) launch(launch port.Launch) (string, port.Exit) {
	b.Helper()
	var output bytes.Buffer
	launch.Stdout, launch.Stderr = &output, &output
	exit := b.start(launch).Wait()
	return output.String(), exit
}

func (b *box) run(script string) (string, port.Exit) {
	b.Helper()
	return b.launch(port.Launch{Script: script})
}

// ok runs a script that must succeed, and returns its output.
func (b *box) ok(script string) string {
	b.Helper()
	output, exit := b.run(script)
	require.Equal(b, port.Exit{}, exit, "%s\n%s", script, output)
	return output
}

// fails runs a script that must fail though its program was found, and never print the canary.
func (b *box) fails(script string) {
	b.Helper()
	output, exit := b.run(script)
	require.NotContains(b, []int{0, 127}, exit.Code, "%s\n%s", script, output)
	require.NotContains(b, output, canary, script)
}

// path takes a relative name to be in the root.
func (b *box) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(b.options.Root, name)
}

func (b *box) write(name, content string) string {
	b.Helper()
	require.NoError(b, os.MkdirAll(filepath.Dir(b.path(name)), 0o755))
	require.NoError(b, os.WriteFile(b.path(name), []byte(content), 0o755))
	return b.path(name)
}

func (b *box) read(name string) string {
	b.Helper()
	content, err := os.ReadFile(b.path(name))
	require.NoError(b, err)
	return string(content)
}

func paths(names ...string) (parsed []domain.RelativePath) {
	for _, name := range names {
		p, err := domain.NewRelativePath(name)
		if err != nil {
			panic(err)
		}
		parsed = append(parsed, p)
	}
	return parsed
}

func (b *box) mask(names ...string) {
	b.view.Masked = append(b.view.Masked, paths(names...)...)
}

// background starts a script and returns once it has printed a line.
func (b *box) background(script string) (port.Process, string) {
	b.Helper()
	reader, writer, err := os.Pipe()
	require.NoError(b, err)
	b.Cleanup(func() { _ = reader.Close() })
	process := b.start(port.Launch{Script: script, Stdout: writer})
	require.NoError(b, writer.Close())
	line, err := bufio.NewReader(reader).ReadString('\n')
	require.NoError(b, err)
	return process, strings.TrimSpace(line)
}

// need requires a program among the system's, which are all that the box has on its PATH.
func (b *box) need(programs ...string) {
	b.Helper()
	for _, program := range programs {
		need.Program(b, program)
	}
}

// python returns the command line that runs code.
func (b *box) python(code string) string {
	b.need("python3")
	return "python3 - <<'END'\n" + code + "\nEND"
}

// listen returns a listener of the host, and a check that nothing has connected to it.
func listen(t *testing.T, network, address string) (net.Listener, func()) {
	listener, err := net.Listen(network, address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener, func() {
		// Connections are accepted in order, so ours is the first only if there was none before.
		ours, err := net.Dial(network, listener.Addr().String())
		require.NoError(t, err)
		_, _ = ours.Write([]byte("ours"))
		_ = ours.Close()
		first, err := listener.Accept()
		require.NoError(t, err)
		defer first.Close()
		greeting, _ := io.ReadAll(first)
		require.Equal(t, "ours", string(greeting))
	}
}
