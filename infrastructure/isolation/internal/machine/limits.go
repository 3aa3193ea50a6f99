//go:build unix

package machine

import (
	"cmp"
	"fmt"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	defaultMemory  = 4 << 30
	defaultTasks   = 1024
	defaultScratch = 4 << 30
)

// Limits are what a command and its descendants may use. A limit of 0 is its default.
type Limits struct{ Memory, Tasks, Scratch int64 }

func (l Limits) orDefaults() Limits {
	return Limits{cmp.Or(l.Memory, defaultMemory), cmp.Or(l.Tasks, defaultTasks), cmp.Or(l.Scratch, defaultScratch)}
}

// MemoryOf returns the limit of a process that may be sealed, and its words for a port.Exit.
func (l Limits) MemoryOf(sealed *port.Sealed) (limit int64, passed string) {
	limit, setting := l.Memory, "MCP_SANDBOX_MEMORY_LIMIT"
	if sealed != nil && sealed.Memory > 0 {
		limit, setting = sealed.Memory, "MCP_SANDBOX_PYTHON_MEMORY_LIMIT"
	}
	return limit, fmt.Sprintf("the memory limit of %s (%s)", domain.FormatSize(limit), setting)
}

// TasksPassed returns the words for a port.Exit.
func (l Limits) TasksPassed() string {
	return fmt.Sprintf("the limit of %d processes and threads (MCP_SANDBOX_PROCESS_LIMIT)", l.Tasks)
}
