package history

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

// MayAdopt implements port.Adopter.
func (s *Store) MayAdopt(file port.File) bool {
	_, links := file.(port.Linker)
	return links && file.Entry().Size > maxInline && !file.Entry().Shared && !s.onOtherDisk.Load()
}

// Adopt implements port.Adopter.
func (s *Store) Adopt(file port.File, digest domain.Digest) (_ domain.Digest, ok bool) {
	if !s.MayAdopt(file) || s.prepareFile() != nil || os.MkdirAll(s.incoming, statedir.DirMode) != nil {
		return digest, false
	}
	draft := filepath.Join(s.incoming, rand.Text())
	if err := file.(port.Linker).LinkTo(draft); err != nil {
		s.onOtherDisk.Store(errors.Is(err, syscall.EXDEV))
		return digest, false
	}
	var err error
	size := file.Entry().Size
	if digest == (domain.Digest{}) {
		hasher := sha256.New()
		_, err = io.CopyN(hasher, io.NewSectionReader(file, 0, size), size)
		hasher.Sum(digest[:0])
	}
	// A rollback gives the file back to the root, where it can change. So it may not take the place of content that is needed already.
	_, absent := os.Lstat(s.contentPath(digest))
	if ok = err == nil && absent != nil && s.finishFile(draft, digest, size) == nil; !ok {
		_ = os.Remove(draft)
	}
	return digest, ok
}
