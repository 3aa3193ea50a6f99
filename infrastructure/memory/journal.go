package memory

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Journal is one process's port.Journal. Unlike the real one, it checks that its caller holds the lock.
type Journal struct {
	state  *journalState
	killed bool
}

// journalState is what the processes on one root share.
type journalState struct {
	turn chan struct{}

	mu      sync.Mutex
	holder  *Journal
	pending port.Pending
	runs    []ownedRun
	lastRun int
}

type ownedRun struct {
	port.Run
	owner *Journal
}

// NewJournal returns the journal of the first process on a new root.
func NewJournal() *Journal {
	return &Journal{state: &journalState{turn: make(chan struct{}, 1)}}
}

// Sibling returns the journal of another process on the same root.
func (j *Journal) Sibling() *Journal { return &Journal{state: j.state} }

// Kill ends j's process: its lock is freed, its notes stay, its runs are orphans and its calls fail.
func (j *Journal) Kill() {
	j.state.mu.Lock()
	j.killed = true
	j.state.mu.Unlock()
	j.unlock()
}

// Reboot makes the present notes date from before a restart of the machine.
func (j *Journal) Reboot() {
	j.state.mu.Lock()
	defer j.state.mu.Unlock()
	j.state.pending.Rebooted = len(j.state.pending.Intents) > 0
}

// Lock implements port.Journal.
func (j *Journal) Lock(ctx context.Context) (func(), error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case j.state.turn <- struct{}{}:
		return j.hold()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// TryLock implements port.Journal.
func (j *Journal) TryLock() (func(), error) {
	select {
	case j.state.turn <- struct{}{}:
		return j.hold()
	default:
		return nil, nil
	}
}

func (j *Journal) hold() (func(), error) {
	j.state.mu.Lock()
	defer j.state.mu.Unlock()
	if j.killed {
		<-j.state.turn
		return nil, domain.Unavailable.Errorf("the process was killed")
	}
	j.state.holder = j
	return sync.OnceFunc(j.unlock), nil
}

func (j *Journal) unlock() {
	j.state.mu.Lock()
	defer j.state.mu.Unlock()
	if j.state.holder == j {
		j.state.holder = nil
		<-j.state.turn
	}
}

func (j *Journal) locked(do func(*journalState)) error {
	j.state.mu.Lock()
	defer j.state.mu.Unlock()
	if j.state.holder != j {
		return domain.Internal.Errorf("the journal was used without its lock")
	}
	do(j.state)
	return nil
}

// Unfinished implements port.Journal.
func (j *Journal) Unfinished() bool {
	j.state.mu.Lock()
	defer j.state.mu.Unlock()
	return len(j.state.pending.Intents) > 0 || len(j.state.runs) > 0
}

// Note implements port.Journal.
func (j *Journal) Note(token string, intent port.Intent) error {
	return j.locked(func(s *journalState) {
		if s.pending.Token != token {
			s.pending = port.Pending{Token: token}
		}
		s.pending.Intents = append(s.pending.Intents, intent)
	})
}

// MarkCommitted implements port.Journal.
func (j *Journal) MarkCommitted() error {
	return j.locked(func(s *journalState) { s.pending.Committed = len(s.pending.Intents) > 0 })
}

// Clear implements port.Journal.
func (j *Journal) Clear() error {
	return j.locked(func(s *journalState) { s.pending = port.Pending{} })
}

// Sync implements port.Journal.
func (j *Journal) Sync() error { return j.locked(func(*journalState) {}) }

// Pending implements port.Journal.
func (j *Journal) Pending() (pending port.Pending, err error) {
	err = j.locked(func(s *journalState) {
		pending = s.pending
		pending.Intents = slices.Clone(pending.Intents)
	})
	return pending, err
}

// AddRun implements port.Journal.
func (j *Journal) AddRun(run port.Run) (id string, err error) {
	err = j.locked(func(s *journalState) {
		s.lastRun++
		id = strconv.Itoa(s.lastRun)
		run.ID = id
		s.runs = append(s.runs, ownedRun{run, j})
	})
	return id, err
}

// RemoveRun implements port.Journal.
func (j *Journal) RemoveRun(id string) error {
	return j.locked(func(s *journalState) {
		s.runs = slices.DeleteFunc(s.runs, func(run ownedRun) bool { return run.ID == id })
	})
}

// Runs implements port.Journal.
func (j *Journal) Runs() (runs []port.Run, err error) {
	err = j.locked(func(s *journalState) {
		for _, run := range s.runs {
			run.Own, run.Orphan = run.owner == j, run.owner.killed
			runs = append(runs, run.Run)
		}
	})
	return runs, err
}
