package history

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/codec"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

// originalsLife is how long an edit may wait for the person's approval. Nobody takes the originals of one that they refuse.
const originalsLife = 24 * time.Hour

// Originals implements port.Originals, with a file for each edit.
type Originals struct{ dir string }

// NewOriginals returns the originals in a root's state directory. Nothing is created before the first is kept.
func NewOriginals(stateDir string) *Originals {
	return &Originals{filepath.Join(stateDir, "originals")}
}

func (o *Originals) path(key string) string {
	return filepath.Join(o.dir, fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
}

// Keep implements port.Originals.
func (o *Originals) Keep(key string, originals []port.Original) error {
	o.dropStale()
	var e codec.Encoder
	e.Int(int64(len(originals)))
	for _, original := range originals {
		e.Path(original.Path)
		e.State(original.State)
		e.Int(original.Modified)
		e.Text(string(original.Content))
	}
	err := os.MkdirAll(o.dir, statedir.DirMode)
	if err == nil {
		err = os.WriteFile(o.path(key), e, statedir.FileMode)
	}
	return statedir.Explain("keep a file's old content", err)
}

func (o *Originals) dropStale() {
	entries, _ := os.ReadDir(o.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > originalsLife {
			_ = os.Remove(filepath.Join(o.dir, entry.Name()))
		}
	}
}

// Take implements port.Originals.
func (o *Originals) Take(key string) ([]port.Original, error) {
	const action = "read a file's old content"
	data, err := os.ReadFile(o.path(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, domain.FileNotFound.Errorf("nothing was kept before this edit")
	} else if err != nil {
		return nil, statedir.Explain(action, err)
	}
	d := codec.NewDecoder(data)
	originals := make([]port.Original, d.Count())
	for i := range originals {
		originals[i] = port.Original{Path: d.Path(), State: d.State(), Modified: d.Int(), Content: append([]byte(nil), d.Text()...)}
	}
	return originals, statedir.Explain(action, errors.Join(d.Err(), os.Remove(o.path(key))))
}
