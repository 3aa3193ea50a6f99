package assembly

import (
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain/hosts"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/osfs"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/proxy"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/python"
)

// newProxy returns nil, which is no network, unless some host is allowed.
func newProxy(settings config.Config, log port.Audit) (isolation.Proxy, error) {
	allowed, err := hosts.Parse(settings.AllowedDomains)
	if err != nil || allowed.Empty() {
		return nil, err
	}
	return proxy.New(allowed, log), nil
}

func newIsolator(
	settings config.Config, paths *osfs.PathSandbox, state stateDir, network isolation.Proxy, options Options, c *closing,
) (port.Isolator, func()) {
	isolator := isolation.New(isolation.Options{
		Root:         paths.SandboxRoot(),
		StateDir:     string(state),
		Tier:         settings.Isolation,
		ReadOnly:     settings.ReadOnly,
		MemoryLimit:  settings.MemoryLimit,
		MaxProcesses: settings.ProcessLimit,
		ScratchLimit: settings.ScratchLimit,
		PassEnv:      settings.PassEnv,
		ReadPaths:    settings.ReadPaths,
		Proxy:        network,
		OneShot:      options.Use != Lasting,
	})
	return isolator, c.later(isolator.Close)
}

func newPython(settings config.Config, g *guard.Guard, isolator port.Isolator, options Options, c *closing) (*guard.Python, func()) {
	runner := python.New(python.Options{
		Interpreter: settings.Python, Root: g.Root(), Memory: settings.PythonMemoryLimit, OneShot: options.Use != Lasting,
	}, isolator)
	return guard.NewPython(g, runner, settings.PythonRules()), c.later(runner.Close)
}
