package guard

import (
	"bytes"
	"io"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitrules"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/hints"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/runs"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
)

// A git command that only reads may write all the same: a filter keeps a cache, and a partial clone fetches what it lacks.

// maxHeldOutput is how much of a first try is held back. A command that prints more has not failed to start its work.
const maxHeldOutput = 64 << 10

// routeWritingGit sends git to the sandbox route in a repository where its reading is known to write.
func (g *Guard) routeWritingGit(decision command.Decision, cmd Command) command.Decision {
	if decision.Route == command.Fast && !g.policy.Rules().ReadOnly && command.NamesGit(cmd.String()) && gitrules.WritesToRead(g.judge.Files, cmd.Dir) {
		return command.Decision{Route: command.Sandbox, Reason: "in a repository with LFS or a partial clone, git writes as it reads"}
	}
	return decision
}

// runOnEitherRoute runs a command, and if that is git and fails for want of writing, runs it again on the sandbox route.
// The first try can change nothing, and what it printed is dropped.
func (g *Guard) runOnEitherRoute(c *call.Call, spec runs.Spec, route command.Route) (runs.Result, command.Route, error) {
	launch := spec.Launch
	if route != command.Fast || g.policy.Rules().ReadOnly || !command.NamesGit(c.Event.Command) || launch.Stdin != nil || !isCollected(launch.Stdout, launch.Stderr) {
		result, err := g.runner.Run(c, spec)
		return result, route, err
	}
	held, first := &heldOutput{to: launch.Stdout}, spec
	first.Launch.Stdout, first.Launch.Stderr = held, held
	result, err := g.runner.Run(c, first)
	if err != nil || held.released || !hints.GitWantedToWrite(held.data.String()) || g.checkMayWrite(c.Ctx) != nil {
		_ = held.release() // a writer that fails has its own way to say so
		return result, route, err
	}
	spec.Writes, c.Event.Route, c.Event.Reason = true, string(command.Sandbox), "git turned out to need writing"
	result, err = g.runner.Run(c, spec)
	return result, command.Sandbox, err
}

// isCollected reports whether both streams go to one writer in this process.
func isCollected(stdout, stderr io.Writer) bool {
	return !hints.IsFile(stdout) && hints.AreOne(stdout, stderr)
}

type heldOutput struct {
	to io.Writer

	mu       sync.Mutex
	data     bytes.Buffer
	released bool
}

func (h *heldOutput) Write(data []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.released {
		return h.to.Write(data)
	}
	if h.data.Write(data); h.data.Len() > maxHeldOutput {
		return len(data), h.release()
	}
	return len(data), nil
}

func (h *heldOutput) release() error {
	h.released = true
	_, err := h.data.WriteTo(h.to)
	return err
}
