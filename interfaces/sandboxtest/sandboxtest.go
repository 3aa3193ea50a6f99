// Package sandboxtest puts the core on fakes, for the tests of a use case or a tool.
package sandboxtest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
)

// Sandbox is an empty root in memory. mcpserver.New serves its App.
type Sandbox struct {
	Guard *guard.Guard
	App   *application.App
	Files *memory.FileSystem
	Audit *memory.Audit
}

// New returns a sandbox under these rules, which is closed when the test ends. It has history and the default
// limits, but no commands and no Python. Each change may adjust the guard's Config, to add a fake isolator, say.
func New(t testing.TB, rules domain.Rules, changes ...func(*guard.Config)) *Sandbox {
	t.Helper()
	s := &Sandbox{Files: memory.NewFileSystem(), Audit: memory.NewAudit()}
	policy, err := domain.NewPolicy(rules)
	require.NoError(t, err)
	config := guard.Config{Policy: policy, Ports: guard.Ports{
		Files: s.Files, Index: memory.NewIndex(s.Files, rules.Private...), History: memory.NewHistory(1 << 30), Journal: memory.NewJournal(), Audit: s.Audit,
	}}
	for _, change := range changes {
		change(&config)
	}
	s.Guard, err = guard.Open(config)
	require.NoError(t, err)
	s.App = application.New(s.Guard, nil)
	t.Cleanup(s.App.Close)
	return s
}
