package brokered

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Past the system's limit on watches, an exact measure of the root looks at every file. Before a run it is enough to look
// at new names, and at what the sandbox itself has written. A file that the person has grown in place counts a little later.
const (
	exactEvery  = time.Minute
	maxSuspects = 10_000
)

// usage is what the index may not know of the root's size.
type usage struct {
	exactAt  time.Time
	suspects disk.PathSet // directories
}

func (u *usage) suspect(dirs iter.Seq[domain.RelativePath]) {
	if u.exactAt.IsZero() {
		return
	}
	for dir := range dirs {
		u.suspects[dir] = true
	}
	if len(u.suspects) > maxSuspects {
		*u = usage{}
	}
}

func (t *Tracker) suspectAppends(steps []domain.Step) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, step := range steps {
		if step.Action == domain.Append || step.Action == domain.Truncate {
			t.usage.suspect(slices.Values([]domain.RelativePath{step.Path.Parent()}))
		}
	}
}

// measure brings the index up to date for a run that is about to start.
func (t *Tracker) measure(ctx context.Context) (err error) {
	t.mu.Lock()
	before := t.usage
	suspects := slices.Collect(maps.Keys(before.suspects))
	for _, r := range t.live {
		suspects = slices.AppendSeq(suspects, maps.Keys(r.ledger.writtenDirs))
	}
	exact := time.Since(before.exactAt) > exactEvery
	t.usage.suspects = disk.PathSet{}
	if exact {
		t.usage.exactAt = time.Now()
	}
	t.mu.Unlock()
	if exact {
		err = t.parts.Index.Refresh(ctx)
	} else {
		err = disk.Skim(ctx, t.parts.Index, suspects)
	}
	if err != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.usage = usage{}
	}
	return err
}
