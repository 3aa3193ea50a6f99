package history

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/space"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

// maxLogged is how much kept content a log takes itself. That spares a small change the making and removing of a directory and a file.
const maxLogged = 64 << 10

func (l *traceLog) keptDir() string { return filepath.Join(l.traces.dir, l.id+keptSuffix) }

func (l *traceLog) keptPath(id int64) string {
	return filepath.Join(l.keptDir(), strconv.FormatInt(id, 10))
}

func (l *traceLog) KeepLocation(id int64) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.hasKept || !l.diedAt.IsZero() {
		if err := os.MkdirAll(l.keptDir(), statedir.DirMode); err != nil {
			return "", explainTrace(err)
		}
		l.hasKept = true
	}
	return l.keptPath(id), nil
}

func (l *traceLog) Keep(id int64, file port.File) error {
	l.Forget(id) // it may be a second name of a file in the root
	size := file.Entry().Size
	if l.loggedBytes+size <= maxLogged {
		return explainTrace(l.keepInLog(id, io.NewSectionReader(file, 0, size)))
	}
	name, err := l.KeepLocation(id)
	if err != nil {
		return err
	}
	kept, err := statedir.Open(name, os.O_WRONLY|os.O_EXCL)
	if err != nil {
		return explainTrace(err)
	}
	if cloner, ok := file.(port.Cloner); !ok || size <= maxInline || cloner.CloneTo(kept.Fd()) != nil {
		_, err = io.CopyBuffer(struct{ io.Writer }{kept}, io.NewSectionReader(file, 0, size), make([]byte, min(size+1, maxInline)))
	}
	if err = errors.Join(err, kept.Close()); err != nil {
		l.Forget(id)
	}
	return explainTrace(err)
}

func (l *traceLog) keepInLog(id int64, file io.Reader) error {
	content, err := io.ReadAll(file)
	if err == nil {
		err = l.append(encodeKept(id, string(content)))
	}
	if err == nil {
		l.remember(id, string(content))
	}
	return err
}

func (l *traceLog) remember(id int64, content string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.logged == nil {
		l.logged = map[int64]string{}
	}
	l.logged[id] = content
	l.loggedBytes += int64(len(content))
}

func (l *traceLog) Forget(id int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if delete(l.logged, id); l.hasKept {
		_ = os.Remove(l.keptPath(id)) // what stays goes with the log
	}
}

// OpenKept prefers a file to content in the log. The file is the newer, since Keep removes it first.
func (l *traceLog) OpenKept(id int64) (io.ReadCloser, int64, error) {
	l.mu.Lock()
	content, isLogged := l.logged[id]
	l.mu.Unlock()
	file, size, err := l.openKeptFile(id)
	if isLogged && errors.Is(err, domain.FileNotFound) {
		return io.NopCloser(strings.NewReader(content)), int64(len(content)), nil
	}
	return file, size, err
}

func (l *traceLog) openKeptFile(id int64) (io.ReadCloser, int64, error) {
	name := l.keptPath(id)
	file, err := openKept(name)
	if errors.Is(err, fs.ErrPermission) && os.Chmod(name, statedir.FileMode) == nil {
		file, err = openKept(name)
	}
	var info fs.FileInfo
	if err == nil {
		if info, err = file.Stat(); err == nil && info.Mode().IsRegular() {
			return keptFile{file}, info.Size(), nil
		}
		file.Close()
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, 0, domain.FileNotFound.Errorf("that content was not kept")
	}
	return nil, 0, explainTrace(err)
}

// keptFile is content that is in the state directory already, so that Put can do without a copy.
type keptFile struct{ *os.File }

// putKept gives a kept file a second name as content if the disk has no room for a copy, and otherwise reports false.
// A copy is safer: a container that has the file mounted can still write it, and nothing shows that.
func (s *Store) putKept(kept keptFile, size int64) (digest domain.Digest, done bool, err error) {
	if size <= maxInline || hasRoomFor(s.state, size) || !isSettled(kept.File) {
		return digest, false, nil
	}
	draft := filepath.Join(s.incoming, rand.Text())
	if err := s.prepareFile(); err != nil {
		return digest, true, err
	}
	if os.MkdirAll(s.incoming, statedir.DirMode) != nil || kept.Chmod(statedir.FileMode) != nil || os.Link(kept.Name(), draft) != nil {
		return digest, false, nil
	}
	defer os.Remove(draft)
	hasher := sha256.New()
	if size, err = io.CopyBuffer(hasher, struct{ io.Reader }{kept}, make([]byte, maxInline)); err == nil {
		err = kept.Sync()
	}
	if err != nil {
		return digest, true, explain(err)
	}
	digest = domain.Digest(hasher.Sum(nil))
	return digest, true, s.finishFile(draft, digest, size)
}

// hasRoomFor leaves as much again, and room for the index's log.
func hasRoomFor(dir string, size int64) bool {
	free, err := space.Free(dir)
	return err != nil || free > 2*size+maxLogSize
}
