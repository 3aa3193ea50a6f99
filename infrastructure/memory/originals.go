package memory

import (
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Originals is a port.Originals. Make one with Originals{}.
type Originals map[string][]port.Original

// Keep implements port.Originals.
func (o Originals) Keep(key string, originals []port.Original) error {
	o[key] = slices.Clone(originals)
	return nil
}

// Take implements port.Originals.
func (o Originals) Take(key string) ([]port.Original, error) {
	originals, ok := o[key]
	if !ok {
		return nil, domain.FileNotFound.Errorf("nothing was kept before this edit")
	}
	delete(o, key)
	return originals, nil
}
