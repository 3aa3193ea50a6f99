// Package application holds the use cases, grouped in files by what a user does. They reach the root
// only through the guard, return data, and know nothing of MCP.
package application

import (
	"context"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// App is every use case on one root. It is safe for concurrent use.
type App struct {
	Files    *Files
	History  *History
	Commands *Commands
	Jobs     *Jobs
	Outputs  *Outputs
	Python   *Python
	Held     *Held

	guard *guard.Guard
}

// Files is the use cases of the file door.
type Files struct {
	guard *guard.Guard
}

// New returns the use cases that work through g. With a nil python, that door is unavailable.
func New(g *guard.Guard, python *guard.Python) *App {
	if python == nil {
		python = guard.NewPython(g, nil, domain.PythonRules{})
	}
	jobs := newJobs(g)
	outputs := &Outputs{guard: g, jobs: jobs}
	return &App{
		Files:    &Files{guard: g},
		History:  &History{guard: g},
		Commands: &Commands{guard: g, outputs: outputs},
		Jobs:     jobs,
		Outputs:  outputs,
		Python:   &Python{door: python, guard: g},
		Held:     &Held{guard: g},
		guard:    g,
	}
}

// Close ends the jobs and records their last changes. Call it before closing the adapters.
func (a *App) Close() { a.Jobs.close() }

// Locate parses a path as a caller wrote it for the named operation, making an absolute path inside the root relative.
func (a *App) Locate(ctx context.Context, operation, raw string) (domain.RelativePath, error) {
	return a.guard.Locate(ctx, operation, raw)
}

// Guard returns the guard that the use cases work through, for a use case of your own.
func (a *App) Guard() *guard.Guard { return a.guard }

// Root returns the root's canonical host path.
func (a *App) Root() string { return a.guard.Root() }

// Rules returns the rules in force.
func (a *App) Rules() domain.Rules { return a.guard.Policy().Rules() }

// Limits returns the limits in force.
func (a *App) Limits() domain.Limits { return a.guard.Limits() }

func runRead(ctx context.Context, g *guard.Guard, name string, use func(*guard.View) error) error {
	return g.Read(call.WithoutNesting(ctx), name, use)
}

func runUpdate(ctx context.Context, g *guard.Guard, name string, use func(*guard.Tx) error) (domain.Change, error) {
	return g.Update(call.WithoutNesting(ctx), name, use)
}
