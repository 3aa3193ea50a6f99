package domain

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"time"
)

// Door is the way a call came in.
type Door string

// The doors.
const (
	FileDoor    Door = "file"
	CommandDoor Door = "command"
	PythonDoor  Door = "python"
)

// Digest is the SHA-256 of some content. The zero Digest means that the content was never read.
type Digest [sha256.Size]byte

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// IsZero reports whether the content is unknown.
func (d Digest) IsZero() bool { return d == Digest{} }

// State is all that undo restores about one path. The zero State is a missing path.
type State struct {
	Kind   Kind
	Mode   fs.FileMode
	Size   int64
	Digest Digest // of a file
	Target string // of a link
}

// Action is what a Step does. History stores these numbers, so they never change.
type Action uint8

// The actions.
const (
	// Set takes one path from Before to After: it creates, replaces, removes or changes the mode.
	Set Action = iota + 1
	// Move renames From to Path. After describes what moved; no content is kept.
	Move
	// Append grows a file from Before.Size to After.Size. After.Digest is that of the added bytes alone;
	// Before.Digest is set only if the file was small enough to keep.
	Append
	// Truncate shrinks a file from Before.Size to After.Size. Before.Digest is that of the bytes cut off.
	Truncate
)

// Step is one reversible part of a Change.
type Step struct {
	Action        Action
	Path          RelativePath
	From          RelativePath // of a Move
	Before, After State
}

// Inverse returns the step that takes this one back.
func (s Step) Inverse() Step {
	switch s.Action {
	case Move:
		s.Path, s.From = s.From, s.Path
		return s
	case Append:
		s.Action = Truncate
	case Truncate:
		s.Action = Append
	case Set:
	}
	s.Before, s.After = s.After, s.Before
	return s
}

// Verb says in one word what the step did to its path.
func (s Step) Verb() string {
	switch {
	case s.Action == Move:
		return "moved"
	case s.Action == Append:
		return "appended"
	case s.Before.Kind == Missing:
		return "created"
	case s.After.Kind == Missing:
		return "deleted"
	}
	return "modified"
}

// ChangeID numbers changes from 1, in order. Zero means that nothing was recorded.
type ChangeID int64

// Change is everything that one call did to the root.
type Change struct {
	ID        ChangeID
	Time      time.Time
	Door      Door
	Operation string // what the caller called it, such as a tool's name
	Detail    string // the command line, for a command or a job
	Steps     []Step // in the order they were taken

	TooLarge bool       // its old content did not fit in history, so it cannot be undone
	Revert   bool       // it took back what a command did against the rules
	Undoes   []ChangeID // of an undo: the changes it took back
	UndoneBy []ChangeID // every later undo that names it; one that was itself undone no longer counts
}
