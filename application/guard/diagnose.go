package guard

import (
	"context"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/masks"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Diagnose returns what will not work for the project in the root as it does on the host. It runs no command.
func (g *Guard) Diagnose(ctx context.Context) (notices []domain.Notice) {
	tier, err := g.Tier(ctx)
	if err != nil || g.CheckCommands() != nil {
		return nil
	}
	if advisor, ok := g.ports.Isolator.(port.Advisor); ok {
		notices = advisor.Diagnose(ctx, domain.CacheToolsOf(func(name string) bool {
			entry, _ := g.judge.Files.Stat(domain.RelativePath{}.Child(name))
			return entry.Kind != domain.Missing
		}))
	}
	plan, _ := g.runner.Masks.Plan(g.runner.Masks.Current(), tier, masks.Access{}) // Tier has just made such a plan without an error
	dotenvs := slices.DeleteFunc(slices.Clone(plan.View.Masked), func(path domain.RelativePath) bool {
		breach, _ := plan.RestrictionOver(path)
		return !domain.IsDotenv(path) || breach.Rule != domain.SecretRule
	})
	if len(dotenvs) > 0 && tier.Masks && !tier.BlankMasks {
		notices = append(notices, domain.Notice{Kind: domain.SecretsStoodIn, Paths: dotenvs})
	}
	return notices
}
