//go:build unix

package test

import (
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func TestOverwritingAScriptKeepsItsMode(t *testing.T) {
	b := harness.New(t).Write("run.sh", "old")
	require.NoError(t, os.Chmod(b.Path("run.sh"), 0o755))
	b.Serve().OK("write_file", harness.Args{"path": "run.sh", "content": "new"})
	assert.Equal(t, "-rwxr-xr-x new", b.Snapshot(".")["run.sh"])
}

func TestAFIFOAndADanglingLinkBlockNothing(t *testing.T) {
	b := harness.New(t).Write("a.txt", "needle").Symlink("nowhere", "dangling")
	require.NoError(t, syscall.Mkfifo(b.Path("pipe"), 0o644))
	s := b.Serve()
	assert.Contains(t, s.OK("list_directory", nil).Text, "[LINK] dangling")
	assert.Equal(t, []string{"a.txt:1:needle"}, s.OK("search_content", harness.Args{"pattern": "needle"}).Lines())
	s.Fails("forbidden", "read_file", harness.Args{"path": "pipe"})
	s.Fails("forbidden", "write_file", harness.Args{"path": "pipe", "content": "x"})
	s.Fails("forbidden", "append_file", harness.Args{"path": "pipe", "content": "x"})
	s.Fails("forbidden", "edit_file", replacing("pipe", "a", "b"))
	s.Fails("forbidden", "copy_file", harness.Args{"source": "pipe", "destination": "copy"})
}

func TestANameCannotForgeLines(t *testing.T) {
	for _, lineBreak := range []string{"\n", "\r", "\u0085", "\u2028"} {
		name := "a" + lineBreak + "[FILE] forged.txt"
		s := harness.New(t).Write(name, "needle").Serve()
		for _, c := range []struct {
			tool string
			args harness.Args
		}{
			{"list_directory", nil}, {"directory_tree", nil}, {"search_files", harness.Args{"pattern": "*"}},
			{"search_content", harness.Args{"pattern": "needle"}}, {"read_multiple_files", harness.Args{"paths": []string{name}}},
			{"read_file", harness.Args{"path": strings.TrimSuffix(name, "t")}}, {"edit_file", replacing(name, "needle", "pin")},
			{"delete_file", harness.Args{"path": name}}, {"history", nil}, {"history", harness.Args{"id": 2}}, {"undo", nil},
		} {
			result := s.Call(c.tool, c.args)
			assert.Contains(t, result.Text, "forged", c.tool)
			assert.NotContains(t, result.Text+result.Notice, lineBreak+"[FILE] forged", c.tool)
		}
	}
}

func TestASignalEndsTheServerCleanly(t *testing.T) {
	raw := harness.New(t).Raw().Initialize()
	raw.Post(1, "write_file", harness.Args{"path": "a.txt", "content": "A"})
	require.Empty(t, raw.Results(1)[1].Code)
	assert.Zero(t, raw.Signal(syscall.SIGTERM))
}

// Claude Code ends a server in this way.
func TestSignalsInQuickSuccessionEndTheServerCleanly(t *testing.T) {
	b := harness.New(t)
	s := b.Serve()
	s.OK("write_file", harness.Args{"path": "a.txt", "content": "A"})
	process, err := os.FindProcess(s.PID())
	require.NoError(t, err)
	require.NoError(t, process.Signal(syscall.SIGINT))
	ended := make(chan struct{})
	go func() { // one of them comes while it cleans up, however briefly it does
		defer close(ended)
		for process.Signal(syscall.SIGTERM) == nil {
			runtime.Gosched()
		}
	}()
	assert.Zero(t, s.Signal(syscall.SIGTERM))
	<-ended
	assert.Contains(t, b.Read(".mcp-quota.json"), "a.txt")
}
