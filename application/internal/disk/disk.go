// Package disk reads the root in the ways that several parts of the core need. It checks no rule.
package disk

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"math"
	"slices"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// OwnerAccess is the mode that lets a directory's owner work in it.
const OwnerAccess fs.FileMode = 0o700

// StateOf is the part of a State that needs no reading: all but a file's digest and a link's target.
func StateOf(entry domain.Entry) domain.State {
	if entry.Kind == domain.Missing || entry.Kind == domain.Link {
		return domain.State{Kind: entry.Kind}
	}
	return domain.State{Kind: entry.Kind, Mode: entry.Mode, Size: entry.Size}
}

// ModifiedOf returns the Modified of a step that removes or replaces the entry.
func ModifiedOf(entry domain.Entry) int64 {
	if entry.Kind != domain.File {
		return 0
	}
	return entry.Stamp.Modified
}

// AttributesOf returns what makes a new file like this one.
func AttributesOf(file domain.Entry) port.Attributes {
	return port.Attributes{Mode: file.Mode, ExactMode: true, Like: file.Path}
}

// Content reads a file up to the size that it had when it was opened.
func Content(file port.File) *io.SectionReader {
	return io.NewSectionReader(file, 0, file.Entry().Size)
}

// Head returns a file's first bytes, up to limit.
func Head(files port.FileReader, path domain.RelativePath, limit int64) ([]byte, error) {
	file, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(Content(file), limit))
}

// StoredHead is Head for content in history.
func StoredHead(history port.ContentReader, digest domain.Digest, limit int64) ([]byte, error) {
	content, err := history.Open(digest)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, limit))
}

// Digest hashes a whole file.
func Digest(files port.FileReader, path domain.RelativePath) (domain.Digest, error) {
	return DigestRange(files, path, 0, math.MaxInt64)
}

// DigestRange hashes the bytes of a file between two offsets.
func DigestRange(files port.FileReader, path domain.RelativePath, from, to int64) (digest domain.Digest, err error) {
	file, err := files.Open(path)
	if err != nil {
		return digest, err
	}
	defer file.Close()
	return DigestOf(io.NewSectionReader(file, from, max(0, min(to, file.Entry().Size)-from)))
}

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// DigestOf hashes all of some content.
func DigestOf(content io.Reader) (digest domain.Digest, err error) {
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	hash := sha256.New()
	if _, err := io.CopyBuffer(hash, content, buffer[:]); err != nil {
		return digest, err
	}
	return domain.Digest(hash.Sum(nil)), nil
}

// DigestUntil is DigestOf that gives up once ctx has ended.
func DigestUntil(ctx context.Context, content io.Reader) (domain.Digest, error) {
	return DigestOf(cancellable{ctx, content})
}

type cancellable struct {
	ctx     context.Context
	content io.Reader
}

func (c cancellable) Read(buffer []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.content.Read(buffer)
}

// Holds reports whether an entry has the kind and content of a state, whatever its mode.
// Content that was never read is compared by its size.
func Holds(files port.FileReader, entry domain.Entry, state domain.State) (bool, error) {
	switch {
	case entry.Kind != state.Kind || entry.Size != state.Size:
		return false, nil
	case entry.Kind == domain.Link:
		target, err := files.ReadLink(entry.Path)
		return target == state.Target, err
	case entry.Kind == domain.File && !state.Digest.IsZero():
		digest, err := Digest(files, entry.Path)
		return digest == state.Digest, err
	}
	return true, nil
}

// Beneath lists all that a directory holds, parents first, leaving out temporary names.
func Beneath(ctx context.Context, files port.FileReader, dir domain.Entry) ([]domain.Entry, error) {
	found := []domain.Entry{dir}
	for i := 0; i < len(found); i++ {
		if found[i].Kind != domain.Directory {
			continue
		}
		entries, err := files.List(found[i].Path)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(entries, isBookkeeping)...)
	}
	return found[1:], nil
}

// IsEmpty reports whether a directory holds nothing but temporary names.
func IsEmpty(files port.FileReader, dir domain.RelativePath) (bool, error) {
	entries, err := files.Names(dir)
	return len(slices.DeleteFunc(entries, isBookkeeping)) == 0, err
}

func isBookkeeping(entry domain.Entry) bool { return domain.IsBookkeeping(entry.Path) }

// TotalSize adds up the entries' bytes.
func TotalSize(entries []domain.Entry) (size int64) {
	for _, entry := range entries {
		size += entry.Size
	}
	return size
}

// PathSet is a set of paths.
type PathSet map[domain.RelativePath]bool

// Covers reports whether path or a directory above it, other than the root, is in the set.
func (s PathSet) Covers(path domain.RelativePath) bool {
	for step := range path.Descent() {
		if s[step] {
			return true
		}
	}
	return false
}

// Follow visits the index's entries that changed since the feed was last read; one that went has Kind Missing.
// If the feed does not know which they are, it calls reset and visits them all. visit must not call the index.
func Follow(index port.Index, feed port.Feed, reset func(), visit func(domain.Entry)) {
	paths, all := feed.Take()
	if all {
		reset()
		index.Walk(domain.RelativePath{}, func(entry domain.Entry) bool {
			visit(entry)
			return true
		})
	}
	for _, path := range paths {
		entry := index.Lookup(path)
		entry.Path = path
		visit(entry)
	}
}

// Skim brings the index's names up to date, and the files in the written directories. It does more if it cannot do less.
func Skim(ctx context.Context, index port.Index, written []domain.RelativePath) error {
	if skimmer, ok := index.(port.Skimmer); ok {
		return skimmer.Skim(ctx, written)
	}
	return index.Refresh(ctx)
}
