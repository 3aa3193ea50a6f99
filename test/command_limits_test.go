//go:build linux

package test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func TestUndoRestoresWhatRmRemoved(t *testing.T) {
	inAllTiers(t, func(t *testing.T, tier string) {
		b := harness.New(t).Write(".gitignore", "data/\n").Write("src/a.txt", "tracked").Write("data/big.csv", "ignored")
		b.Symlink("src/a.txt", "link")
		needSystemPrograms(t, b, "git")
		require.Zero(t, b.Finish(b.Program("sh", "-c", "git init -q && git add -A && mkdir empty && chmod 750 src/a.txt")).Code)
		before := b.Snapshot(".")
		s := serveConfined(t, b, tier)

		s.succeeds("rm -rf * .gitignore")
		require.False(t, b.Exists("data"))
		s.OK("undo", harness.Args{})
		assert.Equal(t, before, b.Snapshot("."))
	})
}

// Every hog is bounded, and would end by itself if its limit failed to stop it.
func TestHogsAreStoppedAndTheServerGoesOn(t *testing.T) {
	inAllTiers(t, func(t *testing.T, tier string) {
		b := harness.New(t).Write("a.txt", "kept")
		s := serveConfined(t, b, tier, "--quota", "2MB", "--memory-limit", "48MB", "--process-limit", "16", "--scratch-limit", "4MB")
		for setting, hog := range map[string]string{
			"MCP_SANDBOX_QUOTA":         "for i in $(seq 600); do head -c 100K /dev/zero >> big; sleep 0.01; done; sleep 60",
			"MCP_SANDBOX_MEMORY_LIMIT":  "{ head -c 96M /dev/zero; sleep 60; } | tail",
			"MCP_SANDBOX_PROCESS_LIMIT": "for i in $(seq 24); do sleep 60 & done; wait",
			"MCP_SANDBOX_SCRATCH_LIMIT": "head -c 6M /dev/zero > $TMPDIR/big; sleep 60",
		} {
			result := s.Call("run_command", harness.Args{"command": hog})
			assert.NotEmpty(t, result.Code, hog)
			assert.Regexp(t, "stopped.*"+setting, result.Text)
			assert.Equal(t, "kept", s.succeeds("cat a.txt"))
		}
		assert.False(t, b.Exists("big"))

		result := s.Fails("unavailable", "run_command", harness.Args{"command": "yes | head -c 1G; sleep 60"})
		assert.Regexp(t, "^unavailable: .*stopped.*256 MB", result.Text)
		assert.LessOrEqual(t, len(result.Text), 48<<10)
		assert.Equal(t, "kept", s.succeeds("cat a.txt"))
	})
}
