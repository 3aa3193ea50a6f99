package test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

const textMemoryLimit = 64 << 20

func TestHugeFilesTakeLittleMemory(t *testing.T) {
	textUseHugeFile(t, textLogLine, 100<<20)
	textUseHugeFile(t, textWord, 100<<20)
}

func BenchmarkGigabyteLog(b *testing.B) {
	b.ReportMetric(float64(textUseHugeFile(b, textLogLine, 1<<30))/(1<<20), "peak-MB")
}

func BenchmarkTwoHundredMegabyteLine(b *testing.B) {
	b.ReportMetric(float64(textUseHugeFile(b, textWord, 200<<20))/(1<<20), "peak-MB")
}

const (
	textLogLine = "2026-01-01T00:00:00Z INFO served /index.html to a client in 3ms\n"
	textWord    = "no line end here"
)

// textUseHugeFile tails, pages and searches a file of one repeated piece, and returns the server's peak memory.
func textUseHugeFile(t testing.TB, piece string, size int) int64 {
	box := harness.New(t)
	file, err := os.Create(box.Path("huge.log"))
	require.NoError(t, err)
	defer os.Remove(file.Name())
	block := strings.Repeat(piece, 1<<20/len(piece))
	for range size >> 20 {
		_, err = file.WriteString(block)
		require.NoError(t, err)
	}
	_, err = file.WriteString("FATAL the end\n")
	require.NoError(t, errors.Join(err, file.Close()))
	lines := 1 + size>>20*strings.Count(block, "\n")

	server := box.Serve("--quota=off", "--timeout=5m")
	defer server.Stop()
	tail := server.OK("read_file", harness.Args{"path": "huge.log", "tail": 3})
	require.True(t, strings.HasSuffix(tail.Text, "FATAL the end"))
	require.Less(t, textProcessFigure(t, server.PID(), "io", "rchar:"), int64(1<<20), "tail read too much")

	page := server.OK("read_file", harness.Args{"path": "huge.log", "offset": lines/2 + 1})
	for range 50 {
		page = server.OK("read_file", page.Next())
		require.Contains(t, page.Text, piece)
	}
	for _, pattern := range []string{"FATAL", `(?i)^.*fatal.*END$`, `[A-Z]{5}\s`} {
		found := server.OK("search_content", harness.Args{"pattern": pattern})
		require.Regexp(t, fmt.Sprintf(`^huge.log:%d:.*FATAL the end$`, lines), found.Text)
	}
	require.NotEmpty(t, server.OK("search_content", harness.Args{"pattern": "e", "context": 2}).Text)
	require.EqualValues(t, lines, server.OK("get_file_info", harness.Args{"path": "huge.log"}).JSON()["lines"])

	peak := textProcessFigure(t, server.PID(), "status", "VmHWM:") << 10
	require.Less(t, peak, int64(textMemoryLimit))
	return peak
}

func textProcessFigure(t testing.TB, pid int, file, label string) (figure int64) {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	need.That(t, err == nil, "/proc/PID/"+file)
	_, rest, _ := strings.Cut(string(content), label)
	_, err = fmt.Sscan(rest, &figure)
	require.NoError(t, err)
	return figure
}
