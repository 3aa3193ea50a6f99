// Package runs starts a command or a job, supervises it, and has what it wrote turned into a change.
//
// How the writes become known is the business of a Tracker. The two packages beneath this one are the two ways:
// brokered is asked before each write, and compare looks at the root before and after.
package runs

import (
	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/masks"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/txn"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Tracker is a way to learn what runs write. It decides what a run may write, and when it needs the
// root's lock. It is safe for concurrent use.
type Tracker interface {
	// Begin prepares the root for a run, and starts it.
	Begin(c *call.Call, run Run) (Recording, error)

	// Change makes a change that is no run's, such as a file tool's, so that no run is credited with it. It needs the lock.
	Change(c *call.Call, use func(*txn.Txn) error) (domain.Change, error)

	// Recover records what the runs of killed processes have left. It needs the lock.
	Recover(c *call.Call) error

	// HasUnfinished reports, quickly and without the lock, whether there may be anything to recover.
	HasUnfinished() bool
}

// Broker is the Tracker of the write broker.
type Broker interface {
	Tracker

	// ForReading returns what shows held changes to a run that writes nothing, or nil if there are none.
	ForReading() (*port.Brokering, error)
}

// Run is what a Tracker knows of a run that may write.
type Run struct {
	Line    string // the whole command
	Command string // as much of it as is recorded
	Job     bool
	Tier    port.Tier
	Start   func(Terms) error // starts the process
	Report  func(Report)      // may be called from any goroutine, until the Recording has ended
}

// Terms is how a Tracker wants a process started.
type Terms struct {
	Plan      masks.Plan
	Brokering *port.Brokering
	Heartbeat string
}

// Report is what a Tracker has found out about a run.
type Report struct {
	Change  domain.Change // it has no steps if nothing was recorded
	Notices []domain.Notice
	Stop    bool // the run is a job that must not go on
}

// Recording follows one run.
type Recording interface {
	// Check is called again and again while the process lives. An error stops it.
	Check(c *call.Call) error

	// Flush records what a job has written so far, if that needs no waiting. It may be called from any goroutine.
	Flush()

	// End records the rest, once the process has ended. stopped is why it was killed, if it was.
	End(c *call.Call, exitCode int, stopped error) error
}

// readOnly is the Recording of a run that can write nothing.
type readOnly struct{}

func (readOnly) Check(*call.Call) error           { return nil }
func (readOnly) Flush()                           {}
func (readOnly) End(*call.Call, int, error) error { return nil }
