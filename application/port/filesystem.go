// Package port declares what the core needs from the outside world. Adapters in infrastructure
// implement these interfaces, and porttest holds the suites that they must pass.
//
// Errors from a port are domain errors whose messages hold no host path.
package port

import (
	"io"
	"io/fs"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// FileSystem is the repository of the root's files. It knows no policy.
//
// Only Resolve follows links. Every other method takes a resolved path and fails with Forbidden when
// a directory on the way, or a file that it would read or write, has become a link; so a link swapped
// in after a check leads nowhere. Any method may fail with PermissionDenied, and one that writes
// with Unavailable when the disk is full. It is safe for concurrent use.
type FileSystem interface {
	FileReader
	FileWriter
}

// FileReader is the part of a FileSystem that changes nothing.
type FileReader interface {
	// Root returns the root's canonical host path.
	Root() string

	// Locate parses a path as a caller wrote it. An absolute path inside the root, as configured or
	// as resolved, is made relative. It fails with Forbidden or InvalidPath.
	Locate(raw string) (domain.RelativePath, error)

	// Resolve follows every link in p and describes where it ends, under that place's true path.
	// The entry's Kind is Missing if nothing is there. It fails with Forbidden if p ends outside the
	// root, whether or not anything is there, and with InvalidPath on a loop of links.
	Resolve(p domain.RelativePath) (domain.Entry, error)

	// Stat describes p itself, even if it is a link. The entry's Kind is Missing if nothing is there,
	// which includes a path beneath a file.
	Stat(p domain.RelativePath) (domain.Entry, error)

	// ReadLink returns a link's target as it was written. It fails with FileNotFound.
	ReadLink(p domain.RelativePath) (string, error)

	// List describes a directory's entries, sorted by name; Created may be left out.
	// It fails with FileNotFound.
	List(dir domain.RelativePath) ([]domain.Entry, error)

	// Names is a quicker List that gives only each entry's Path and Kind.
	Names(dir domain.RelativePath) ([]domain.Entry, error)

	// Open opens a regular file for reading, and never blocks. It fails with FileNotFound,
	// InvalidArgument for a directory, and Forbidden for a FIFO, socket or device.
	Open(p domain.RelativePath) (File, error)

	// CheckWritable fails with PermissionDenied if the file is marked read-only or this user may not
	// write it. Replacing a file needs no such right, so the guard asks first.
	CheckWritable(p domain.RelativePath) error
}

// FileWriter is the part of a FileSystem that changes the root.
type FileWriter interface {
	// Create writes a new file, syncs it and describes it. It fails with AlreadyExists, with
	// FileNotFound if the parent is missing, or with content's own error. A failure may leave part of the file.
	// The content is on the disk before any later rename is, and is sure to be there only after the next SyncDir.
	Create(p domain.RelativePath, content io.Reader, attributes Attributes) (domain.Entry, error)

	// Append adds to the end of an existing file and syncs it. A failure may leave part of the content.
	// It and Truncate fail with Conflict on a file that has other hard links.
	Append(p domain.RelativePath, content io.Reader) error

	// Truncate cuts a file to size and syncs it.
	Truncate(p domain.RelativePath, size int64) error

	// Mkdir makes one directory with the default mode. It fails with AlreadyExists or FileNotFound.
	Mkdir(p domain.RelativePath) error

	// Symlink makes p a link to target, which is not checked. It fails with AlreadyExists or FileNotFound.
	Symlink(p domain.RelativePath, target string) error

	// Chmod sets the mode of a file or directory exactly.
	Chmod(p domain.RelativePath, mode fs.FileMode) error

	// HardLink gives a file a second name. Some file systems cannot, so callers need another way.
	HardLink(from, to domain.RelativePath) error

	// Rename moves an entry of any kind. It fails with FileNotFound, or AlreadyExists rather than replace.
	Rename(from, to domain.RelativePath) error

	// Replace atomically renames a file or link over whatever file or link is at to. When both are
	// names of one file, from may remain.
	Replace(from, to domain.RelativePath) error

	// Remove removes a file, a link or an empty directory. A missing path is no error.
	// It fails with NotEmpty.
	Remove(p domain.RelativePath) error

	// RemoveAll removes p and all beneath it, read-only directories too. A missing path is no error.
	RemoveAll(p domain.RelativePath) error

	// SyncDir makes a directory's entries durable.
	SyncDir(dir domain.RelativePath) error
}

// File is an open regular file.
type File interface {
	io.ReaderAt
	io.Closer
	// Entry describes the file as it was when opened; Created may be left out.
	Entry() domain.Entry
}

// Attributes is what a new file gets besides its content.
type Attributes struct {
	Mode      fs.FileMode
	ExactMode bool // false lets the umask narrow Mode
	// Like names a file whose owner and extended attributes are copied, where permitted. The root means none.
	Like     domain.RelativePath
	Modified time.Time // zero is now
}
