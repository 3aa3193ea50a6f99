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

// maxDelayedOutput is how much of a first try is held back. A command that prints more has not failed to start its work.
const maxDelayedOutput = 64 << 10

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
	if route != command.Fast || g.policy.Rules().ReadOnly || !command.NamesGit(spec.Line) || launch.Stdin != nil || !isCollected(launch.Stdout, launch.Stderr) {
		result, err := g.runner.Run(c, spec)
		return result, route, err
	}
	delayed, first := &delayedOutput{to: launch.Stdout}, spec
	first.Launch.Stdout, first.Launch.Stderr = delayed, delayed
	result, err := g.runner.Run(c, first)
	if err != nil || delayed.released || !hints.GitWantedToWrite(delayed.data.String()) || g.checkMayWrite(c.Ctx) != nil {
		_ = delayed.release() // a writer that fails has its own way to say so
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

// delayedOutput keeps what a first try prints until it is known that there will be no second.
type delayedOutput struct {
	to io.Writer

	mu       sync.Mutex
	data     bytes.Buffer
	released bool
}

func (d *delayedOutput) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.released {
		return d.to.Write(data)
	}
	d.data.Write(data)
	if d.data.Len() > maxDelayedOutput {
		return len(data), d.release()
	}
	return len(data), nil
}

func (d *delayedOutput) release() error {
	d.released = true
	_, err := d.data.WriteTo(d.to)
	return err
}
