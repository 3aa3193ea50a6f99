// Package journal keeps a root's write lock, the notes of the transaction in progress and the list of
// running commands, as files in the state directory. docs/history.md describes the layout.
package journal

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

const (
	notesName = "journal"       // holds the notes and carries the lock
	queueName = "journal.queue" // locked by the process that is next in line
	runsName  = "runs"
)

// Journal implements port.Journal.
type Journal struct {
	dir, path string
	turn      chan struct{} // holds a token while a goroutine has, or is getting, the lock
	closed    atomic.Bool
	boot      func() string

	// Whoever has the turn owns the rest.
	file, queue *os.File
	identity    os.FileInfo // of file
	reopened    bool        // file was opened since the lock was last held
	entrySynced bool        // the name of file is durable
	notes       *notes      // nil until read under the present lock
	own         map[string]ownRun
}

// New returns the journal in a root's state directory. Nothing is created before the first Lock.
func New(stateDir string) *Journal {
	return &Journal{
		dir:  stateDir,
		path: filepath.Join(stateDir, notesName),
		turn: make(chan struct{}, 1),
		own:  map[string]ownRun{},
		boot: bootID,
	}
}

// Close releases the journal's files, as soon as its lock is free. Runs that remain become orphans.
func (j *Journal) Close() error {
	j.closed.Store(true)
	j.closeIfIdle()
	return nil
}

func (j *Journal) closeIfIdle() {
	select {
	case j.turn <- struct{}{}:
		j.closeFiles()
		for id := range j.own {
			j.disown(id)
		}
		<-j.turn
	default:
	}
}

// Lock implements port.Journal.
func (j *Journal) Lock(ctx context.Context) (func(), error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case j.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if locked, err := j.acquire(j.lockIfNobodyWaits); locked || err != nil {
		return j.grant(err)
	}
	// A wait in the kernel cannot be cancelled, so a goroutine does it and keeps the turn until it ends.
	acquired := make(chan error)
	go func() {
		_, err := j.acquire(j.lockInTurn)
		select {
		case acquired <- err:
		case <-ctx.Done():
			j.release()
		}
	}()
	select {
	case err := <-acquired:
		return j.grant(err)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// TryLock implements port.Journal.
func (j *Journal) TryLock() (func(), error) {
	select {
	case j.turn <- struct{}{}:
	default:
		return nil, nil
	}
	locked, err := j.acquire(func() (bool, error) { return statedir.TryLock(j.file) })
	if !locked && err == nil {
		j.release()
		return nil, nil
	}
	return j.grant(err)
}

func (j *Journal) grant(err error) (func(), error) {
	if err != nil {
		j.release()
		return nil, statedir.Explain("take the write lock", err)
	}
	if j.reopened {
		j.reopened = false
		j.restoreRuns()
	}
	return sync.OnceFunc(j.release), nil
}

func (j *Journal) release() {
	j.notes = nil
	if j.file != nil {
		statedir.Unlock(j.file)
	}
	<-j.turn
	if j.closed.Load() {
		j.closeIfIdle()
	}
}

// acquire locks the file that the journal's name leads to now: the lock on a deleted one excludes nobody.
func (j *Journal) acquire(lock func() (bool, error)) (bool, error) {
	for {
		if err := j.openFiles(); err != nil {
			return false, err
		}
		locked, err := lock()
		if err != nil {
			return false, err
		}
		if now, err := os.Stat(j.path); err == nil && os.SameFile(now, j.identity) {
			return locked, nil
		}
		statedir.Unlock(j.file)
		j.closeFiles()
	}
}

func (j *Journal) lockIfNobodyWaits() (bool, error) {
	if first, err := statedir.TryLock(j.queue); !first {
		return false, err
	}
	defer statedir.Unlock(j.queue)
	return statedir.TryLock(j.file)
}

// lockInTurn lets a process that already waits go first, or a busy one would take the lock back before
// the other woke. It does not wait long for its place, since that process may be suspended.
func (j *Journal) lockInTurn() (bool, error) {
	const patience, pause = 5 * time.Millisecond, 50 * time.Microsecond
	for start := time.Now(); time.Since(start) < patience; time.Sleep(pause) {
		if first, _ := statedir.TryLock(j.queue); first {
			defer statedir.Unlock(j.queue)
			break
		}
	}
	return true, statedir.Lock(j.file)
}

func (j *Journal) openFiles() (err error) {
	if j.closed.Load() {
		return domain.Unavailable.Errorf("the sandbox is closed")
	}
	if j.file != nil {
		return nil
	}
	if j.file, err = statedir.Open(j.path, os.O_RDWR); err != nil {
		return err
	}
	j.reopened, j.entrySynced = true, false
	if j.identity, err = j.file.Stat(); err == nil {
		j.queue, err = statedir.Open(filepath.Join(j.dir, queueName), os.O_RDWR)
	}
	if err != nil {
		j.closeFiles()
	}
	return err
}

func (j *Journal) closeFiles() {
	for _, file := range []*os.File{j.file, j.queue} {
		if file != nil {
			file.Close()
		}
	}
	j.file, j.queue = nil, nil
}
