package domain

import (
	"io/fs"
	"time"
)

// Kind is what a path holds. History stores these numbers, so they never change.
type Kind uint8

// The kinds of entry.
const (
	Missing Kind = iota
	File
	Directory
	Link
	Special // a FIFO, socket or device
)

func (k Kind) String() string {
	return [...]string{"missing", "file", "directory", "link", "special"}[k]
}

// Entry describes one path as the disk has it. A link is described as a link.
type Entry struct {
	Path     RelativePath
	Kind     Kind
	Mode     fs.FileMode // permission, setuid, setgid and sticky bits
	Size     int64       // of a file; 0 for every other kind
	Modified time.Time
	Created  time.Time // zero where unknown
	Shared   bool      // a file with more than one hard link
	Stamp    Stamp
}

// Stamp tells versions of a file apart without reading it: any write gives another Stamp,
// unless it falls in the same tick of the file system's clock.
type Stamp struct {
	Inode    uint64
	Modified int64 // nanoseconds since 1970
	Changed  int64 // the inode's change time, likewise; Modified where the system has none
}
