package history

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

// noVersion is the version of no checkpoint, so a caller that holds it reads the checkpoint again.
const noVersion = -1

// Commit implements port.History.
func (s *Store) Commit(record port.Record) (receipt port.Receipt, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.capacity == 0 {
		record.Change.Steps = nil
	}
	mode := access(len(record.Change.Steps) > 0 || len(record.Snapshots) > 0)
	err = s.use(mode, func(db *database) error {
		if len(record.Change.Steps) > 0 {
			if err := s.migrate(); err != nil {
				return err
			}
		}
		if s.batch.hasFiles {
			if err := ignoreMissing(statedir.SyncDir(s.content)); err != nil {
				return err
			}
		}
		l, err := db.update(func(l *ledger) error { return s.write(l, record) })
		if err != nil {
			return err
		}
		receipt.CheckpointVersion = l.checkpoint
		if len(record.Change.Steps) > 0 {
			receipt.ID = l.lastID
			s.raiseCeiling(l.lastID)
		}
		s.tidy(l)
		return nil
	})
	if err != nil {
		return port.Receipt{}, err
	}
	if s.previous, s.batch = s.batch.first, (batch{}); s.replaced {
		receipt.CheckpointVersion = noVersion
	}
	return receipt, nil
}

func (s *Store) write(l *ledger, record port.Record) error {
	if err := s.checkRoom(); err != nil {
		return err
	}
	counts, usedBefore := tally{}, l.used
	// Updates to a checkpoint that was lost would make a partial one that looks whole.
	if len(record.Snapshots) > 0 && !s.replaced {
		if err := l.writeSnapshots(record.Snapshots, counts); err != nil {
			return err
		}
	}
	counts.addSteps(record.Change.Steps, +1)
	if err := l.apply(counts, s.batch.bodies, s.previous.digest); err != nil || len(record.Change.Steps) == 0 {
		return err
	}
	if err := l.addChange(record.Change, record.Token); err != nil {
		return err
	}
	if err := l.prune(s.settleCapacity(usedBefore)); err != nil {
		return err
	}
	l.loose = l.loose && s.mayHaveLitter(l)
	return nil
}

// settleCapacity returns how much history may hold, and notes a chosen capacity for the processes that were given none.
// Those never shrink the history, since an older version noted nothing.
func (s *Store) settleCapacity(used int64) int64 {
	chosen, _ := readNumber(s.size)
	if s.atLeast {
		return max(s.capacity, chosen, used)
	}
	if capacity := min(s.capacity, 1<<numberBits-1); capacity != chosen {
		writeNumber(s.size, capacity)
	}
	return s.capacity
}

func (l *ledger) writeSnapshots(snapshots []port.Snapshot, counts tally) error {
	wasEmpty := l.checkpoint == 0
	l.checkpoint = 1 + rand.Int64N(math.MaxInt64)
	snapshots = slices.Clone(snapshots)
	slices.SortStableFunc(snapshots, func(a, b port.Snapshot) int { return a.Path.Compare(b.Path) })
	for i, snapshot := range snapshots {
		if i+1 < len(snapshots) && snapshots[i+1].Path == snapshot.Path {
			continue // the last word on a path stands
		}
		path := []byte(snapshot.Path.String())
		if !wasEmpty {
			if err := l.releaseSnapshot(path, counts); err != nil {
				return err
			}
		}
		var err error
		if snapshot.State.Kind == domain.Missing {
			err = l.exec(`DELETE FROM snapshots WHERE path = ?`, path)
		} else {
			counts.add(snapshot.State.Digest, references{snapshots: +1})
			err = l.exec(`INSERT OR REPLACE INTO snapshots VALUES (?, ?)`, path, encodeSnapshot(snapshot))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *ledger) releaseSnapshot(path []byte, counts tally) error {
	var record []byte
	return l.query(`SELECT record FROM snapshots WHERE path = ?`, path).each(func() error {
		old, err := decodeSnapshot(record)
		counts.add(old.State.Digest, references{snapshots: -1})
		return err
	}, &record)
}

// storedChange is a row of changes.
type storedChange struct {
	id     domain.ChangeID
	token  string
	record []byte
}

func (c storedChange) charge() int64 { return int64(len(c.token)+len(c.record)) + rowOverhead }

func (l *ledger) addChange(change domain.Change, token string) error {
	l.lastID++
	row := storedChange{l.lastID, token, encodeChange(change)}
	l.used += row.charge()
	for _, target := range change.Undoes {
		if err := l.exec(`INSERT OR IGNORE INTO undoes VALUES (?, ?)`, int64(target), int64(row.id)); err != nil {
			return err
		}
	}
	return l.exec(`INSERT INTO changes VALUES (?, ?, ?)`, int64(row.id), row.token, row.record)
}

func (l *ledger) removeChange(row storedChange) error {
	change, err := decodeChange(row.id, row.record)
	if err != nil {
		return err
	}
	l.used -= row.charge()
	l.freed += row.charge()
	for _, target := range change.Undoes {
		if err := l.exec(`DELETE FROM undoes WHERE target = ? AND undo = ?`, int64(target), int64(row.id)); err != nil {
			return err
		}
	}
	counts := tally{}
	counts.addSteps(change.Steps, -1)
	if err := l.apply(counts, nil, domain.Digest{}); err != nil {
		return err
	}
	return l.exec(`DELETE FROM changes WHERE id = ?`, int64(row.id))
}

// prune drops the oldest changes until the rest fit, or only the newest is left.
func (l *ledger) prune(capacity int64) error {
	for l.used > capacity {
		var row storedChange
		found, err := l.query(`SELECT id, token, record FROM changes WHERE id < ? ORDER BY id LIMIT 1`, int64(l.lastID)).
			one(&row.id, &row.token, &row.record)
		if !found {
			return err
		}
		if err := l.removeChange(row); err != nil {
			return err
		}
	}
	return nil
}

// Discard implements port.History.
func (s *Store) Discard(token string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rollBack(func(l *ledger) error {
		var row storedChange
		found, err := l.query(`SELECT id, token, record FROM changes WHERE id = (SELECT max(id) FROM changes) AND token = ?`, token).
			one(&row.id, &row.token, &row.record)
		if !found || token == "" {
			return err
		}
		return l.removeChange(row)
	})
}

// Abandon implements port.History.
func (s *Store) Abandon() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.batch.staged {
		_ = s.rollBack(func(*ledger) error { return nil }) // what it leaves, the next Commit collects
	}
	s.batch = batch{}
}

// rollBack forgets what was put, and runs do if there is a store.
func (s *Store) rollBack(do func(*ledger) error) error {
	s.batch = batch{}
	return s.use(ifPresent, func(db *database) error {
		l, err := db.update(do)
		if err == nil {
			s.tidy(l)
		}
		return err
	})
}
