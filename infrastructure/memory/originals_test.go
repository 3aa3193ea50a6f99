package memory_test

import (
	"testing"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
)

func TestOriginals(t *testing.T) {
	porttest.Originals(t, func(*testing.T) (one, other port.Originals) {
		shared := memory.Originals{}
		return shared, shared
	})
}
