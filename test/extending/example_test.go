// Package extending holds the examples of docs/extending.md, so that they compile and pass.
package extending

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
)

// Rotate moves a log aside and starts an empty one, as one change.
func Rotate(ctx context.Context, g *guard.Guard, log, old domain.RelativePath) (domain.Change, error) {
	return g.Update(ctx, "rotate", func(tx *guard.Tx) error {
		if err := tx.Move(log, old, false); err != nil {
			return err
		}
		return tx.Write(log, nil, guard.WriteOptions{})
	})
}

func TestRotate(t *testing.T) {
	files := memory.NewFileSystem()
	files.Put("app.log", "hello")
	policy, err := domain.NewPolicy(domain.Rules{})
	require.NoError(t, err)
	g := guard.New(policy, domain.Limits{}, nil, guard.Ports{
		Files: files, Index: memory.NewIndex(files), Report: memory.NewQuotaReport(),
		History: memory.NewHistory(1 << 20), Journal: memory.NewJournal(), Audit: memory.NewAudit(),
	})
	var root domain.RelativePath

	_, err = Rotate(t.Context(), g, root.Child("app.log"), root.Child(".env"))
	require.ErrorIs(t, err, domain.Forbidden)

	_, err = Rotate(t.Context(), g, root.Child("app.log"), root.Child("old.log"))
	require.NoError(t, err)
	require.Equal(t, map[string]string{"app.log": "", "old.log": "hello"}, files.Dump())
}

// Recent is a port.Audit that keeps the latest thousand events, for a status page.
type Recent struct {
	mu     sync.Mutex
	events []port.Event
}

func (r *Recent) Record(event port.Event) {
	event.Paths = slices.Clone(event.Paths)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events[max(0, len(r.events)-999):], event)
}

func (r *Recent) Events() []port.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events)
}

func TestRecent(t *testing.T) {
	porttest.Audit(t, func(*testing.T) (port.Audit, func() []port.Event) {
		recent := &Recent{}
		return recent, recent.Events
	})
}
