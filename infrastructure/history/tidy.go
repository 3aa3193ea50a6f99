package history

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// slack is how much of the index may lie unused before it is given back to the disk.
const slack = 256 << 10

// tidy frees what a finished transaction no longer needs. The transaction stands whatever happens
// here, and the next one tries again.
func (s *Store) tidy(l *ledger) {
	s.freed += l.freed
	if l.loose {
		if swept, err := l.update(s.sweep); err == nil {
			s.freed += swept.freed
		}
	}
	if s.freed >= slack && l.shrink() == nil {
		s.freed = 0
	}
}

// mayHaveLitter spares a second transaction where a change has taken up all that was staged for it.
func (s *Store) mayHaveLitter(l *ledger) bool {
	drafts, _ := os.ReadDir(s.incoming) // as in sweep
	found, err := l.query(`SELECT 1 FROM content WHERE changes = 0 AND snapshots = 0 LIMIT 1`).one(new(int))
	return len(drafts) > 0 || found || err != nil
}

// sweep removes the content that nothing refers to, including what a killed process had put.
// A file goes before its row, so there is never a file that the index does not know.
func (s *Store) sweep(l *ledger) error {
	drafts, _ := os.ReadDir(s.incoming) // there may be no such directory
	for _, draft := range drafts {
		_ = os.Remove(filepath.Join(s.incoming, draft.Name())) // one that stays must not keep the rest
	}
	var unreferenced []piece
	var p piece
	var digest []byte
	err := l.query(`SELECT digest, size, place FROM content WHERE changes = 0 AND snapshots = 0`).each(func() error {
		if len(digest) != len(p.digest) {
			return errDamaged
		}
		p.digest = domain.Digest(digest)
		unreferenced = append(unreferenced, p)
		if p.place == inFile {
			return ignoreMissing(os.Remove(s.contentPath(p.digest)))
		}
		return nil
	}, &digest, &p.size, &p.place)
	if err != nil {
		return err
	}
	for _, p := range unreferenced {
		if err := l.remove(p); err != nil {
			return err
		}
	}
	l.loose = false
	return nil
}

// shrink cuts the index down, unless new rows have filled the pages that were freed.
func (db *database) shrink() error {
	var free int64
	if _, err := db.query(`PRAGMA freelist_count`).one(&free); err != nil || free*pageSize < slack {
		return err
	}
	if err := db.exec(`PRAGMA incremental_vacuum`); err != nil {
		return err
	}
	return db.emptyLog()
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
