// Package history stores a root's changes, its checkpoint and their content in the state directory:
// an SQLite index that also holds small content, and a file for each large piece, named by its digest.
// docs/history.md describes the layout and the order of writes.
package history

import (
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

// Store implements port.History. It is safe for concurrent use.
type Store struct {
	layout
	capacity int64
	atLeast  bool // nobody chose the capacity

	mu       sync.Mutex
	db       *database // nil until first used, and after a loss
	opened   identity
	version  int64 // the format of what is open
	closed   bool
	batch    batch
	previous inline // the first of the last batch that was committed
	freed    int64  // bytes deleted from the index since it was last shrunk
	notices  []string

	idCeiling domain.ChangeID // no id that this process knows of is higher
	lossTold  bool            // the user has heard that there is no store any more
	// replaced means that the store was lost since the caller last asked about the checkpoint.
	replaced bool
}

// New returns the history in a root's state directory, whose changes may take up capacity bytes.
// Nothing is opened before the first use, and nothing is created before the first write.
func New(stateDir string, capacity int64) *Store {
	return &Store{layout: newLayout(stateDir), capacity: capacity}
}

// NewAtLeast is New for a capacity that nobody chose. It gives way to a larger one that was last chosen for this history.
func NewAtLeast(stateDir string, capacity int64) *Store {
	s := &Store{layout: newLayout(stateDir), atLeast: true}
	chosen, _ := readNumber(s.size)
	s.capacity = max(capacity, chosen)
	return s
}

// Exists reports whether a state directory holds a history store, without opening it.
func Exists(stateDir string) bool {
	_, err := os.Stat(newLayout(stateDir).dir)
	return err == nil
}

// Capacity implements port.History.
func (s *Store) Capacity() int64 { return s.capacity }

// Notices implements port.History.
func (s *Store) Notices() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	notices := s.notices
	s.notices = nil
	return notices
}

// Close closes the store for good.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return explain(s.disconnect())
}

// access says whether a use of the store may create it.
type access bool

const (
	ifPresent access = false
	creating  access = true
)

// use runs do on a sound store; with ifPresent and no store it does nothing. A store that turns out
// to be damaged or deleted is replaced, and do runs once more. The caller holds s.mu.
func (s *Store) use(mode access, do func(*database) error) error {
	if s.closed {
		return domain.Unavailable.Errorf("the sandbox is closed")
	}
	err := s.attempt(mode, do)
	switch {
	case err == nil:
		return nil
	case s.db != nil && !s.opened.matches(s.identify()):
	case isDamage(err):
		if err := s.setDamagedAside(); err != nil {
			return explain(err)
		}
	case isFull(err) && s.db != nil && s.db.emptyLog() == nil:
	default:
		return explain(err)
	}
	return explain(s.attempt(mode, do))
}

func (s *Store) attempt(mode access, do func(*database) error) error {
	if err := s.connect(mode); err != nil || s.db == nil {
		return err
	}
	return do(s.db)
}

func explain(err error) error {
	switch _, known := errors.AsType[*domain.Error](err); {
	case known:
	case isFull(err):
		return statedir.Full(err)
	case resultCode(err) != 0:
		return domain.Unavailable.Wrapf(err, "cannot use the history store (SQLite result %d); "+
			"MCP_SANDBOX_STATE_DIR must be on a local disk that is writable and has room", resultCode(err))
	}
	return statedir.Explain("use the history store", err)
}

// layout names the store's files.
type layout struct {
	state    string // the state directory
	lock     string // held to open, create or set aside the store
	ids      string // a ceiling on the ids given out, which outlives the store
	size     string // the capacity that was last chosen
	dir      string
	format   string
	index    string
	content  string
	incoming string // large content that is being written
}

func newLayout(stateDir string) layout {
	return layoutAt(stateDir, "history")
}

func layoutAt(stateDir, name string) layout {
	dir := filepath.Join(stateDir, name)
	return layout{
		state:    stateDir,
		lock:     filepath.Join(stateDir, "history.lock"),
		ids:      filepath.Join(stateDir, "history.ids"),
		size:     filepath.Join(stateDir, "history.size"),
		dir:      dir,
		format:   filepath.Join(dir, "format"),
		index:    filepath.Join(dir, "index.db"),
		content:  filepath.Join(dir, "content"),
		incoming: filepath.Join(dir, "incoming"),
	}
}

func (l layout) contentPath(digest domain.Digest) string {
	return filepath.Join(l.content, digest.String())
}
