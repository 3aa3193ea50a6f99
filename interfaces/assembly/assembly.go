// Package assembly builds a sandbox from its settings. It is the one place that knows every adapter,
// and both the binary and the library use it, so that they cannot differ.
//
// To wrap or replace a port, give Open some Wrappers. A program that uses wire can instead build its own
// injector from the sets, with a provider of its own in place of one of theirs.
package assembly

import (
	"context"
	"errors"

	"github.com/google/wire"
	"github.com/rs/zerolog"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/osfs"
)

// The wire sets. Together they make an *application.App from a context.Context, Options and a config.Config that has been Checked.
// A new port's provider goes into CoreSet, so that an injector which spells out another set keeps working.
var (
	DiskSet    = wire.NewSet(OpenRoot, osfs.NewRepository, NewFiles, NewIndex, NewQuotaReport)
	StateSet   = wire.NewSet(FindState, NewHistory, NewJournal, NewAudit)
	ProcessSet = wire.NewSet(NewIsolator, NewPython)
	CoreSet    = wire.NewSet(
		wire.Struct(new(Closing)), NewPolicy, NewAnchor, NewOuterIgnores, NewPlaceholders, NewReserve, NewTraces, NewHeld, NewWatch, NewOriginals,
		NewWorkbooks, NewReader, NewDocuments, NewImages, wire.Struct(new(guard.Ports), "*"), NewGuard, NewApp,
	)
)

// Options says how the sandbox will be used.
type Options struct {
	Log  zerolog.Logger
	Use  Use
	Wrap Wrappers
}

// Wrappers changes the ports. Each function that is set gets the usual adapter, and returns what the guard
// and the other adapters are to use: a wrapper around it, or a replacement. The caller closes what it makes.
type Wrappers struct {
	Files    func(port.FileSystem) port.FileSystem
	Index    func(port.Index) port.Index
	Report   func(port.QuotaReport) port.QuotaReport
	History  func(port.History) port.History
	Journal  func(port.Journal) port.Journal
	Audit    func(port.Audit) port.Audit
	Isolator func(port.Isolator) port.Isolator
	Python   func(port.Python) port.Python
	Traces   func(port.TraceStore) port.TraceStore
	Held     func(port.HeldStore) port.HeldStore
	Reserve  func(port.Reserve) port.Reserve
	Watch    func(port.WriteWatch) port.WriteWatch

	Originals func(port.Originals) port.Originals

	Workbooks func(port.Workbooks) port.Workbooks
	Documents func(port.Documents) port.Documents
	Images    func(port.Images) port.Images
}

func wrap[Port any](wrapper func(Port) Port, usual Port) Port {
	if wrapper == nil {
		return usual
	}
	return wrapper(usual)
}

// Use is how much work a sandbox is opened for.
type Use uint8

// The uses.
const (
	Lasting Use = iota
	OneCall     // no watches and no spare helpers, which would never pay off
	OneLook     // likewise, and not even the quota file is written
)

// Sandbox is the use cases on one root, and the adapters beneath them.
type Sandbox struct {
	App      *application.App
	Paths    *osfs.PathSandbox // for host paths, which the core never sees
	StateDir StateDir

	closing *Closing
	release func()
}

// Open assembles a sandbox, checks the free disk and finishes what a killed process left undone.
// Its cost does not depend on the size of the root. Bad settings fail with InvalidConfig.
func Open(ctx context.Context, settings config.Config, options Options) (*Sandbox, error) {
	settings, err := settings.Checked()
	if err != nil {
		return nil, err
	}
	if len(settings.MoreRoots)+len(settings.ReadRoots) > 0 {
		return nil, infrastructure.InvalidConfig.Errorf("a sandbox has one root; open one for each of the settings that Split returns")
	}
	sandbox, release, err := assemble(ctx, settings, options)
	if err != nil {
		return nil, err
	}
	sandbox.release = release
	return sandbox, nil
}

// Close ends all processes and saves what is pending. It is called once.
func (s *Sandbox) Close() error {
	s.release()
	return s.closing.Err
}

// Closing gathers the errors that wire's clean-up functions have no way to return.
type Closing struct{ Err error }

func (c *Closing) later(release func() error) func() {
	return func() { c.Err = errors.Join(c.Err, release()) }
}
