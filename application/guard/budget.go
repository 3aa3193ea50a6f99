package guard

import (
	"context"

	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

type budgetKey struct{}

// WithBudget returns a context whose results hold no more than the caller can take. It cannot raise the limit on output.
func WithBudget(ctx context.Context, budget text.Budget) context.Context {
	return context.WithValue(ctx, budgetKey{}, budget)
}

// Budget returns how much text fits in the result of a call.
func (g *Guard) Budget(ctx context.Context) text.Budget {
	budget, _ := ctx.Value(budgetKey{}).(text.Budget)
	if budget.Bytes <= 0 || budget.Bytes > g.limits.MaxOutput {
		budget.Bytes = g.limits.MaxOutput
	}
	return budget
}
