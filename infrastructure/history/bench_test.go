package history

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// overwriter returns what history does for each overwrite of a file: it puts the old and the new content.
func overwriter(b *testing.B, s *Store) func(size int) {
	old, next, n := noise(1, 4096), noise(2, 4096), uint64(0)
	return func(size int) {
		n++
		next = binary.LittleEndian.AppendUint64(next[:0], n)[:size]
		record := creation(put(b, s, next))
		record.Change.Steps[0].Before = put(b, s, old)
		_, err := s.Commit(record)
		require.NoError(b, err)
		old, next = next, old
	}
}

func BenchmarkOverwrite4KB(b *testing.B) {
	for _, bench := range []struct {
		name     string
		capacity int64
		earlier  int
	}{{"new", roomy, 1}, {"after 100,000 changes", roomy, 100_000}, {"pruning", 20 << 20, 100_000}} {
		b.Run(bench.name, func(b *testing.B) {
			overwrite := overwriter(b, open(b, newDir(b), bench.capacity))
			for range bench.earlier {
				overwrite(64)
			}
			for b.Loop() {
				overwrite(4096)
			}
		})
	}
}

func BenchmarkFirstCheckpointOf20000Files(b *testing.B) {
	for b.Loop() {
		s := open(b, newDir(b), roomy)
		snapshots := make([]port.Snapshot, 20_000)
		var group errgroup.Group
		group.SetLimit(4)
		for i := range snapshots {
			group.Go(func() error {
				digest, err := s.Put(bytes.NewReader(noise(i, 100+i%10_000)), int64(100+i%10_000))
				snapshots[i] = port.Snapshot{Path: named(fmt.Sprint(i)), State: domain.State{Kind: domain.File, Digest: digest}}
				return err
			})
		}
		require.NoError(b, group.Wait())
		_, err := s.Commit(port.Record{Snapshots: snapshots})
		require.NoError(b, err)
	}
}

func BenchmarkFirstUse(b *testing.B) {
	for b.Loop() {
		commit(b, open(b, newDir(b), roomy), nil)
	}
}
