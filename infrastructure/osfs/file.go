package osfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// file is a port.File. Its errors, unlike those of os.File, hold no host path.
type file struct {
	reader *reader
	entry  domain.Entry
}

func (f *file) Entry() domain.Entry { return f.entry }

func (f *file) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := f.reader.ReadAt(buffer, offset)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	return n, explain(err, f.entry.Path)
}

func (f *file) Close() error { return explain(f.reader.Close(), f.entry.Path) }

// Create implements port.FileSystem.
func (r *Repository) Create(p domain.RelativePath, content io.Reader, attributes port.Attributes) (domain.Entry, error) {
	mode := attributes.Mode
	if attributes.ExactMode {
		mode = 0o600 // nobody else may open it until it has its owner and its own mode
	}
	f, err := r.driver.create(p, mode)
	if err != nil {
		return domain.Entry{}, r.unlessRootIsGone(explain(err, p))
	}
	defer f.Close() // Sync has by then reported what Close could
	if !attributes.Like.IsRoot() {
		r.driver.inherit(f, attributes.Like)
	}
	if err := fill(f, p, content); err != nil {
		return domain.Entry{}, err
	}
	if !attributes.Modified.IsZero() {
		_ = r.driver.setModified(f, p, attributes.Modified) // a file system that keeps no times still gets the content
	}
	entry, err := finish(f, attributes)
	entry.Path = p
	return entry, explain(err, p)
}

// finish sets the mode last, because writing and a change of owner both clear setuid and setgid.
func finish(f *os.File, attributes port.Attributes) (domain.Entry, error) {
	if attributes.ExactMode {
		// FAT and some network file systems have no modes, and refuse to set one.
		if err := f.Chmod(attributes.Mode); err != nil && !lacksModes(err) {
			return domain.Entry{}, err
		}
	}
	if err := syncNew(f); err != nil {
		return domain.Entry{}, err
	}
	return describeFile(f)
}

// Append implements port.FileSystem.
func (r *Repository) Append(p domain.RelativePath, content io.Reader) error {
	f, err := r.openUnshared(p)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := fill(f, p, content); err != nil {
		return err
	}
	return explain(f.Sync(), p)
}

// Truncate implements port.FileSystem.
func (r *Repository) Truncate(p domain.RelativePath, size int64) error {
	f, err := r.openUnshared(p)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Truncate(size); err != nil {
		return explain(err, p)
	}
	return explain(f.Sync(), p)
}

// openUnshared counts links on the open file, where no swap of names can mislead it.
func (r *Repository) openUnshared(p domain.RelativePath) (*os.File, error) {
	f, err := r.driver.openToAppend(p)
	if err != nil {
		return nil, explain(err, p)
	}
	entry, err := describeFile(f)
	if err == nil {
		err = requireFile(entry)
	}
	if err == nil && entry.Shared {
		err = errShared
	}
	if err != nil {
		_ = f.Close()
		return nil, explain(err, p)
	}
	return f, nil
}

const bufferSize = 128 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// fill copies content into f. It explains the disk's errors and passes content's own through.
func fill(f *os.File, p domain.RelativePath, content io.Reader) error {
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	_, err := io.CopyBuffer(explainingWriter{f, p}, content, buffer[:])
	return err
}

type explainingWriter struct {
	file *os.File
	path domain.RelativePath
}

func (w explainingWriter) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	return n, explain(err, w.path)
}

// Chmod implements port.FileSystem.
func (r *Repository) Chmod(p domain.RelativePath, mode fs.FileMode) error {
	return explain(r.driver.chmod(p, mode), p)
}
