package port

import "github.com/mcpsandbox/mcp-sandbox/domain"

// Originals keeps what paths held before another program edits them, until it has. The two halves may come from
// different processes. Its callers hold the Journal's lock.
type Originals interface {
	// Keep saves the originals of one edit, in place of any that the key had. It may drop those that nobody took for a day.
	Keep(key string, originals []Original) error

	// Take returns what a key has, in order, and forgets it. It fails with FileNotFound.
	Take(key string) ([]Original, error)
}

// Original is one path before an edit.
type Original struct {
	Path     domain.RelativePath
	State    domain.State // a file's Digest is zero if its content was too large to keep
	Modified int64        // as a Step has it
	Content  []byte
}
