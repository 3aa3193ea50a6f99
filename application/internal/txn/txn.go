// Package txn changes the root in transactions: all the steps of one stand, synced and recorded in history,
// or none does, even if the process is killed. It checks no rule; its callers have.
package txn

import (
	"crypto/rand"
	"errors"
	"io"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// History is what a transaction needs of a port.History.
type History interface {
	port.ContentReader
	port.HistoryWriter
}

// Store runs the transactions of one root.
type Store struct {
	Files   port.FileSystem
	Locker  port.Locker
	Notes   port.NoteLog
	History History
	Report  port.QuotaReport

	// Readable keeps recovery from giving a secret a name under which it could be read.
	Readable func(domain.RelativePath, domain.Kind) bool
}

// Lock waits for the root's write lock, and then recovers.
func (s Store) Lock(c *call.Call) (unlock func(), err error) {
	if unlock, err = s.Locker.Lock(c.Ctx); err != nil {
		return nil, err
	}
	if err := s.Recover(c); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// Recover finishes any transaction that was interrupted. It needs the lock.
func (s Store) Recover(c *call.Call) error { return s.newWriter(c).finishInterrupted() }

func (s Store) newWriter(c *call.Call) *writer {
	return &writer{call: c, files: s.Files, notes: s.Notes, history: s.History, readable: s.Readable}
}

// Txn is one transaction. It is not safe for concurrent use.
type Txn struct {
	Change    domain.Change
	Snapshots []port.Snapshot // updates to the checkpoint, saved together with the Change
	// Cautious says that what the Txn displaces may be the only copy of someone's work, which nobody asked to lose.
	Cautious bool
	// Preserved are the files that need no caution: the caller has kept them in its own way, or knows whose they are.
	Preserved map[domain.RelativePath]bool
	// Approaching, if set, hears of the paths that the use case looks at before it takes its first step. It may run a transaction of its own.
	Approaching func(domain.RelativePath)

	writer *writer
	failed error                                // a step broke off half-way, so the Txn may not commit
	seen   map[domain.RelativePath]domain.Entry // files as they were when the use case read them
	growth int64                                // bytes added to the root
	kept   int64                                // bytes put in history
	early  port.Snapshot                        // the file that is about to be replaced, if history has it already
}

// Run runs one transaction, which needs the lock. If use fails or panics, it is rolled back.
func (s Store) Run(c *call.Call, use func(*Txn) error) (change domain.Change, checkpointVersion int64, err error) {
	t := &Txn{
		Change: domain.Change{Time: time.Now(), Door: c.Event.Door, Operation: c.Event.Operation},
		writer: s.newWriter(c), seen: map[domain.RelativePath]domain.Entry{},
	}
	t.writer.token = rand.Text()[:12]
	committed := false
	defer func() {
		if committed {
			return
		}
		if failure := t.writer.rollBack(); failure != nil {
			c.Warnf("the failed change is not fully taken back yet (%s); that is tried again before the next one", domain.Explain(failure).Message)
		}
	}()
	if err := use(t); err != nil {
		return domain.Change{}, 0, err
	}
	receipt, err := t.commit()
	if err != nil {
		return domain.Change{}, 0, err
	}
	committed, t.Change.ID = true, receipt.ID
	if len(t.Change.Steps) > 0 {
		s.Report.Touch(Paths(t.Change.Steps...))
	}
	return t.Change, receipt.CheckpointVersion, nil
}

// Replace writes a file in place of current, as a transaction that history does not list, for a caller that
// has recorded the step in its own way. It needs the lock.
func (s Store) Replace(c *call.Call, current domain.Entry, content io.Reader, attributes port.Attributes) error {
	if err := s.Recover(c); err != nil {
		return err
	}
	_, _, err := s.Run(c, func(t *Txn) error {
		t.Change.TooLarge = true // so nothing is put in history
		err := t.PutFile(current, content, attributes)
		t.Change.Steps = nil
		return err
	})
	return err
}

func (t *Txn) commit() (port.Receipt, error) {
	if err := errors.Join(t.failed, t.writer.call.Ctx.Err()); err != nil {
		return port.Receipt{}, err
	}
	record := port.Record{Snapshots: t.Snapshots}
	if t.writer.history.Capacity() > 0 {
		record.Change = t.Change
	}
	return t.writer.commit(record)
}

// Fail returns err. If that is not nil, the Txn will not commit, even should the use case ignore it.
func (t *Txn) Fail(err error) error {
	if err != nil {
		t.failed = err
	}
	return err
}

// Saw notes a file as the use case read it, so that replacing it fails if another program writes it meanwhile.
func (t *Txn) Saw(file domain.Entry) { t.seen[file.Path] = file }

// Approach says that the use case may be about to change a path, or what is beneath it.
func (t *Txn) Approach(path domain.RelativePath) {
	if t.Approaching != nil && len(t.writer.intents) == 0 {
		t.Approaching(path)
	}
}

// LeaveRoom keeps the Txn from using this many bytes of history.
func (t *Txn) LeaveRoom(bytes int64) { t.kept += bytes }

// Growth returns the bytes that the steps so far have added to the root.
func (t *Txn) Growth() int64 { return t.growth }

// Record adds a step to the change.
func (t *Txn) Record(step domain.Step) {
	t.Change.Steps = append(t.Change.Steps, step)
	t.growth += domain.Growth(step)
}

// Paths returns the paths that the steps touch.
func Paths(steps ...domain.Step) []domain.RelativePath {
	paths := make([]domain.RelativePath, 0, len(steps))
	for _, step := range steps {
		if step.Action == domain.Move {
			paths = append(paths, step.From)
		}
		paths = append(paths, step.Path)
	}
	return paths
}
