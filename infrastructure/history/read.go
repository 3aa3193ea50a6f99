package history

import (
	"math"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Change implements port.History.
func (s *Store) Change(id domain.ChangeID) (domain.Change, error) {
	changes, err := s.changes(id, id, 1)
	if err != nil {
		return domain.Change{}, err
	}
	if len(changes) == 0 {
		return domain.Change{}, domain.FileNotFound.Errorf(
			"history has no change %d; it never existed, or was dropped to stay within MCP_SANDBOX_HISTORY_SIZE", id)
	}
	return changes[0], nil
}

// Changes implements port.History.
func (s *Store) Changes(before domain.ChangeID, limit int) ([]domain.Change, error) {
	if before == 0 {
		before = math.MaxInt64
	}
	return s.changes(1, before-1, max(limit, 0))
}

func (s *Store) changes(oldest, newest domain.ChangeID, limit int) (changes []domain.Change, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.use(ifPresent, func(db *database) error {
		changes = nil
		var row storedChange
		err := db.query(`SELECT id, record FROM changes WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT ?`, int64(oldest), int64(newest), limit).
			each(func() error {
				change, err := decodeChange(row.id, row.record)
				changes = append(changes, change)
				return err
			}, &row.id, &row.record)
		if err != nil || len(changes) == 0 {
			return err
		}
		return db.fillUndoneBy(changes)
	})
	if err != nil {
		return nil, err
	}
	return changes, nil
}

func (db *database) fillUndoneBy(newestFirst []domain.Change) error {
	undoneBy := map[domain.ChangeID][]domain.ChangeID{}
	var target, undo domain.ChangeID
	err := db.query(`SELECT target, undo FROM undoes WHERE target BETWEEN ? AND ? ORDER BY target, undo`,
		int64(newestFirst[len(newestFirst)-1].ID), int64(newestFirst[0].ID)).
		each(func() error {
			undoneBy[target] = append(undoneBy[target], undo)
			return nil
		}, &target, &undo)
	for i := range newestFirst {
		newestFirst[i].UndoneBy = undoneBy[newestFirst[i].ID]
	}
	return err
}

// CheckpointVersion implements port.History.
func (s *Store) CheckpointVersion() (version int64, err error) {
	err = s.readCheckpoint(func(db *database) error {
		t, err := db.totals()
		version = t.checkpoint
		return err
	})
	return version, err
}

// Checkpoint implements port.History.
func (s *Store) Checkpoint() (snapshots []port.Snapshot, err error) {
	err = s.readCheckpoint(func(db *database) error {
		snapshots = nil
		var record []byte
		return db.query(`SELECT record FROM snapshots`).each(func() error {
			snapshot, err := decodeSnapshot(record)
			snapshots = append(snapshots, snapshot)
			return err
		}, &record)
	})
	if err != nil {
		return nil, err
	}
	return snapshots, nil
}

// readCheckpoint runs do if there is a store, after which the caller knows of any loss.
func (s *Store) readCheckpoint(do func(*database) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.use(ifPresent, do)
	s.replaced = s.replaced && err != nil
	return err
}
