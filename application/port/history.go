package port

import (
	"io"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// History stores changes, the checkpoint, and the content that both refer to, for all processes on one root.
//
// Callers hold the Journal's lock from a Put until the Commit or Abandon that follows it, and around
// Discard; the other methods may run at any time. Any method fails with Unavailable if the disk is
// full or the store was written by a newer version.
type History interface {
	ContentReader
	HistoryWriter
	ChangeReader
	CheckpointReader

	// Notices returns, once, what the user should be told: that a damaged store was set aside, say.
	Notices() []string
}

// ContentReader is the part of a History that gives stored content back.
type ContentReader interface {
	// Capacity returns the bytes that changes may take up, and 0 if none are kept.
	// The checkpoint's content is not counted; the guard holds it to the same figure.
	Capacity() int64

	// Open reads stored content. It fails with FileNotFound, and the last Read fails with
	// Unavailable if the content does not match its digest.
	Open(digest domain.Digest) (io.ReadCloser, error)
}

// HistoryWriter is the part of a History that stores things.
type HistoryWriter interface {
	// Put stores content, once however often it is put. size is a hint. The content can be opened at
	// once, and is dropped by the next Commit or Abandon unless something then refers to it.
	Put(content io.Reader, size int64) (domain.Digest, error)

	// Commit saves the record atomically, then drops the oldest changes that exceed the capacity,
	// but never the one just saved. A step may name content that was never put.
	// If the store was lost since the last CheckpointVersion, the snapshots, which would be a partial
	// checkpoint, are dropped, and the receipt's version is one that no checkpoint has.
	Commit(record Record) (Receipt, error)

	// Abandon drops what was put since the last Commit.
	Abandon()

	// Discard removes the newest change if it was committed with this token. Ids are never used twice.
	Discard(token string) error

	// SetAside keeps content too large for history as a plain file that is never pruned,
	// and returns its name within the state directory.
	SetAside(p domain.RelativePath, content io.Reader) (string, error)
}

// ChangeReader is the part of a History that lists changes.
type ChangeReader interface {
	// Change returns one change. It fails with FileNotFound.
	Change(id domain.ChangeID) (domain.Change, error)

	// Changes returns up to limit changes older than before, newest first. Zero starts at the newest.
	Changes(before domain.ChangeID, limit int) ([]domain.Change, error)
}

// CheckpointReader is the part of a History that gives the checkpoint back.
type CheckpointReader interface {
	// CheckpointVersion returns a value that differs whenever the checkpoint does, even in a new store.
	CheckpointVersion() (int64, error)

	// Checkpoint returns every snapshot, in any order.
	Checkpoint() ([]Snapshot, error)
}

// Record is what one Commit saves.
type Record struct {
	Change    domain.Change // left out if it has no steps; ID and UndoneBy are ignored
	Token     string        // see Discard
	Snapshots []Snapshot    // updates to the checkpoint; one of a Missing state removes its path
}

// Receipt is the outcome of a Commit.
type Receipt struct {
	ID                domain.ChangeID // 0 if the record held no change
	CheckpointVersion int64
}

// Snapshot is one path in the checkpoint. A file whose Digest is zero has no stored content.
type Snapshot struct {
	Path  domain.RelativePath
	State domain.State
	Stamp domain.Stamp
}
