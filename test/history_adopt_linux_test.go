package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func TestHistoryTakesALargeFileItselfOnlyIfNothingElseCanWriteIt(t *testing.T) {
	old := strings.Repeat("old line\n", 30_000)
	for name, c := range map[string]struct {
		taken bool
		hold  func(t *testing.T, b *harness.Box) (write func())
	}{
		"alone": {true, func(*testing.T, *harness.Box) func() { return func() {} }},
		"open for writing": {false, func(t *testing.T, b *harness.Box) func() {
			file, err := os.OpenFile(b.Path("large"), os.O_WRONLY, 0)
			require.NoError(t, err)
			return func() { _, _ = file.WriteString("late"); _ = file.Close() }
		}},
		"with another name": {false, func(t *testing.T, b *harness.Box) func() {
			require.NoError(t, os.Link(b.Path("large"), b.Dir+"/other"))
			return func() { b.Write("../other", "late") }
		}},
		"beside a job with no broker": {false, func(t *testing.T, b *harness.Box) func() {
			s := serveConfined(t, b, "namespaces", "--write-tracking", "compare")
			job := s.startJob("exec 3< large; echo opened; read; echo late > /proc/self/fd/3; echo done")
			s.awaitOutput(job, "", "opened")
			return func() { s.awaitOutput(job, "\n", "done") }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := harness.New(t).Write("large", old)
			before, err := os.Stat(b.Path("large"))
			require.NoError(t, err)
			write := c.hold(t, b)
			s := b.Serve("--profile", "project")
			change := s.OK("write_file", harness.Args{"path": "large", "content": "new"}).Int("change_id")
			write()

			kept, _ := filepath.Glob(b.State + "/*/history/content/*")
			require.Len(t, kept, 1)
			now, err := os.Stat(kept[0])
			require.NoError(t, err)
			assert.Equal(t, c.taken, os.SameFile(before, now))
			s.OK("undo", harness.Args{"id": change})
			assert.Equal(t, old, b.Read("large"))
		})
	}
}
