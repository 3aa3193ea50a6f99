package mcpserver

import (
	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
)

// What calls do, as far as the order between them matters.
const (
	readsFiles    schedule.Effects = 1 << iota
	writesFiles                    // briefly, through a file tool
	runsCommand                    // may write anything, for as long as it runs
	startsJob                      // a later call may name the job
	stopsJob                       // a later call must find it stopped
	feedsFirstJob                  // this bit and those above it stand for input to one job each
)

var (
	reading = schedule.Claim{Does: readsFiles, After: writesFiles | runsCommand}
	writing = schedule.Claim{Does: writesFiles, After: readsFiles | writesFiles | runsCommand}
)

func (t *tool) claimFor(app *application.App, values args.Values) schedule.Claim {
	switch {
	case t.claim != nil:
		return t.claim(app, values)
	case t.nature == observes:
		return reading
	}
	return writing
}

// touchesNoFile is the claim of a tool that answers from the settings.
func touchesNoFile(*application.App, args.Values) schedule.Claim { return schedule.Claim{} }
