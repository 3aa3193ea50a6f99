//go:build wireinject

package assembly

import (
	"context"

	"github.com/google/wire"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
)

func assemble(context.Context, config.Config, Options) (*Sandbox, func(), error) {
	panic(wire.Build(DiskSet, StateSet, ProcessSet, CoreSet, wire.Struct(new(Sandbox), "App", "Paths", "StateDir", "closing")))
}
