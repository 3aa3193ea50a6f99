package index

import (
	"maps"
	"slices"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// feedCapacity bounds the memory of a feed that nobody reads.
const feedCapacity = 20_000

type feed struct {
	mu      *sync.Mutex                      // the index's
	changed map[domain.RelativePath]struct{} // nil while the reader must look at everything
}

func (f *feed) add(p domain.RelativePath) {
	if len(f.changed) == feedCapacity {
		f.changed = nil
	}
	if f.changed != nil {
		f.changed[p] = struct{}{}
	}
}

func (f *feed) Take() (paths []domain.RelativePath, all bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	changed := f.changed
	f.changed = map[domain.RelativePath]struct{}{}
	return slices.SortedFunc(maps.Keys(changed), domain.RelativePath.Compare), changed == nil
}
