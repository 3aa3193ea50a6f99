//go:build linux

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

const confinedCanary = "canary-91c4"

// confined is a server whose commands run in one tier, in the project profile.
type confined struct {
	*harness.Server
	t *testing.T
}

const runtimeTier = "sandbox-runtime"

// tierFlags names sandbox-runtime's program too, since a box may have a PATH of its own.
func tierFlags(t *testing.T, tier string) []string {
	if tier == runtimeTier {
		return []string{"--isolation", tier, "--sandbox-runtime", need.Program(t, "srt")}
	}
	return []string{"--isolation", tier}
}

func serveConfined(t *testing.T, b *harness.Box, tier string, flags ...string) confined {
	t.Helper()
	s := b.Serve(slices.Concat(tierFlags(t, tier), []string{"--profile", "project", "--timeout", "10m"}, flags)...)
	needWorkingCommands(t, s)
	return confined{s, t}
}

// inEachTier runs a test in the tiers that have the write broker.
func inEachTier(t *testing.T, test func(t *testing.T, tier string)) {
	inTiers(t, test, "namespaces", "landlock")
}

func inAllTiers(t *testing.T, test func(t *testing.T, tier string)) {
	inTiers(t, test, "namespaces", "landlock", runtimeTier)
}

func inTiers(t *testing.T, test func(t *testing.T, tier string), tiers ...string) {
	for _, tier := range tiers {
		t.Run(tier, func(t *testing.T) {
			t.Parallel()
			test(t, tier)
		})
	}
}

// needSystemPrograms keeps a box to the system's programs, which are quick to start, and requires these.
func needSystemPrograms(t *testing.T, b *harness.Box, programs ...string) {
	t.Helper()
	b.Setenv("PATH=/usr/bin:/bin")
	for _, program := range programs {
		need.Program(t, "/usr/bin/"+program)
	}
}

func (c confined) run(command string) harness.Result {
	c.t.Helper()
	return c.OK("run_command", harness.Args{"command": command})
}

// succeeds runs a command that must exit with 0, and returns its output.
func (c confined) succeeds(command string) string {
	c.t.Helper()
	result := c.run(command)
	require.Zero(c.t, result.Int("exit_code"), "%s\n%s\n%s", command, result.Text, result.Notice)
	return result.Text
}

// scatteringScript starts three sleepers, one of them in a session of its own. alive counts them on the host.
func scatteringScript(t *testing.T) (script string, alive func() int) {
	need.Program(t, "setsid")
	mark := fmt.Sprintf("600.%d%d", os.Getpid(), time.Now().UnixNano())
	return fmt.Sprintf("(sleep %[1]s &); (setsid sleep %[1]s &); sleep %[1]s", mark), func() (count int) {
		commandLines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, name := range commandLines {
			if line, _ := os.ReadFile(name); string(line) == "sleep\x00"+mark+"\x00" {
				count++
			}
		}
		return count
	}
}

func awaitCount(t *testing.T, count func() int, want int) {
	t.Helper()
	require.Eventually(t, func() bool { return count() == want }, harness.Patience, 10*time.Millisecond)
}
