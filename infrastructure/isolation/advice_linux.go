//go:build amd64 || arm64

package isolation

import (
	"context"
	"slices"
	"strconv"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Explain implements port.Advisor.
func (i *Isolator) Explain(complaints port.Complaints) (notices []domain.Notice) {
	s, err := i.site()
	if err != nil {
		return nil
	}
	notices = s.machine.Explain(complaints)
	if len(complaints.Ports) > 0 {
		closed := slices.DeleteFunc(listening("self"), func(port int) bool {
			return !slices.Contains(complaints.Ports, port) || slices.Contains(i.options.HostPorts, port) || slices.Contains(i.options.PublishPorts, port)
		})
		if len(closed) > 0 {
			notices = append(notices, domain.Notice{Kind: domain.HostPortsClosed, Names: numerals(closed)})
		}
	}
	return notices
}

func numerals(numbers []int) (names []string) {
	for _, number := range numbers {
		names = append(names, strconv.Itoa(number))
	}
	return names
}

// Diagnose implements port.Advisor.
func (i *Isolator) Diagnose(ctx context.Context, tools []string) []domain.Notice {
	i.mu.Lock()
	pool, err := i.poolFor(ctx, nil)
	i.mu.Unlock()
	if err != nil {
		return nil
	}
	s, _ := i.site() // the pool has one
	return s.machine.Diagnose(tools, pool.overlays)
}
