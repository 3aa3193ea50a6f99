package porttest

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Audit checks a port.Audit. open returns an empty one, and a way to read back the Operation,
// Paths and Err of what it has recorded, oldest first.
func Audit(t *testing.T, open func(t *testing.T) (audit port.Audit, recorded func() []port.Event)) {
	t.Run("records denials, as they were at the time", func(t *testing.T) {
		audit, recorded := open(t)
		paths := []domain.RelativePath{topLevel(".env")}
		audit.Record(port.Event{Operation: "read_file", Paths: paths, Err: domain.Forbidden.Errorf("it is a secret")})
		paths[0] = topLevel("other")
		events := recorded()
		require.Len(t, events, 1)
		assert.Equal(t, []domain.RelativePath{topLevel(".env")}, events[0].Paths)
		assert.ErrorIs(t, events[0].Err, domain.Forbidden)
	})
	t.Run("keeps each goroutine's events in order", func(t *testing.T) {
		audit, recorded := open(t)
		const each = 100
		var group sync.WaitGroup
		for writer := range 4 {
			group.Go(func() {
				for i := range each {
					audit.Record(port.Event{Operation: fmt.Sprint(writer, i)})
				}
			})
		}
		group.Wait()
		next := map[string]int{}
		for _, event := range recorded() {
			writer, number, _ := strings.Cut(event.Operation, " ")
			require.Equal(t, fmt.Sprint(next[writer]), number)
			next[writer]++
		}
		assert.Equal(t, map[string]int{"0": each, "1": each, "2": each, "3": each}, next)
	})
}
