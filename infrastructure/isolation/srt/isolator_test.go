//go:build unix

package srt

import (
	"bufio"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

func TestTheIsolatorSuite(t *testing.T) {
	for name, root := range map[string]string{"plain": "root", "odd": oddName} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			porttest.Isolator(t, newFixture(t, root))
		})
	}
}

func TestAViewHoldsWhateverItsPathsAreCalled(t *testing.T) {
	for name, root := range map[string]string{"plain": "root", "odd": oddName} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, root)
			masked, frozen := []string{"out/[id]/.env", "out/k*y?", "out/new\nline", "out/deep/dir/key"}, []string{"out/[id]/task", "out/task"}
			for _, name := range masked {
				write(t, filepath.Join(f.root, name), "SECRET", 0o644)
			}
			for _, name := range append(frozen, "top", ".claude/debug/log") {
				write(t, filepath.Join(f.root, name), "kept", 0o644)
			}
			write(t, filepath.Join(f.root, "out/empty"), "", 0o444)
			write(t, strings.ReplaceAll(f.root, "*?", "xy")+"-beside/file", "SECRET", 0o644)
			view := port.View{Writable: paths("out"), Masked: paths(masked...), Frozen: paths(append(frozen, "out/empty", "out/gone")...)}

			output, _ := f.run(port.Launch{View: view, Script: `
				for name in top .claude/debug/log out/task 'out/[id]/task' out/new; do echo changed >"$name"; done
				mv out/deep out/moved; mv 'out/[id]' out/moved
				find . ../*-beside -type f -exec cat {} +; ls out`})
			assert.NotContains(t, output, "SECRET")
			assert.NotContains(t, output, "gone", "a placeholder appeared")
			assert.Equal(t, "changed\n", f.read("out/new"))
			f.run(port.Launch{Script: "true"}) // at which sandbox-runtime tidies up
			for _, name := range append(frozen, "top", ".claude/debug/log") {
				assert.Equal(t, "kept", f.read(name), name)
			}
			assert.FileExists(t, filepath.Join(f.root, "out/empty"))
			assert.NoDirExists(t, filepath.Join(f.root, "out/moved"))
		})
	}
}

func TestWhatACommandGets(t *testing.T) {
	t.Setenv("SRT_TEST_KEPT", "it's $(kept)\n")
	t.Setenv("SRT_TEST_TOKEN", "SECRET")
	inherited, err := syscall.Open(os.Args[0], syscall.O_RDONLY, 0) // as a careless parent leaves one
	require.NoError(t, err)
	defer syscall.Close(inherited)
	shared := filepath.Join(t.TempDir(), "shared")
	write(t, shared, "shown", 0o644)
	f := newFixture(t, "root", func(o *Options) { o.PassEnv, o.ReadPaths = []string{"SRT_TEST_K*"}, []string{shared} })
	write(t, filepath.Join(f.root, "sub/file"), "SECRET", 0o644)
	says := func(script string) string {
		output, _ := f.run(port.Launch{Script: script})
		return output
	}

	assert.Equal(t, "it's $(kept)\n", says(`printf %s "$SRT_TEST_KEPT$SRT_TEST_TOKEN$HTTP_PROXY$SANDBOX_RUNTIME"`))
	assert.Equal(t, "shown", says("cat "+shared))
	assert.Empty(t, says(`for fd in {3..99}; do { : <&$fd; } 2>/dev/null && [ $fd != 10 ] && echo $fd; done`))
	says(`echo home >~/note; echo tmp >"$TMPDIR/note"`)
	assert.Equal(t, "home\ntmp\n", says(`cat ~/note "$TMPDIR/note" 2>/dev/null`))

	words := []string{"", "a b", "$(id)", "'\"\\", "\xff\n", strings.Repeat("'", 100_000)}
	output, _ := f.run(port.Launch{Argv: append([]string{"printf", "%s|"}, words...)})
	assert.True(t, output == strings.Join(words, "|")+"|", "the arguments changed")

	output, _ = f.run(port.Launch{Script: "pwd", Dir: paths("sub")[0]})
	assert.Equal(t, f.root+"/sub\n", output)
	_, err = f.Start(t.Context(), port.Launch{Script: "true", Dir: paths("missing")[0]})
	assert.ErrorIs(t, err, domain.FileNotFound)

	output, _ = f.run(port.Launch{Script: "echo $GIVEN $SRT_TEST_KEPT; cat ~/note " + shared + " " + f.root + "/sub/file 2>/dev/null", Sealed: &port.Sealed{Env: []string{"GIVEN=yes"}}})
	assert.Equal(t, "yes\n", output, "a sealed process")
}

func TestTheHostsCachesAreReadOnlyAndWithoutTheirTokens(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, variable := range []string{"GOMODCACHE", "GOPATH", "GOENV", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, "")
	}
	t.Setenv("HOME", home)
	write(t, home+"/go/pkg/mod/module", "module\n", 0o644)
	write(t, home+"/go/pkg/mod/cache/vcs/x/config", "SECRET", 0o644)
	write(t, home+"/.netrc", "SECRET", 0o644)
	f := newFixture(t, "root", func(o *Options) { o.Caches = []string{"go"} })
	output, _ := f.run(port.Launch{Script: `{ echo changed >"$GOMODCACHE/module"; cat "$GOMODCACHE"/{module,cache/vcs/x/config} ` + home + `/.netrc; } 2>/dev/null`})
	assert.Equal(t, "module\n", output)
}

