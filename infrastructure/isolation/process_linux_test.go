//go:build amd64 || arm64

package isolation_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/usage"
)

const patience = time.Minute

func TestContract(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) { porttest.Isolator(t, b.open()) })
}

func TestCommandsBehaveAsInAShell(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		b.write("no-shebang", "echo ran $1")
		require.NoError(t, os.WriteFile(b.path("plain"), nil, 0o644))
		for _, c := range []struct {
			launch port.Launch
			code   int
			output string
		}{
			{port.Launch{Script: "no-such-program x"}, 127, "no-such-program: .*not found"},
			{port.Launch{Argv: []string{"no-such-program"}}, 127, "no-such-program: .*not found"},
			{port.Launch{Argv: []string{"./plain"}}, 126, "Permission denied"},
			{port.Launch{Script: "./no-shebang x"}, 0, "^ran x\n$"},
			{port.Launch{Argv: []string{"./no-shebang", "$HOME;"}}, 0, `^ran \$HOME;\n$`},
			{port.Launch{Script: "A=1 printenv A"}, 0, "^1\n$"},
			{port.Launch{Script: "type cd"}, 0, "builtin"},
			{port.Launch{Script: "-x"}, 127, "not found"},
			{port.Launch{Script: "if then"}, 2, "(?i)syntax error"},
			{port.Launch{Script: ""}, 0, "^$"},
			{port.Launch{Script: "kill $$; echo survived"}, 143, "^$"},
			{port.Launch{Script: "yes | head -1"}, 0, "^y\n$"},
		} {
			output, exit := b.launch(c.launch)
			assert.Equal(t, c.code, exit.Code, output)
			assert.Regexp(t, c.output, output)
		}
	})
}

func TestSkippingTheShellChangesNothing(t *testing.T) {
	b := newBox(t, namespaces)
	b.need("bash")
	assert.ElementsMatch(t, strings.Split(b.ok("'env'"), "\n"), strings.Split(b.ok("env"), "\n"))
}

func TestCommandsThatCannotBePassedAreRefused(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		for _, launch := range []port.Launch{{Script: "echo \x00"}, {Argv: []string{"echo", strings.Repeat("x", 1<<20)}}} {
			_, err := b.open().Start(t.Context(), launch)
			assert.ErrorIs(t, err, domain.InvalidArgument)
		}
		b.ok("true")
	})
}

func TestFilesAreHandedOver(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		input, err := os.Open(b.write(b.outside+"/in", "given "))
		require.NoError(t, err)
		defer input.Close()
		output, err := os.Create(b.outside + "/out")
		require.NoError(t, err)
		defer output.Close()

		b.start(port.Launch{Script: "cat /dev/stdin; echo reopened >> /dev/stdout; echo x > /dev/stdin", Stdin: input, Stdout: output}).Wait()
		assert.Equal(t, "given reopened\n", b.read(output.Name()))
		assert.Equal(t, "given ", b.read(input.Name()))
	})
}

// marker returns an argument for sleep by which a test finds its processes on the host.
func marker() string { return fmt.Sprintf("600.%d%d", os.Getpid(), time.Now().UnixNano()) }

func countMarked(marker string) (count int) {
	for _, pid := range usage.Visible() {
		if commandLine, _ := os.ReadFile("/proc/" + pid + "/cmdline"); string(commandLine) == "sleep\x00"+marker+"\x00" {
			count++
		}
	}
	return count
}

// scatter starts a child, an orphan, and an orphan in a session of its own, and waits for them.
func scatter(b *box, mark string) port.Process {
	b.need("setsid")
	process, _ := b.background(fmt.Sprintf("sleep %[1]s & (sleep %[1]s &); (setsid sleep %[1]s &); echo; until test -e done; do sleep 0.01; done", mark))
	require.Eventually(b, func() bool { return countMarked(mark) == 3 }, patience, 5*time.Millisecond)
	return process
}

func TestNoDescendantOutlivesWait(t *testing.T) {
	for name, end := range map[string]func(*box, port.Process){
		"exit":  func(b *box, _ port.Process) { b.write("done", "") },
		"kill":  func(_ *box, p port.Process) { p.Kill() },
		"close": func(b *box, _ port.Process) { require.NoError(b, b.isolator.Close()) },
	} {
		t.Run(name, func(t *testing.T) {
			inBothTiers(t, func(t *testing.T, b *box) {
				mark := marker()
				process := scatter(b, mark)
				end(b, process)
				process.Wait()
				assert.Zero(t, countMarked(mark))
			})
		})
	}
}

func TestACommandThatAsksToBeTracedCanBeKilled(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		process, _ := b.background("exec " + b.python("import ctypes, os, signal\nctypes.CDLL(None).ptrace(0, 0, 0, 0)\nprint(flush=True)\nos.kill(os.getpid(), signal.SIGSTOP)"))
		process.Kill()
		assert.Equal(t, 137, process.Wait().Code)
	})
}

func helpers() (pids []int) {
	for _, child := range usage.Children("self") {
		if commandLine, _ := os.ReadFile("/proc/" + child + "/cmdline"); string(commandLine) == message.HelperName+"\x00" {
			var pid int
			_, _ = fmt.Sscan(child, &pid)
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestAHelperThatDiesIsReplaced(t *testing.T) {
	b := newBox(t, namespaces)
	require.Eventually(t, func() bool { return len(helpers()) == 0 }, patience, 5*time.Millisecond)
	mark := marker()
	process := scatter(b, mark)
	require.NoError(t, syscall.Kill(helpers()[0], syscall.SIGKILL))

	assert.Equal(t, 137, process.Wait().Code)
	assert.Zero(t, countMarked(mark))
	b.ok("true")
}

func TestManyLaunchesAtOnceLeaveNothingOpen(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		descriptors := func() (count int) {
			for _, pid := range append(helpers(), os.Getpid()) {
				open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
				count += len(open)
			}
			return count
		}
		b.ok("true")
		before := descriptors()
		var launches sync.WaitGroup
		for i := range 40 {
			launches.Go(func() {
				var output strings.Builder
				process, err := b.isolator.Start(t.Context(), port.Launch{Script: fmt.Sprint("echo ", i), Stdout: &output})
				if assert.NoError(t, err) {
					process.Wait()
					assert.Equal(t, fmt.Sprintln(i), output.String())
				}
			})
		}
		launches.Wait()
		assert.Eventually(t, func() bool { return descriptors() < before+20 }, patience, 5*time.Millisecond)
	})
}

func TestAClosedIsolatorRefuses(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		require.NoError(t, b.open().Close())
		_, err := b.isolator.Start(t.Context(), port.Launch{Script: "true"})
		assert.ErrorIs(t, err, domain.Unavailable)
		assert.Eventually(t, func() bool { return len(helpers()) == 0 }, patience, 5*time.Millisecond)
	})
}
