package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

const (
	// format is the version of the store's layout. It has a plain file to itself, because SQLite
	// cannot open a database to ask without writing beside it.
	format = 2
	// idBlock is how many ids are given out between two writes of their ceiling.
	idBlock = 100
	// numberBits bounds a number that has a file to itself.
	numberBits = 53

	consequence = "Your files are untouched, but earlier changes can no longer be undone."
	lossNotice  = "History was deleted from the state directory, or set aside there as damaged by another process. " + consequence
)

// identity tells the files that are open from others that took their names. A missing file is nil.
type identity struct{ format, index, log os.FileInfo }

func (l layout) identify() (now identity) {
	now.format, _ = os.Stat(l.format)
	now.index, _ = os.Stat(l.index)
	now.log, _ = os.Stat(l.index + "-wal")
	return now
}

func (i identity) matches(now identity) bool {
	return os.SameFile(i.index, now.index) && os.SameFile(i.log, now.log) &&
		os.SameFile(i.format, now.format) && i.format.ModTime().Equal(now.format.ModTime()) && i.format.Size() == now.format.Size()
}

// connect makes s.db the store that is on disk now, or nil if there is none and mode does not create one.
func (s *Store) connect(mode access) error {
	if s.db != nil {
		now := s.identify()
		if s.opened.matches(now) {
			return nil
		}
		_ = s.disconnect() // what it held is gone or will be opened again
		if s.replaced = true; !os.SameFile(s.opened.index, now.index) {
			s.tellLoss()
		}
	}
	if mode == ifPresent && !Exists(s.state) {
		s.noticeDeletion()
		return nil
	}
	if err := s.refuseNewer(); err != nil {
		return err
	}
	return statedir.Exclusively(s.lock, s.open)
}

func (s *Store) open() (err error) {
	if !Exists(s.state) {
		s.noticeDeletion()
		if err := s.create(); err != nil {
			return err
		}
	}
	s.opened = s.identify()
	if s.version, err = readNumber(s.format); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if s.version < 1 || s.version > format || s.opened.index == nil {
		return errDamaged
	}
	if s.db, err = openDatabase(s.index, s.capacity); err != nil {
		return err
	}
	s.opened.log = s.identify().log
	s.lossTold = false
	s.loadCeiling()
	return nil
}

// migrate comes before the first change that this version adds to an older store, so that the older version stops
// using it and does not take the new records for damage. Old records stay as they are. One byte is written
// in place, which needs no free space and cannot be half done.
func (s *Store) migrate() error {
	if s.version == format {
		return nil
	}
	return statedir.Exclusively(s.lock, func() error {
		if err := s.refuseNewer(); err != nil {
			return err
		}
		file, err := os.OpenFile(s.format, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		if _, err := fill(file, strings.NewReader(strconv.Itoa(format))); err != nil {
			return err
		}
		s.version, s.opened.format = format, s.identify().format
		return nil
	})
}

func (s *Store) refuseNewer() error {
	if version, _ := readNumber(s.format); version > format {
		return domain.Unavailable.Errorf("history has format %d, from a newer version of mcp-sandbox, and this version knows format %d; "+
			"it was left untouched. Upgrade, or set MCP_SANDBOX_STATE_DIR to another directory", version, format)
	}
	return nil
}

// create builds the store under another name, so that one with a part missing is damaged and never just new.
func (s *Store) create() error {
	draft := layoutAt(s.state, "history.new")
	if err := os.RemoveAll(draft.dir); err != nil {
		return err
	}
	defer os.RemoveAll(draft.dir)
	if err := writeFile(draft.format, strings.NewReader(fmt.Sprintln(format))); err != nil {
		return err
	}
	s.loadCeiling()
	if err := createDatabase(draft.index, s.idCeiling); err != nil {
		return err
	}
	if err := statedir.SyncDir(draft.dir); err != nil {
		return err
	}
	return os.Rename(draft.dir, s.dir)
}

func (s *Store) disconnect() error {
	db := s.db
	if s.db = nil; db == nil {
		return nil
	}
	return db.close()
}

// setDamagedAside renames the store, unless another process already has, and starts a new one.
func (s *Store) setDamagedAside() error {
	s.replaced = true
	defer s.disconnect() //nolint:errcheck // closing a damaged store may well fail
	return statedir.Exclusively(s.lock, func() error {
		if err := s.refuseNewer(); err != nil {
			return err
		}
		now := s.identify()
		if !Exists(s.state) || now.index != nil && !os.SameFile(now.index, s.opened.index) {
			s.tellLoss()
			return nil
		}
		name := "history.damaged-" + time.Now().UTC().Format("20060102T150405.000000Z")
		// Closing would copy SQLite's log into the damaged file, but Windows cannot rename what is open.
		err := os.Rename(s.dir, filepath.Join(s.state, name))
		if _ = s.disconnect(); err != nil {
			err = os.Rename(s.dir, filepath.Join(s.state, name))
		}
		if err != nil {
			return domain.Unavailable.Wrapf(err, "history is damaged and cannot be set aside; stop the other processes that use this root and try again")
		}
		s.lossTold = true
		s.notices = append(slices.DeleteFunc(s.notices, func(notice string) bool { return notice == lossNotice }),
			"History was damaged and has been set aside as "+name+" in the state directory. "+consequence)
		return s.create()
	})
}

// noticeDeletion tells the user if there once were changes, now that there is no store.
func (s *Store) noticeDeletion() {
	if s.loadCeiling(); s.idCeiling > 0 {
		s.tellLoss()
	}
}

func (s *Store) tellLoss() {
	if !s.lossTold {
		s.notices = append(s.notices, lossNotice)
	}
	s.lossTold = true
}

func (s *Store) loadCeiling() {
	stored, _ := readNumber(s.ids)
	s.idCeiling = max(s.idCeiling, domain.ChangeID(stored))
}

// raiseCeiling keeps a later store from giving out an id that a client may remember. It is best effort.
func (s *Store) raiseCeiling(id domain.ChangeID) {
	if id > s.idCeiling {
		s.idCeiling = (id + idBlock - 1) / idBlock * idBlock
		writeNumber(s.ids, int64(s.idCeiling))
	}
}

// writeNumber is best effort. It writes in place, so that the file is never empty.
func writeNumber(path string, number int64) {
	if file, err := statedir.Open(path, os.O_WRONLY); err == nil {
		_, _ = fmt.Fprintf(file, "%-20d\n", number)
		file.Close()
	}
}

// readNumber returns the number that a file holds, and 0 if it holds something else.
func readNumber(path string) (int64, error) {
	text, err := os.ReadFile(path)
	if number, malformed := strconv.ParseUint(strings.TrimSpace(string(text)), 10, numberBits); malformed == nil {
		return int64(number), nil
	}
	return 0, err
}
