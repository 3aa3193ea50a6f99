package audit

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"sync"

	"github.com/rs/zerolog"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

// generations is how many full files are kept, as NAME.1 (the newest) and so on.
const generations = 4

// Files returns every name that a log at path may use, so that they can all be kept private.
func Files(path string) []string {
	r := rotatingFile{path: path}
	names := []string{path, r.lock()}
	for n := range generations + 1 {
		names = append(names, r.generation(n))
	}
	return names
}

// rotatingFile appends each line in one write, which keeps the lines of several processes apart.
type rotatingFile struct {
	path  string
	limit int64
	log   zerolog.Logger

	mu       sync.Mutex
	file     *os.File
	identity os.FileInfo
	failing  bool // the last line met a failure, which has been reported
	torn     bool // the last line was cut short
}

// Write never fails, because zerolog would print each failure to stderr in a format of its own.
func (r *rotatingFile) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var err error
	if runtime.GOOS == "windows" {
		err = r.writeAlone(line)
	} else {
		err = errors.Join(r.prepare(func() error { return statedir.Exclusively(r.lock(), r.rotate) }), r.append(line))
	}
	if err != nil && !r.failing {
		r.log.Warn().Err(err).Msg("cannot write the audit log; check MCP_SANDBOX_AUDIT_LOG")
	}
	r.failing = err != nil
	return len(line), nil
}

// writeAlone takes the lock for each line and keeps nothing open, because on Windows a file cannot be
// renamed while it is open, nor opened while it is renamed.
func (r *rotatingFile) writeAlone(line []byte) error {
	locked := false
	err := statedir.Exclusively(r.lock(), func() error {
		locked = true
		return errors.Join(r.prepare(r.rotate), r.append(line), r.release())
	})
	if locked {
		return err
	}
	return errors.Join(err, r.append(line), r.release())
}

// prepare lets go of a file that was rotated or deleted, and rotates one that is full.
func (r *rotatingFile) prepare(rotate func() error) error {
	now, err := os.Lstat(r.path)
	if err == nil && !now.Mode().IsRegular() {
		return nil // a link, pipe or device is its owner's to manage
	}
	if err == nil && now.Size() >= r.limit {
		return errors.Join(r.release(), rotate())
	}
	if r.file != nil && (now == nil || !os.SameFile(now, r.identity)) {
		return r.release()
	}
	return nil
}

func (r *rotatingFile) rotate() error {
	if now, _ := os.Lstat(r.path); now == nil || now.Size() < r.limit {
		return nil // another process was first
	}
	// The live file moves first: if it cannot, the older ones must not be pushed out.
	if err := os.Rename(r.path, r.generation(0)); err != nil {
		return err
	}
	for n := generations; n > 0; n-- {
		if err := os.Rename(r.generation(n-1), r.generation(n)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (r *rotatingFile) lock() string { return r.path + ".lock" }

func (r *rotatingFile) generation(n int) string { return r.path + "." + strconv.Itoa(n) }

func (r *rotatingFile) append(line []byte) (err error) {
	if r.file == nil {
		if r.file, err = statedir.Open(r.path, os.O_WRONLY|os.O_APPEND); err != nil {
			return err
		}
		r.identity, _ = r.file.Stat() // without it, the next line opens the file again
	}
	if r.torn {
		line = append([]byte{'\n'}, line...)
	}
	n, err := r.file.Write(line)
	if n > 0 {
		r.torn = line[n-1] != '\n'
	}
	return err
}

// Close closes the file; a later line opens it again.
func (r *rotatingFile) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.release()
}

func (r *rotatingFile) release() error {
	file := r.file
	if r.file = nil; file == nil {
		return nil
	}
	return file.Close()
}
