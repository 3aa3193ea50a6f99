package test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/history"
	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

// A container that has a single file mounted goes on writing it after it has lost its name, as this descriptor does.
func TestADisplacedFileThatIsWrittenLaterCanStillBeUndone(t *testing.T) {
	old := strings.Repeat("old line\n", 30_000)
	for tool, args := range map[string]harness.Args{
		"write_file":  {"path": "large", "content": "new"},
		"delete_file": {"path": "large"},
		"run_command": {"command": "rm large"},
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			b := harness.New(t).Write("large", old)
			held, err := os.Open(b.Path("large"))
			require.NoError(t, err)
			defer held.Close()
			s := serveBrokered(t, b, "namespaces")
			s.OK(tool, args)
			require.NoError(t, os.WriteFile(fmt.Sprint("/proc/self/fd/", held.Fd()), []byte("late"), 0o600))
			s.OK("undo", nil)
			assert.Equal(t, old, b.Read("large"))
		})
	}
}

func TestWithoutRoomForACopyHistoryTakesAKeptFileUnlessItIsOpenForWriting(t *testing.T) {
	if !historyMayMount(t) {
		return
	}
	old := strings.Repeat("old", 100_000)
	for _, isOpen := range []bool{false, true} {
		b := harness.New(t)
		historySmallDisk(t, b, "state")
		store, traces := history.New(b.State, 1<<30), history.NewTraces(b.State)
		log, err := traces.Begin(port.TracedRun{})
		require.NoError(t, err)
		location, err := log.KeepLocation(1)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(location, []byte(old), 0o644))
		writer, err := os.OpenFile(location, os.O_WRONLY, 0)
		require.NoError(t, err)
		if !isOpen {
			require.NoError(t, writer.Close())
		}

		kept, size, err := log.OpenKept(1)
		require.NoError(t, err)
		digest, err := store.Put(kept, size)
		require.NoError(t, err)
		original, _ := os.Stat(location)
		stored, err := os.Stat(b.State + "/history/content/" + digest.String())
		require.NoError(t, err)
		assert.Equal(t, !isOpen, os.SameFile(original, stored))
		_ = writer.Close()
		require.NoError(t, errors.Join(kept.Close(), log.Remove(), traces.Close(), store.Close()))
	}
}
