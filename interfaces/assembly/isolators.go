package assembly

import (
	"io"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/srt"
)

type closableIsolator interface {
	port.Isolator
	io.Closer
}

// isolatorFor picks the adapter that has the tier which the settings ask for on a system.
func isolatorFor(system string, settings config.Config, policy *domain.Policy, options isolation.Options) closableIsolator {
	if settings.Isolation == srt.TierName || settings.Isolation == "auto" && system == "darwin" {
		return srt.New(srt.Options{
			Options: options, Program: settings.SandboxRuntime, SecretNames: policy.SecretNames(), ProtectedNames: policy.ProtectedNames(),
		})
	}
	return isolation.New(options)
}
