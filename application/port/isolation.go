package port

import (
	"context"
	"io"
	"os"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Isolator starts processes that the kernel confines. There is no unconfined way to start one.
// It is safe for concurrent use, and does no work until Tier or Start is called.
type Isolator interface {
	// Supported reports, without starting anything, whether this system may have a tier at all.
	// If not, Tier starts nothing either, and says why.
	Supported() bool

	// Tier finds the tier, once, by trying the whole set-up. It fails with Unavailable, saying what to do.
	Tier(ctx context.Context) (Tier, error)

	// Start starts a confined process. ctx bounds only the start. It fails with Unavailable if the
	// launch cannot be confined as asked, except that a tier without Masks ignores what it cannot
	// uphold of the view: the guard decides whether that is acceptable.
	Start(ctx context.Context, launch Launch) (Process, error)
}

// Tier describes the confinement in force.
type Tier struct {
	Name   string   // as the settings spell it
	Chosen bool     // named in the settings, which accepts its gaps, and not reached by auto
	Masks  bool     // it can hide or freeze a path inside a tree that it otherwise grants
	Gaps   []string // what it leaves open, a sentence each
	Advice string   // how to reach a stronger tier, if there is one
	// Command is a line for the owner's shell that does what the advice says, even where Tier fails. It may hold host paths.
	Command string

	BlankMasks bool // no mask shows a stand-in, or what git has staged

	Brokers  bool   // it can do a Launch's Brokering
	NoBroker string // why not, if it cannot
}

// Launch is one process to start.
type Launch struct {
	Script string   // a shell command line, or else
	Argv   []string // a program, found on the confined PATH, and its arguments
	Dir    domain.RelativePath
	View   View
	Job    bool // it runs in the background, so the ports that the owner has listed are published for it

	// Brokering, if set, takes the place of the View's Writable and Frozen.
	Brokering *Brokering

	// Granted, if set, reports whether the owner has allowed a host:port that is not listed. It is safe for concurrent use.
	// A tier that cannot confine a process to some hosts ignores it.
	Granted func(host string) bool

	// Heartbeat, if set, is a host file whose time is set when the process ends, even if the server has been killed.
	Heartbeat string

	// Sealed, if set, replaces Dir and View: the process gets no root, no lasting home, no network,
	// no passed variables and no child processes.
	Sealed *Sealed

	// An *os.File is handed to the process itself, so a terminal stays one. A nil Stdin is empty.
	// If Stdout and Stderr are the same writer, it gets both in order.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Sealed is what a process that is cut off from everything still gets.
type Sealed struct {
	ReadPaths []string // host paths, read-only, beside the system's directories
	Env       []string // NAME=value
	Memory    int64    // bytes
}

// View is the root as a process sees it. The directories above every listed path cannot be renamed or
// removed. No path holds a link in any component but its last; a link itself needs no mask, and is frozen in place.
type View struct {
	Writable []domain.RelativePath // directories that may be written; empty is a read-only root
	Frozen   []domain.RelativePath // read-only, with all beneath, though inside a writable directory
	Masked   []domain.RelativePath // unreadable and unwritable, with all beneath
	Unstaged []domain.RelativePath // secrets that are readable all the same, which git is to pass over
}

// Process is a confined process and all its descendants.
type Process interface {
	// Wait returns once the process has ended, no descendant can act any more, and its output is
	// delivered. It is called once.
	Wait() Exit

	// Signal passes a signal to the process and its group.
	Signal(signal os.Signal)

	// Kill ends the process and every descendant. It may be called at any time, more than once.
	Kill()

	// RefusedHosts returns the hosts that the proxy has refused to this process so far.
	RefusedHosts() []string
}

// Observer is a Process that can tell what else came of its confinement.
type Observer interface {
	// Notices returns those that are new since the last call.
	Notices() []domain.Notice
}

// Advisor is an Isolator that can tell what it keeps from processes outside the root.
type Advisor interface {
	// Explain returns a notice for each complaint of which the confinement is the cause.
	Explain(complaints Complaints) []domain.Notice

	// Diagnose returns what will not work in this root, for a project that uses the given domain.CacheTools.
	Diagnose(ctx context.Context, tools []string) []domain.Notice
}

// Complaints are what a process that failed has said that it could not reach.
type Complaints struct {
	Unread, Unwritten []string // absolute paths outside the root
	Ports             []int
	NoRepository      bool
}

// Exit is how a process ended.
type Exit struct {
	Code  int    // 128 plus the signal's number if a signal ended it
	Limit string // if a limit on memory, processes or scratch space ended it: which, and its setting
}
