package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/codec"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

const schema = `
PRAGMA auto_vacuum = INCREMENTAL;
BEGIN;
CREATE TABLE totals (
	last_id    INTEGER NOT NULL,
	used       INTEGER NOT NULL, -- bytes that count against the capacity
	checkpoint INTEGER NOT NULL, -- its version; 0 until it is first written
	loose      INTEGER NOT NULL  -- there may be content that nothing refers to
) STRICT;
CREATE TABLE changes (id INTEGER PRIMARY KEY, token TEXT NOT NULL, record BLOB NOT NULL) STRICT;
CREATE TABLE undoes (target INTEGER, undo INTEGER, PRIMARY KEY (target, undo)) STRICT, WITHOUT ROWID;
CREATE TABLE snapshots (path BLOB PRIMARY KEY, record BLOB NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE content (
	digest    BLOB PRIMARY KEY,
	size      INTEGER NOT NULL,
	place     INTEGER NOT NULL, -- a row of bodies; 0 if never put; -1 if in a file
	changes   INTEGER NOT NULL, -- how many refer to it
	snapshots INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX unreferenced ON content (digest) WHERE changes = 0 AND snapshots = 0;
CREATE TABLE bodies (id INTEGER PRIMARY KEY, data BLOB) STRICT;
INSERT INTO totals VALUES (%d, 0, 0, 0);
COMMIT;
PRAGMA journal_mode = WAL;`

// On macOS a plain sync leaves the data in the drive's cache, in any order. Other systems ignore this.
const flushDrive = "PRAGMA fullfsync = ON;"

const (
	pageSize = 4096
	// SQLite syncs twice whenever its log reaches a limit, so a long log spreads that over many changes.
	minLogSize, maxLogSize = 256 << 10, 16 << 20
)

var errDamaged = errors.New("the history store is damaged")

// database is one connection to the index, with its prepared statements.
type database struct {
	pool       *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func createDatabase(path string, lastID domain.ChangeID) error {
	// SQLite gives its other files the mode of this one.
	if err := os.WriteFile(path, nil, statedir.FileMode); err != nil {
		return err
	}
	db, err := dial(path, "PRAGMA journal_mode = MEMORY;"+fmt.Sprintf(schema, lastID))
	if err != nil {
		return err
	}
	return db.close()
}

func openDatabase(path string, capacity int64) (*database, error) {
	logSize := int64(maxLogSize)
	if capacity > 0 {
		logSize = min(max(capacity/8, minLogSize), maxLogSize)
	}
	return dial(path, fmt.Sprintf(`PRAGMA busy_timeout = 30000; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY;
		PRAGMA wal_autocheckpoint = %d; PRAGMA journal_size_limit = %d; SELECT last_id FROM totals`, logSize/pageSize, logSize+logSize/8))
}

func dial(path, setUp string) (*database, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=rw"}
	db := &database{statements: map[string]*sql.Stmt{}}
	if db.pool, err = sql.Open("sqlite", address.String()); err != nil {
		return nil, err
	}
	if db.conn, err = db.pool.Conn(context.Background()); err != nil {
		return nil, errors.Join(err, db.pool.Close())
	}
	if _, err := db.conn.ExecContext(context.Background(), flushDrive+setUp); err != nil {
		return nil, errors.Join(err, db.close())
	}
	return db, nil
}

func (db *database) close() error {
	for _, statement := range db.statements {
		statement.Close()
	}
	return errors.Join(db.conn.Close(), db.pool.Close())
}

func (db *database) prepare(query string) (*sql.Stmt, error) {
	if statement, ok := db.statements[query]; ok {
		return statement, nil
	}
	statement, err := db.conn.PrepareContext(context.Background(), query)
	if err == nil {
		db.statements[query] = statement
	}
	return statement, err
}

func (db *database) exec(query string, args ...any) error {
	_, err := db.insert(query, args...)
	return err
}

// insert runs a statement and returns the id of the row that it added.
func (db *database) insert(query string, args ...any) (int64, error) {
	statement, err := db.prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

// query is a SELECT with its arguments.
type query struct {
	db   *database
	text string
	args []any
}

func (db *database) query(text string, args ...any) query { return query{db, text, args} }

// each scans every row into columns and calls visit.
func (q query) each(visit func() error, columns ...any) error {
	statement, err := q.db.prepare(q.text)
	if err != nil {
		return err
	}
	rows, err := statement.Query(q.args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return errors.Join(errDamaged, err)
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// one scans the only row into columns, if there is one.
func (q query) one(columns ...any) (found bool, err error) {
	err = q.each(func() error { found = true; return nil }, columns...)
	return found, err
}

// emptyLog copies SQLite's log into the index and gives its space back.
func (db *database) emptyLog() error { return db.exec(`PRAGMA wal_checkpoint(TRUNCATE)`) }

func resultCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code()
	}
	return sqlite3.SQLITE_OK
}

// isDamage is true only of what the stored bytes can cause, and never of a full or failing disk.
func isDamage(err error) bool {
	switch resultCode(err) & 0xff {
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT,
		sqlite3.SQLITE_ERROR: // our statements are fixed, so a table is missing
		return true
	}
	return errors.Is(err, errDamaged) || errors.Is(err, codec.ErrMalformed)
}

func isFull(err error) bool {
	code := resultCode(err)
	return code == sqlite3.SQLITE_FULL || code == sqlite3.SQLITE_IOERR_SHMSIZE || statedir.IsFull(err)
}
