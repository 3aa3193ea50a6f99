package history

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/space"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

const (
	maxInline   = 128 << 10 // larger content gets a file
	maxBuffered = 4 << 20   // small content waits in memory for its Commit, up to this much
	minEager    = 32 << 10  // a batch's first content of this size is written at once, while its caller waits for the disk anyway
)

// batch is what was put since the last Commit.
type batch struct {
	bodies   map[domain.Digest][]byte
	buffered int
	staged   bool // some of it is on disk
	hasFiles bool
	first    inline // of those that are large enough to write at once
}

// inline is content that is small enough for the index.
type inline struct {
	digest domain.Digest
	body   []byte
}

// Put implements port.History.
func (s *Store) Put(content io.Reader, size int64) (domain.Digest, error) {
	if kept, ok := content.(keptFile); ok {
		if digest, done, err := s.putKept(kept, size); done {
			return digest, err
		}
	}
	head := bytes.NewBuffer(make([]byte, 0, min(max(size, 0), maxInline)+bytes.MinRead))
	if _, err := head.ReadFrom(io.LimitReader(content, maxInline+1)); err != nil {
		return domain.Digest{}, err
	}
	if head.Len() > maxInline {
		return s.putFile(io.MultiReader(head, content))
	}
	digest := s.digestOf(head.Bytes())
	return digest, s.putInline(digest, head.Bytes())
}

// digestOf spares hashing what one edit of a file leaves and the next replaces.
func (s *Store) digestOf(body []byte) domain.Digest {
	s.mu.Lock()
	previous := s.previous
	s.mu.Unlock()
	if previous.body != nil && bytes.Equal(previous.body, body) {
		return previous.digest
	}
	return sha256.Sum256(body)
}

func (s *Store) putInline(digest domain.Digest, body []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.batch.bodies[digest]; known {
		return nil
	}
	if s.batch.bodies == nil {
		s.batch.bodies = map[domain.Digest][]byte{}
	}
	s.batch.bodies[digest] = body
	s.batch.buffered += cap(body)
	if !s.batch.staged && len(body) >= minEager {
		s.batch.first = inline{digest, body}
	} else if s.batch.buffered < maxBuffered {
		return nil
	}
	if err := s.stage(s.spill); err != nil {
		delete(s.batch.bodies, digest)
		return err
	}
	s.batch.bodies, s.batch.buffered = nil, 0
	return nil
}

// checkRoom refuses a batch that the disk cannot take twice, into SQLite's log and from there into the index. A write
// that meets the end of the disk leaves the log holding the last of it, and an undo then has no room to make room.
func (s *Store) checkRoom() error {
	if s.batch.buffered < minEager {
		return nil
	}
	if free, err := space.Free(s.state); err == nil && free < 2*int64(s.batch.buffered) {
		return statedir.Full(nil)
	}
	return nil
}

// stage writes ahead of a Commit, and marks the store so that what is never committed gets collected.
func (s *Store) stage(do func(*ledger) error) error {
	s.batch.staged = true
	return s.use(creating, func(db *database) error {
		_, err := db.update(func(l *ledger) error {
			l.loose = true
			return do(l)
		})
		return err
	})
}

func (s *Store) spill(l *ledger) error {
	if err := s.checkRoom(); err != nil {
		return err
	}
	for digest, body := range s.batch.bodies {
		p, err := l.piece(digest)
		if err != nil {
			return err
		}
		if err := l.saveWithBody(p, p, body); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) putFile(content io.Reader) (digest domain.Digest, err error) {
	file, err := s.beginFile()
	if err != nil {
		return digest, err
	}
	hasher := sha256.New()
	size, err := fill(file, io.TeeReader(content, hasher))
	if err == nil {
		digest = domain.Digest(hasher.Sum(nil))
		err = s.finishFile(file.Name(), digest, size)
	}
	if err != nil {
		_ = os.Remove(file.Name())
		return domain.Digest{}, err
	}
	return digest, nil
}

func (s *Store) beginFile() (file *os.File, err error) {
	if err := s.prepareFile(); err != nil {
		return nil, err
	}
	file, err = statedir.Open(filepath.Join(s.incoming, rand.Text()), os.O_WRONLY|os.O_EXCL)
	return file, explain(err)
}

func (s *Store) prepareFile() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batch.hasFiles = true
	return s.stage(func(*ledger) error { return nil })
}

