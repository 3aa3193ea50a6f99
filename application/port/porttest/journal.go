package porttest

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
)

// JournalProcess starts one more process on a root. end ends it without tidying up.
type JournalProcess func() (journal port.Journal, end func())

// Journal checks a port.Journal. newRoot makes a root that no process has used.
func Journal(t *testing.T, newRoot func(t *testing.T) JournalProcess) {
	for name, test := range map[string]func(*testing.T, JournalProcess){
		"one holder at a time":          journalExcludes,
		"a wait can be cancelled":       journalCancels,
		"notes outlive their process":   journalKeepsNotes,
		"old notes never come back":     journalForgets,
		"runs know their owner's fate":  journalTracksRuns,
		"runs and notes are kept apart": journalSeparates,
	} {
		t.Run(name, func(t *testing.T) { test(t, newRoot(t)) })
	}
}

func whileLocked(t *testing.T, journal port.Journal, do func()) {
	t.Helper()
	unlock, err := journal.Lock(t.Context())
	require.NoError(t, err)
	defer unlock()
	do()
}

func pendingOf(t *testing.T, journal port.Journal) port.Pending {
	t.Helper()
	pending, err := journal.Pending()
	require.NoError(t, err)
	return pending
}

func runsOf(t *testing.T, journal port.Journal) []port.Run {
	t.Helper()
	runs, err := journal.Runs()
	require.NoError(t, err)
	return runs
}

func journalExcludes(t *testing.T, start JournalProcess) {
	var inside atomic.Int32
	var group sync.WaitGroup
	for range 3 {
		journal, _ := start()
		for range 2 {
			group.Go(func() {
				for range 30 {
					unlock, err := journal.Lock(t.Context())
					if !assert.NoError(t, err) {
						return
					}
					assert.EqualValues(t, 1, inside.Add(1))
					runtime.Gosched()
					inside.Add(-1)
					unlock()
				}
			})
		}
	}
	group.Wait()
}

func journalCancels(t *testing.T, start JournalProcess) {
	holder, _ := start()
	other, _ := start()
	unlock, err := holder.TryLock()
	require.NoError(t, err)
	require.NotNil(t, unlock)
	for _, journal := range []port.Journal{holder, other, other} {
		second, err := journal.TryLock()
		require.NoError(t, err)
		require.Nil(t, second)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		_, err = journal.Lock(ctx)
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}
	unlock()
	for _, journal := range []port.Journal{holder, other, holder} {
		whileLocked(t, journal, func() {}) // an abandoned wait keeps nothing
	}
}

func oddIntents() []port.Intent {
	intents := []port.Intent{{Draft: topLevel("\xfe").Child(".draft")}}
	for _, step := range oddSteps() {
		intents = append(intents, port.Intent{Step: step, Stash: topLevel(".stash")})
	}
	return intents
}

func journalKeepsNotes(t *testing.T, start JournalProcess) {
	first, end := start()
	assert.False(t, first.Unfinished())
	want := port.Pending{Token: "token", Intents: oddIntents()}
	whileLocked(t, first, func() {
		assert.Empty(t, pendingOf(t, first).Intents)
		for _, intent := range want.Intents[:3] {
			require.NoError(t, first.Note(want.Token, intent))
		}
	})
	end()

	second, _ := start()
	assert.True(t, second.Unfinished())
	whileLocked(t, second, func() {
		for _, intent := range want.Intents[3:] {
			require.NoError(t, second.Note(want.Token, intent))
		}
		require.NoError(t, second.Sync())
		assert.Equal(t, want, pendingOf(t, second))
		require.NoError(t, second.MarkCommitted())
	})

	third, _ := start()
	whileLocked(t, third, func() {
		want.Committed = true
		assert.Equal(t, want, pendingOf(t, third))
		require.NoError(t, third.Clear())
	})
	assert.False(t, second.Unfinished())
	whileLocked(t, second, func() { assert.Empty(t, pendingOf(t, second).Intents) })
}

func journalForgets(t *testing.T, start JournalProcess) {
	journal, _ := start()
	intents := oddIntents()
	whileLocked(t, journal, func() {
		for _, intent := range intents {
			require.NoError(t, journal.Note("same", intent))
		}
		require.NoError(t, journal.MarkCommitted())
		require.NoError(t, journal.Clear())
		require.NoError(t, journal.MarkCommitted())
		assert.Equal(t, port.Pending{}, pendingOf(t, journal))
		for _, token := range []string{"same", "next"} {
			require.NoError(t, journal.Note(token, intents[0]))
			assert.Equal(t, port.Pending{Token: token, Intents: intents[:1]}, pendingOf(t, journal))
		}
	})
}

func addRun(t *testing.T, journal port.Journal, run port.Run) port.Run {
	t.Helper()
	whileLocked(t, journal, func() {
		var err error
		run.ID, err = journal.AddRun(run)
		require.NoError(t, err)
	})
	return run
}

func journalTracksRuns(t *testing.T, start JournalProcess) {
	mine, _ := start()
	theirs, end := start()
	job := addRun(t, theirs, port.Run{Command: "npm run dev \xff", Job: true})
	command := addRun(t, mine, port.Run{Command: "make"})
	removed := addRun(t, theirs, port.Run{})
	command.Own = true
	assert.True(t, mine.Unfinished())
	whileLocked(t, mine, func() {
		assert.Equal(t, []port.Run{job, command, removed}, runsOf(t, mine))
		require.NoError(t, mine.RemoveRun(removed.ID))
	})
	whileLocked(t, theirs, func() { assert.Len(t, runsOf(t, theirs), 2) })
	end()
	job.Orphan = true
	whileLocked(t, mine, func() {
		assert.Equal(t, []port.Run{job, command}, runsOf(t, mine))
		for _, id := range []string{job.ID, command.ID, command.ID} {
			require.NoError(t, mine.RemoveRun(id))
		}
		assert.Empty(t, runsOf(t, mine))
	})
	assert.False(t, mine.Unfinished())
}

func journalSeparates(t *testing.T, start JournalProcess) {
	journal, _ := start()
	note := port.Pending{Token: "token", Intents: oddIntents()[:1]}
	whileLocked(t, journal, func() { require.NoError(t, journal.Note(note.Token, note.Intents[0])) })
	addRun(t, journal, port.Run{Command: "make"})
	whileLocked(t, journal, func() {
		assert.Equal(t, note, pendingOf(t, journal))
		require.NoError(t, journal.Note("next", note.Intents[0]))
		require.NoError(t, journal.Clear())
	})
	assert.True(t, journal.Unfinished())
	whileLocked(t, journal, func() { assert.Len(t, runsOf(t, journal), 1) })
}
