//go:build !linux || !(amd64 || arm64)

package isolation

import (
	"context"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Isolator is the port.Isolator of a system that has no tier.
type Isolator struct{}

// New returns an isolator that refuses every launch.
func New(Options) *Isolator { return &Isolator{} }

// Supported implements port.Isolator.
func (*Isolator) Supported() bool { return false }

// Tier implements port.Isolator.
func (*Isolator) Tier(context.Context) (port.Tier, error) { return port.Tier{}, unsupported() }

// Start implements port.Isolator.
func (*Isolator) Start(context.Context, port.Launch) (port.Process, error) { return nil, unsupported() }

// Close does nothing.
func (*Isolator) Close() error { return nil }

func unsupported() error {
	return domain.Unavailable.Errorf("the namespaces and landlock tiers need Linux for amd64 or arm64, and nothing runs unconfined; on macOS set MCP_SANDBOX_ISOLATION to auto, and on Windows run the server in WSL 2")
}
