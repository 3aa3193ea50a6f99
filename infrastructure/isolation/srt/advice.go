//go:build unix

package srt

import (
	"context"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Explain implements port.Advisor. It names no port, since this tier has no setting that opens one.
func (i *Isolator) Explain(complaints port.Complaints) []domain.Notice {
	s, err := i.site()
	if err != nil {
		return nil
	}
	return s.machine.Explain(complaints)
}

// Diagnose implements port.Advisor.
func (i *Isolator) Diagnose(_ context.Context, tools []string) []domain.Notice {
	s, err := i.site()
	if err != nil {
		return nil
	}
	return s.machine.Diagnose(tools, false)
}
