package mcpserver

import (
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// noticeBudget leaves room beside a payload in every client below.
var noticeBudget = text.Budget{Bytes: 4 << 10, Lines: 90}

// clientBudgets has the clients that cut a long result, by the name that they give. They would drop
// its notice, and with that the exit code and the way to continue. So a payload is kept smaller than they allow.
var clientBudgets = map[string]text.Budget{
	"codex-mcp-client": {Bytes: 7 << 10},               // 12,000 characters, for a model that it does not know
	"opencode":         {Bytes: 45 << 10, Lines: 1900}, // 50 KB and 2,000 lines
}

// budgetFor returns what the client of a request passes on whole.
func (s *Server) budgetFor(request *mcp.CallToolRequest) (budget text.Budget) {
	if request != nil {
		if client := request.ClientInfo(); client != nil {
			budget = clientBudgets[strings.ToLower(client.Name)]
		}
	}
	if s.options.KeepMaxOutput {
		budget.Bytes = 0
	}
	budget.Escapes = true
	return budget
}

func (c *Call) budget() text.Budget { return c.App.Guard().Budget(c.Ctx) }

// keepEnds fits UTF-8 text in a budget by leaving out its middle.
func keepEnds(whole string, budget text.Budget) string {
	const gap = "\n[…]\n"
	if budget.Holds(whole) {
		return whole
	}
	half := budget.Less(len(gap), strings.Count(gap, "\n")).Share(2)
	return half.Head(whole) + gap + half.Tail(whole)
}