func TestACommandCanHandleASignal(t *testing.T) {
	t.Parallel()
	reader, writer := io.Pipe()
	process, err := newFixture(t, "root").Start(t.Context(), port.Launch{Script: "trap 'exit 7' INT; echo ready; while :; do sleep 0.05; done", Stdout: writer})
	require.NoError(t, err)
	_, err = bufio.NewReader(reader).ReadString('\n')
	require.NoError(t, err)
	process.Signal(syscall.SIGINT)
	assert.Equal(t, port.Exit{Code: 7}, process.Wait())
}

func TestLimitsStopACommand(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "root", func(o *Options) { o.MemoryLimit, o.MaxProcesses, o.ScratchLimit = 32<<20, 30, 1<<20 })
	for setting, script := range map[string]string{
		"MEMORY_LIMIT":  "{ head -c 100000000 /dev/zero; sleep 600; } | tail -n 1",
		"PROCESS_LIMIT": "for _ in {1..40}; do sleep 600 & done; wait",
		"SCRATCH_LIMIT": "head -c 4000000 /dev/urandom >~/big; sleep 600",
	} {
		_, exit := f.run(port.Launch{Script: script})
		assert.Contains(t, exit.Limit, "MCP_SANDBOX_"+setting)
	}
}

// lineProxy refuses each line that it is sent as a host.
type lineProxy struct{}

func (lineProxy) Bypass() string { return "localhost" }

func (lineProxy) Serve(l net.Listener, refused func(string)) {
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			if line, err := bufio.NewReader(conn).ReadString('\n'); err == nil {
				refused(strings.TrimSpace(line))
				_, _ = io.WriteString(conn, "answered\n")
			}
		}()
	}
}

func TestEachCommandLearnsOnlyOfItsOwnRefusals(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "root", func(o *Options) { o.Proxy = lineProxy{} })
	const ask = `read -r host; exec 3<>/dev/tcp/127.0.0.1/${HTTPS_PROXY##*:}; echo $host >&3; read -r answer <&3; [ $answer = answered ]`
	input, typing := io.Pipe()
	job, err := f.Start(t.Context(), port.Launch{Script: ask, Stdin: input})
	require.NoError(t, err)
	for _, host := range []string{"first", "second"} {
		process, err := f.Start(t.Context(), port.Launch{Script: ask, Stdin: strings.NewReader(host + "\n")})
		require.NoError(t, err)
		assert.Zero(t, process.Wait())
		assert.Equal(t, []string{host}, process.RefusedHosts())
	}
	_, _ = io.WriteString(typing, "job\n")
	assert.Zero(t, job.Wait())
	assert.Equal(t, []string{"job"}, job.RefusedHosts())

	output, _ := f.run(port.Launch{Script: `echo "[$HTTPS_PROXY]"`, Sealed: &port.Sealed{}})
	assert.Equal(t, "[]\n", output)
}

func TestALibraryThatHasDiedIsReplacedAndCloseEndsEverything(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "root")
	job, err := f.Start(t.Context(), port.Launch{Script: "sleep 600"})
	require.NoError(t, err)
	first := f.libraries.offline
	first.kill()
	<-first.ended
	output, _ := f.run(port.Launch{Script: "echo again"})
	assert.Equal(t, "again\n", output)

	require.NoError(t, f.Close())
	assert.Equal(t, 137, job.Wait().Code)
	assert.NoDirExists(t, first.dir)
	_, err = f.Start(t.Context(), port.Launch{Script: "true"})
	assert.ErrorIs(t, err, domain.Unavailable)
}

func TestAProcessThatLeftTheGroupStaysInTheFamily(t *testing.T) {
	f := family{group: 10}
	stranger := entry{pid: 5, parent: 1, group: 5}
	assert.Equal(t, []int{10, 11, 12}, f.update([]entry{stranger, {12, 11, 12, 3}, {11, 10, 11, 2}, {10, 1, 10, 1}}))
	// 12 is an orphan now, and another process has the number 11.
	assert.Equal(t, []int{12, 13, 14}, f.update([]entry{stranger, {11, 5, 5, 9}, {12, 1, 12, 3}, {13, 12, 12, 4}, {14, 1, 10, 5}}))
}

func TestWhatIsMendedNeedsNoRestart(t *testing.T) {
	program := filepath.Join(t.TempDir(), "srt")
	f := newFixture(t, "root", func(o *Options) { o.Program = program })
	write(t, f.options.StateDir+"/scratch", "", 0o600)
	_, err := f.Tier(t.Context())
	require.ErrorContains(t, err, "Install it")

	require.NoError(t, os.Symlink(need.Program(t, "srt"), program))
	_, err = f.Tier(t.Context())
	require.ErrorContains(t, err, "home cannot be made")

	require.NoError(t, os.Remove(f.options.StateDir+"/scratch"))
	_, err = f.Tier(t.Context())
	require.NoError(t, err)
}