// finishFile enters the content in the index and then gives it its name. It replaces a file of that
// name, which may have been damaged.
func (s *Store) finishFile(draft string, digest domain.Digest, size int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.stage(func(l *ledger) error {
		old, err := l.piece(digest)
		if err != nil {
			return err
		}
		return l.save(old, piece{digest, size, inFile, old.references})
	})
	if err != nil {
		return err
	}
	if err := os.Mkdir(s.content, statedir.DirMode); err != nil && !errors.Is(err, fs.ErrExist) {
		return explain(err)
	}
	err = os.Rename(draft, s.contentPath(digest))
	if _, absent := os.Stat(s.contentPath(digest)); err != nil && absent == nil {
		return nil // Windows cannot replace a file that is being read
	}
	return explain(err)
}

// Open implements port.History.
func (s *Store) Open(digest domain.Digest) (io.ReadCloser, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if body, ok := s.batch.bodies[digest]; ok {
		return io.NopCloser(bytes.NewReader(body)), nil
	}
	var content io.ReadCloser
	err := s.use(ifPresent, func(db *database) error {
		var place int64
		var body []byte
		_, err := db.query(`SELECT place, data FROM content LEFT JOIN bodies ON id = place WHERE digest = ?`, digest[:]).one(&place, &body)
		switch {
		case err != nil || place == nowhere:
		case place != inFile:
			content = io.NopCloser(bytes.NewReader(body))
		default:
			var file *os.File
			if file, err = os.Open(s.contentPath(digest)); err == nil {
				content = file
			}
		}
		return ignoreMissing(err)
	})
	if err != nil {
		return nil, err
	}
	if content == nil {
		return nil, domain.FileNotFound.Errorf("history does not hold that content")
	}
	return &verifier{content, sha256.New(), digest}, nil
}

// verifier fails the last Read of content that does not match its digest.
type verifier struct {
	io.ReadCloser
	hasher hash.Hash
	want   domain.Digest
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.ReadCloser.Read(p)
	v.hasher.Write(p[:n])
	switch {
	case !errors.Is(err, io.EOF):
		return n, explain(err)
	case domain.Digest(v.hasher.Sum(nil)) != v.want:
		return n, domain.Unavailable.Errorf("the copy of that content in history is damaged, so it cannot be used")
	}
	return n, io.EOF
}

// SetAside implements port.History.
func (s *Store) SetAside(p domain.RelativePath, content io.Reader) (string, error) {
	name := path.Join("set-aside", time.Now().UTC().Format("20060102T150405Z-")+rand.Text()[:8], p.Name())
	target := filepath.Join(s.state, filepath.FromSlash(name))
	err := writeFile(target, content)
	dir := filepath.Dir(target)
	for _, parent := range []string{dir, filepath.Dir(dir), s.state} {
		if err == nil {
			err = explain(statedir.SyncDir(parent))
		}
	}
	if err != nil {
		_ = os.Remove(target)
		_ = os.Remove(dir)
		return "", err
	}
	return name, nil
}

func writeFile(path string, content io.Reader) error {
	file, err := statedir.Open(path, os.O_WRONLY|os.O_EXCL)
	if err != nil {
		return explain(err)
	}
	_, err = fill(file, content)
	return err
}

// fill writes, syncs and closes a file. It returns an error of content's own as it is.
func fill(file *os.File, content io.Reader) (int64, error) {
	defer file.Close()
	size, err := io.CopyBuffer(explainingWriter{file}, struct{ io.Reader }{content}, make([]byte, maxInline))
	if err != nil {
		return 0, err
	}
	return size, explain(file.Sync())
}

type explainingWriter struct{ file *os.File }

func (w explainingWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	return n, explain(err)
}
