package domain

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"slices"
	"time"
)

// Door is the way a call came in.
type Door string

// The doors.
const (
	FileDoor    Door = "file"
	CommandDoor Door = "command"
	PythonDoor  Door = "python"
	OwnerDoor   Door = "owner" // the person approves a held change or a protected write, or takes an approval back
)

// Digest is the SHA-256 of some content. The zero Digest means that the content was never read.
type Digest [sha256.Size]byte

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// IsZero reports whether the content is unknown.
func (d Digest) IsZero() bool { return d == Digest{} }

// UnknownDigest stands for content that could not be read or kept. No file has it, so a step that starts
// or ends in it is undone only by force.
func UnknownDigest() Digest { return Digest(bytes.Repeat([]byte{0xff}, sha256.Size)) }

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
	// Modified is the modification time of the file that a Set removed or replaced, in nanoseconds since 1970,
	// and zero if it is not known. The Inverse keeps it, as the time to give back.
	Modified int64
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

// OnlyChangesMode reports whether the step leaves a file's content as it is, so that history needs none of it.
func (s Step) OnlyChangesMode() bool {
	after := s.After
	after.Mode = s.Before.Mode
	return s.Action == Set && s.Before.Kind == File && s.Before == after && s.Before.Mode != s.After.Mode
}

// IsLost reports whether the step removed or replaced a file whose content history did not keep.
func (s Step) IsLost() bool {
	return s.Action == Set && s.Before.Kind == File && (s.Before.Digest == UnknownDigest() || s.Before.Digest.IsZero() && !s.OnlyChangesMode())
}

// Origin returns where the entry was before the step.
func (s Step) Origin() RelativePath {
	if s.Action == Move {
		return s.From
	}
	return s.Path
}

// Touches reports whether the step is at or beneath one of the paths, or moves a directory above one. No paths stand for all.
func (s Step) Touches(paths ...RelativePath) bool {
	return len(paths) == 0 || slices.ContainsFunc(paths, func(path RelativePath) bool {
		return s.Path.Within(path) || s.Action == Move && (s.From.Within(path) || path.Within(s.Path) || path.Within(s.From))
	})
}

// Growth returns the bytes that the steps add to the root.
func Growth(steps ...Step) (bytes int64) {
	for _, step := range steps {
		if step.Action != Move {
			bytes += step.After.Size - step.Before.Size
		}
	}
	return bytes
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

	TooLarge bool       // its old content did not fit in history, so only a forced undo takes back the rest
	Revert   bool       // it took away what a command wrote against the rules, or what had filled the disk
	Unsure   bool       // it was found by comparing, with no lock held, so some steps may be the person's
	Undoes   []ChangeID // of an undo: the changes it took back
	UndoneBy []ChangeID // every later undo that names it; one that was itself undone no longer counts
	Parts    []Part     // of an undo: those of the Undoes that it took back only in part

	Run        string // names the command or job that made it, if that is known
	SizeBefore int64  // of the whole root, if that was measured
	Twin       Twin   // of one half of a move between two roots, or of the undo of one
}

// Twin names the change in another root that belongs with this one. The zero Twin is none.
type Twin struct {
	Root string // its host path
	Key  string // which both changes bear
}

// Part is some steps of a change, by their places in it.
type Part struct {
	Change ChangeID
	Steps  []int
}
