package history

import (
	"bytes"
	"maps"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// The places of content, besides a row of bodies.
const (
	nowhere = 0 // a step names it, but it was never put
	inFile  = -1
)

// rowOverhead is about what SQLite spends on a row besides its data.
const rowOverhead = 96

// totals is the one row that sums up the store, so that no change has to count the others.
type totals struct {
	lastID     domain.ChangeID
	used       int64
	checkpoint int64
	loose      bool
}

func (db *database) totals() (t totals, err error) {
	found, err := db.query(`SELECT last_id, used, checkpoint, loose FROM totals`).one(&t.lastID, &t.used, &t.checkpoint, &t.loose)
	if err == nil && !found {
		err = errDamaged
	}
	return t, err
}

// ledger is a write transaction. It keeps the totals and the counts of references true.
type ledger struct {
	*database
	totals
	freed int64 // bytes of rows deleted
}

// update runs do in one transaction.
func (db *database) update(do func(*ledger) error) (l *ledger, err error) {
	if err := db.exec(`BEGIN IMMEDIATE`); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = db.exec(`ROLLBACK`) // after some failures SQLite has done so itself
		}
	}()
	l = &ledger{database: db}
	if l.totals, err = db.totals(); err != nil {
		return nil, err
	}
	before := l.totals
	if err = do(l); err == nil && l.totals != before {
		err = db.exec(`UPDATE totals SET last_id = ?, used = ?, checkpoint = ?, loose = ?`, int64(l.lastID), l.used, l.checkpoint, l.loose)
	}
	if err != nil {
		return nil, err
	}
	return l, db.exec(`COMMIT`)
}

// references counts what refers to a piece of content.
type references struct{ changes, snapshots int64 }

// piece is a row of content.
type piece struct {
	digest domain.Digest
	size   int64
	place  int64
	references
}

// charge is what the piece counts against the capacity.
func (p piece) charge() int64 {
	if p.changes == 0 {
		return 0
	}
	return p.size + rowOverhead
}

// piece returns the row of a digest, or an empty one that is nowhere.
func (db *database) piece(digest domain.Digest) (piece, error) {
	p := piece{digest: digest}
	_, err := db.query(`SELECT size, place, changes, snapshots FROM content WHERE digest = ?`, digest[:]).
		one(&p.size, &p.place, &p.changes, &p.snapshots)
	return p, err
}

func (l *ledger) save(old, p piece) error {
	l.used += p.charge() - old.charge()
	l.loose = l.loose || p.references == references{}
	if p == old {
		return nil
	}
	return l.exec(`INSERT INTO content VALUES (?1, ?2, ?3, ?4, ?5)
		ON CONFLICT DO UPDATE SET size = ?2, place = ?3, changes = ?4, snapshots = ?5`,
		p.digest[:], p.size, p.place, p.changes, p.snapshots)
}

func (l *ledger) remove(p piece) error {
	l.used -= p.charge()
	if p.place > 0 {
		l.freed += p.size
		if err := l.exec(`DELETE FROM bodies WHERE id = ?`, p.place); err != nil {
			return err
		}
	}
	return l.exec(`DELETE FROM content WHERE digest = ?`, p.digest[:])
}

// saveWithBody also stores the bytes of the piece, or mends the copy that it has.
func (l *ledger) saveWithBody(old, p piece, body []byte) (err error) {
	if p.size = int64(len(body)); p.place > 0 {
		err = l.exec(`UPDATE bodies SET data = ?2 WHERE id = ?1 AND data IS NOT ?2`, p.place, body)
	} else {
		p.place, err = l.insert(`INSERT INTO bodies (data) VALUES (?)`, body)
	}
	if err != nil {
		return err
	}
	return l.save(old, p)
}

// tally is what a transaction adds to the counts of references.
type tally map[domain.Digest]references

func (t tally) add(digest domain.Digest, by references) {
	if !digest.IsZero() {
		t[digest] = references{t[digest].changes + by.changes, t[digest].snapshots + by.snapshots}
	}
}

func (t tally) addSteps(steps []domain.Step, by int64) {
	for _, step := range steps {
		if step.Action != domain.Move {
			t.add(step.Before.Digest, references{changes: by})
			t.add(step.After.Digest, references{changes: by})
		}
	}
}

// apply changes the counts, stores the bodies that gain a reference and drops what loses its last.
// It goes in the index's order, so that a large tally touches each page once. A sound body has just been stored, and needs no mending.
func (l *ledger) apply(t tally, bodies map[domain.Digest][]byte, sound domain.Digest) error {
	inOrder := func(a, b domain.Digest) int { return bytes.Compare(a[:], b[:]) }
	for _, digest := range slices.SortedFunc(maps.Keys(t), inOrder) {
		old, err := l.piece(digest)
		if err != nil {
			return err
		}
		p := old
		p.changes += t[digest].changes
		p.snapshots += t[digest].snapshots
		switch body, put := bodies[digest]; {
		case p.changes < 0 || p.snapshots < 0:
			err = errDamaged
		case p.references == references{} && p.place != inFile: // a file outlives the transaction, which may yet fail
			err = l.remove(old)
		case put && (digest != sound || p.place <= 0):
			err = l.saveWithBody(old, p, body)
		default:
			err = l.save(old, p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
