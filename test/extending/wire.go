//go:build wireinject

package main

import (
	"context"

	"github.com/google/wire"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
)

// assemble is the usual sandbox, but for its audit log: StateSet is spelled out without that provider.
func assemble(context.Context, config.Config, assembly.Options, port.Audit) (*application.App, func(), error) {
	panic(wire.Build(assembly.DiskSet, assembly.FindState, assembly.NewHistory, assembly.NewJournal, assembly.ProcessSet, assembly.CoreSet))
}
