//go:build unix

package gitview

import (
	"context"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// ShowSettings is Show for a tier whose masks have no content.
func (g *Git) ShowSettings(request *message.Request, ours []string) (*Commits, error) {
	return (&Git{machine: g.machine}).Show(context.Background(), request, ours, nil)
}
