//go:build !unix

package srt

import (
	"context"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Isolator is the port.Isolator of a system on which sandbox-runtime is not used.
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
	return domain.Unavailable.Errorf("the %s tier exists only on macOS and Linux, and nothing runs unconfined; run the server in WSL 2", TierName)
}
