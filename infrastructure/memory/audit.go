package memory

import (
	"slices"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
)

// Audit is a port.Audit that keeps its events for inspection.
type Audit struct {
	mu     sync.Mutex
	events []port.Event
}

// NewAudit returns an empty log.
func NewAudit() *Audit { return &Audit{} }

// Record implements port.Audit.
func (a *Audit) Record(event port.Event) {
	event.Paths, event.Warnings = slices.Clone(event.Paths), slices.Clone(event.Warnings)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.events = append(a.events, event)
}

// Events returns what was recorded, oldest first.
func (a *Audit) Events() []port.Event {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.events)
}
