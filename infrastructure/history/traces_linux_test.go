package history_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/history"
)

func newTraces(t *testing.T, state string) *history.Traces {
	traces := history.NewTraces(state)
	t.Cleanup(func() { assert.NoError(t, traces.Close()) })
	return traces
}

func TestTracesConform(t *testing.T) {
	porttest.TraceStore(t, func(t *testing.T) (port.TraceStore, port.TraceStore) {
		state := t.TempDir()
		return newTraces(t, state), newTraces(t, state)
	})
}

func TestWhoWroteAJobsChangeIsStored(t *testing.T) {
	store := history.New(t.TempDir(), 1<<20)
	defer store.Close()
	for _, unsure := range []bool{false, true} {
		receipt, err := store.Commit(port.Record{Change: domain.Change{Operation: "job", Unsure: unsure, Steps: []domain.Step{{Action: domain.Set}}}})
		require.NoError(t, err)
		change, err := store.Change(receipt.ID)
		require.NoError(t, err)
		assert.Equal(t, "job", change.Operation)
		assert.Equal(t, unsure, change.Unsure)
	}
}

type textFile struct{ *strings.Reader }

func (f textFile) Entry() domain.Entry { return domain.Entry{Kind: domain.File, Size: f.Size()} }
func (textFile) Close() error          { return nil }

func adopt(t *testing.T, state string) port.Orphan {
	orphans, err := newTraces(t, state).Orphans()
	require.NoError(t, err)
	require.Len(t, orphans, 1)
	return orphans[0]
}

func TestTheLastContentKeptForATraceOutlivesItsProcessWhateverItsSize(t *testing.T) {
	state, large := t.TempDir(), strings.Repeat("large", 100_000)
	log, err := newTraces(t, state).Begin(port.TracedRun{})
	require.NoError(t, err)
	require.NoError(t, log.Keep(9, textFile{strings.NewReader("small")}))
	files, _ := os.ReadDir(filepath.Join(state, "traces"))
	assert.Len(t, files, 1, "small content needs no file of its own")

	versions := [][]string{{""}, {"small"}, {large}, {"small", large}, {large, "small"}}
	for id, contents := range versions {
		for _, content := range contents {
			require.NoError(t, log.Keep(int64(id), textFile{strings.NewReader(content)}))
		}
	}
	log.Release()
	orphan := adopt(t, state)
	assert.Empty(t, orphan.Notes)
	for id, contents := range versions {
		kept, size, err := orphan.Log.OpenKept(int64(id))
		require.NoError(t, err)
		text, _ := io.ReadAll(kept)
		assert.NoError(t, kept.Close())
		assert.True(t, contents[len(contents)-1] == string(text), id)
		assert.EqualValues(t, len(text), size)
	}
	require.NoError(t, orphan.Log.Remove())
}

func TestNothingOfARecordThatWasCutShortStaysBehindTheNext(t *testing.T) {
	state := t.TempDir()
	log, err := newTraces(t, state).Begin(port.TracedRun{})
	require.NoError(t, err)
	require.NoError(t, log.Keep(1, textFile{strings.NewReader(strings.Repeat("content", 1000))}))
	log.Release()
	require.NoError(t, os.Truncate(log.Heartbeat(), 5000))

	orphan := adopt(t, state)
	require.NoError(t, orphan.Log.Note(port.Trace{ID: 1}))
	written, err := os.ReadFile(log.Heartbeat())
	require.NoError(t, err)
	assert.NotContains(t, string(written), "content")
	require.NoError(t, orphan.Log.Remove())
}
