//go:build wireinject

package assembly

import (
	"context"

	"github.com/google/wire"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/osfs"
)

func assemble(context.Context, config.Config, Options) (*Sandbox, func(), error) {
	panic(wire.Build(
		newClosing, openRoot, findState, newPolicy,
		osfs.NewRepository, wire.Bind(new(port.FileSystem), new(*osfs.Repository)),
		newIndex, newQuotaReport, newHistory, newJournal, newAudit,
		newProxy, newIsolator, wire.Struct(new(guard.Ports), "*"),
		newGuard, newPython, application.New, newSandbox,
	))
}
