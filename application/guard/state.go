package guard

import (
	"crypto/sha256"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// stateOf is the part of a State that needs no reading: all but a file's digest and a link's target.
func stateOf(entry domain.Entry) domain.State {
	if entry.Kind == domain.Missing || entry.Kind == domain.Link {
		return domain.State{Kind: entry.Kind}
	}
	return domain.State{Kind: entry.Kind, Mode: entry.Mode, Size: entry.Size}
}

// digestOf hashes a file from an offset to its end.
func (g *Guard) digestOf(path domain.RelativePath, from int64) (domain.Digest, error) {
	return g.digestOfRange(path, from, math.MaxInt64)
}

func (g *Guard) digestOfRange(path domain.RelativePath, from, to int64) (digest domain.Digest, err error) {
	file, err := g.ports.Files.Open(path)
	if err != nil {
		return digest, err
	}
	defer file.Close()
	size := max(0, min(to, file.Entry().Size)-from)
	hash := sha256.New()
	if _, err := io.CopyBuffer(hash, io.NewSectionReader(file, from, size), make([]byte, min(size+1, 256<<10))); err != nil {
		return digest, err
	}
	hash.Sum(digest[:0])
	return digest, nil
}

// holds reports whether an entry has the kind and content of a state, whatever its mode.
// Content that was never read is compared by its size.
func (g *Guard) holds(entry domain.Entry, state domain.State) (bool, error) {
	switch {
	case entry.Kind != state.Kind || entry.Size != state.Size:
		return false, nil
	case entry.Kind == domain.Link:
		target, err := g.ports.Files.ReadLink(entry.Path)
		return target == state.Target, err
	case entry.Kind == domain.File && !state.Digest.IsZero():
		digest, err := g.digestOf(entry.Path, 0)
		return digest == state.Digest, err
	}
	return true, nil
}

// beneath lists all that a directory holds, parents first, leaving out temporary names.
func (c *call) beneath(dir domain.Entry) ([]domain.Entry, error) {
	if dir.Kind != domain.Directory {
		return nil, nil
	}
	found := []domain.Entry{dir}
	for i := 0; i < len(found); i++ {
		if found[i].Kind != domain.Directory {
			continue
		}
		entries, err := c.ports.Files.List(found[i].Path)
		if err = errors.Join(err, c.ctx.Err()); err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !domain.IsBookkeeping(entry.Path) {
				found = append(found, entry)
			}
		}
	}
	return found[1:], nil
}

// blame rewords an error about a temporary name as one about the path that the caller knows.
func blame(err error, temporary, path domain.RelativePath) error {
	known, ok := errors.AsType[*domain.Error](err)
	if !ok || temporary.IsRoot() || !strings.Contains(known.Message, temporary.Name()) {
		return err
	}
	return known.Code.Wrapf(err, "%s", strings.ReplaceAll(known.Message, temporary.Name(), path.Name()))
}
