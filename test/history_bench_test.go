package test

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/sandbox"
)

// historyBench is a sandbox of the library, where no transport dilutes what history costs.
type historyBench struct {
	*sandbox.Sandbox
	b      *testing.B
	state  string
	writes uint64
}

func newHistoryBench(b *testing.B, keepHistory bool) *historyBench {
	settings := sandbox.DefaultConfig()
	settings.Root, settings.StateDir, settings.Quota, settings.MaxFileSize = b.TempDir(), b.TempDir(), 1<<30, 1<<30
	if !keepHistory {
		settings.HistorySize = 0
	}
	box, err := sandbox.Open(b.Context(), settings)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, box.Close()) })
	h := &historyBench{Sandbox: box, b: b, state: settings.StateDir}
	h.write(1)
	return h
}

// write overwrites a file with content that history has not seen.
func (h *historyBench) write(size int) time.Duration {
	h.writes++
	content := append(binary.LittleEndian.AppendUint64(nil, h.writes), make([]byte, size)...)[:size]
	start := time.Now()
	_, err := h.Write(h.b.Context(), "file.bin", content)
	require.NoError(h.b, err)
	return time.Since(start)
}

func (h *historyBench) stored() (bytes float64) {
	require.NoError(h.b, filepath.Walk(h.state, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			bytes += float64(info.Size())
		}
		return err
	}))
	return bytes
}

// compareWrites takes turns, so that both sides meet the same moods of the machine.
func (h *historyBench) compareWrites(base *historyBench) {
	const turn = 50
	var ours, theirs time.Duration
	for h.b.Loop() {
		for range turn {
			ours += h.write(4096)
		}
		for range turn {
			theirs += base.write(4096)
		}
	}
	h.b.ReportMetric(float64(ours)/float64(turn*h.b.N), "ns/op")
	h.b.ReportMetric(float64(theirs)/float64(turn*h.b.N), "base-ns/op")
	h.b.ReportMetric(float64(ours)/float64(theirs), "ratio")
}

func BenchmarkHistoryWrite4KBAgainstHistoryOff(b *testing.B) {
	newHistoryBench(b, true).compareWrites(newHistoryBench(b, false))
}

func BenchmarkHistoryWrite4KBAfter100000ChangesAgainstNew(b *testing.B) {
	old := newHistoryBench(b, true)
	for range 100_000 {
		old.write(64)
	}
	old.compareWrites(newHistoryBench(b, true))
}

func BenchmarkHistoryOf100MB(b *testing.B) {
	for name, change := range map[string]func(h *historyBench, i int) (sandbox.Change, error){
		"append": func(h *historyBench, i int) (sandbox.Change, error) {
			return h.Append(h.b.Context(), "dir0/large.bin", fmt.Appendln(nil, "line", i))
		},
		"move its directory": func(h *historyBench, i int) (sandbox.Change, error) {
			return h.Move(h.b.Context(), fmt.Sprint("dir", i), fmt.Sprint("dir", i+1), false)
		},
	} {
		b.Run(name, func(b *testing.B) {
			h := newHistoryBench(b, true)
			require.NoError(b, os.Mkdir(filepath.Join(h.Root(), "dir0"), 0o755))
			large, err := os.Create(filepath.Join(h.Root(), "dir0", "large.bin"))
			require.NoError(b, err)
			require.NoError(b, large.Truncate(100<<20))
			require.NoError(b, large.Close())
			for i := 0; b.Loop(); i++ {
				_, err := change(h, i)
				require.NoError(b, err)
			}
			require.NoError(b, h.Close())
			b.ReportMetric(h.stored()/float64(b.N), "state-bytes/op")
		})
	}
}
