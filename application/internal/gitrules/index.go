package gitrules

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
)

// Staged is what an index says, without the file times and caches that git refreshes whenever it looks.
type Staged struct {
	entries []indexEntry
	shared  string // of a split index: the other file, and which of its entries count
	cached  []ID   // trees, and the sides of resolved conflicts
}

type indexEntry struct {
	path  string
	id    ID
	mode  uint32
	flags uint32 // its stage, and whether it is skipped or only intended
}

const (
	submoduleMode = 0o160000
	extendedFlag  = 0x4000
	intendedFlag  = 0x2000 << 16
	nameLength    = 0xfff
	maxIndexPath  = 4096
)

// ParseIndex reads versions 2 to 4 of git's index, and reports whether the data is one.
func ParseIndex(data []byte, idSize int) (staged Staged, ok bool) {
	r := &reader{rest: data[:max(0, len(data)-idSize)]} // a checksum ends it
	mark, version, count := string(r.take(4)), r.number(4), r.number(4)
	if mark != "DIRC" || version < 2 || version > 4 {
		return staged, false
	}
	var entry indexEntry
	// An entry of version 4 can repeat thousands of bytes of the path before it in one.
	for room := min(8*len(data)+1<<20, MaxRecord); count > 0 && !r.failed; count-- {
		entry = r.entry(version, idSize, entry.path)
		if room -= len(entry.path); room < 0 {
			return Staged{}, false
		}
		staged.entries = append(staged.entries, entry)
	}
	for len(r.rest) > 0 {
		name := string(r.take(4))
		body := &reader{rest: r.take(int(r.number(4)))}
		switch name {
		case "link":
			staged.shared = string(body.rest)
		case "TREE":
			staged.cached = append(staged.cached, body.trees(idSize)...)
		case "REUC":
			staged.cached = append(staged.cached, body.resolved(idSize)...)
		}
	}
	return staged, !r.failed
}

// Equal reports whether a commit from either would be the same.
func (s Staged) Equal(other Staged) bool {
	return s.shared == other.shared && slices.Equal(s.entries, other.entries)
}

// tracks reports whether a path, as seen from the top of the work tree, is staged.
func (s Staged) tracks(path string) bool {
	_, found := slices.BinarySearchFunc(s.entries, path, func(entry indexEntry, path string) int { return strings.Compare(entry.path, path) })
	return found
}

// IDs returns the objects that the repository must have.
func (s Staged) IDs() []ID {
	ids := slices.Clone(s.cached)
	for _, entry := range s.entries {
		if entry.mode != submoduleMode && entry.flags&intendedFlag == 0 {
			ids = append(ids, entry.id)
		}
	}
	return ids
}

// reader gives nothing once it has run past the end.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) take(size int) (taken []byte) {
	if size < 0 || size > len(r.rest) {
		r.rest, r.failed = nil, true
		return nil
	}
	taken, r.rest = r.rest[:size], r.rest[size:]
	return taken
}

func (r *reader) number(size int) uint32 {
	var padded [4]byte
	copy(padded[4-size:], r.take(size))
	return binary.BigEndian.Uint32(padded[:])
}

func (r *reader) until(end byte) string {
	text := r.take(bytes.IndexByte(r.rest, end))
	r.take(1)
	return string(text)
}

func (r *reader) id(size int) ID { return ID(hex.EncodeToString(r.take(size))) }

func (r *reader) entry(version uint32, idSize int, previous string) (entry indexEntry) {
	const timesAndInode, ownerAndSize = 24, 12
	start := len(r.rest)
	r.take(timesAndInode)
	entry.mode = r.number(4)
	r.take(ownerAndSize)
	entry.id = r.id(idSize)
	if entry.flags = r.number(2) &^ nameLength; entry.flags&extendedFlag != 0 {
		entry.flags |= r.number(2) << 16
	}
	if version < 4 {
		entry.path = r.until(0)
		r.take((8 - (start-len(r.rest))%8) % 8)
		return entry
	}
	// Version 4 says how much of the path before it to drop, and what to add.
	digit := r.number(1)
	drop := int(digit & 0x7f)
	for digit&0x80 != 0 && drop <= maxIndexPath {
		digit = r.number(1)
		drop = (drop+1)<<7 | int(digit&0x7f)
	}
	entry.path = previous[:max(0, len(previous)-drop)] + r.until(0)
	r.failed = r.failed || drop > len(previous) || len(entry.path) > maxIndexPath
	return entry
}

func (r *reader) trees(idSize int) (ids []ID) {
	for len(r.rest) > 0 {
		r.until(0)
		if isStale := strings.HasPrefix(r.until('\n'), "-"); !isStale {
			ids = append(ids, r.id(idSize))
		}
	}
	return ids
}

func (r *reader) resolved(idSize int) (ids []ID) {
	for len(r.rest) > 0 {
		r.until(0)
		for _, mode := range []string{r.until(0), r.until(0), r.until(0)} {
			if mode == "0" {
				continue
			}
			if id := r.id(idSize); mode != "160000" {
				ids = append(ids, id)
			}
		}
	}
	return ids
}
