package main

import (
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/sandboxtest"
)

func TestRotate(t *testing.T) {
	box := sandboxtest.New(t, domain.Rules{})
	box.Files.Put("app.log", "hello")
	var root domain.RelativePath

	_, err := Rotate(t.Context(), box.Guard, root.Child("app.log"), root.Child(".env"))
	require.ErrorIs(t, err, domain.Forbidden)

	_, err = Rotate(t.Context(), box.Guard, root.Child("app.log"), root.Child("old.log"))
	require.NoError(t, err)
	require.Equal(t, map[string]string{"app.log": "", "old.log": "hello"}, box.Files.Dump())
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
