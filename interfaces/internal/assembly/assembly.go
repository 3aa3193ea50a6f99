// Package assembly builds a sandbox from its settings. It is the one place that knows every adapter,
// and both the binary and the library use it, so that they cannot differ.
package assembly

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/history"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/osfs"
)

// Options says how the sandbox will be used.
type Options struct {
	Log zerolog.Logger
	Use Use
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
	*application.App
	StateDir string

	closing *closing
	release func()
}

// Open assembles a sandbox, checks the free disk and finishes what a killed process left undone.
// Its cost does not depend on the size of the root. Bad settings fail with InvalidConfig.
func Open(ctx context.Context, settings config.Config, options Options) (*Sandbox, error) {
	settings, err := settings.Checked()
	if err != nil {
		return nil, err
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
	return s.closing.err
}

// closing gathers the errors that wire's clean-up functions have no way to return.
type closing struct{ err error }

func newClosing() *closing { return &closing{} }

func (c *closing) later(release func() error) func() {
	return func() { c.err = errors.Join(c.err, release()) }
}

// CheckRoot returns the absolute path of the root if Open would accept it, without touching any state.
func CheckRoot(settings config.Config) (string, error) {
	root, err := settings.RootPath()
	if err != nil {
		return "", err
	}
	paths, err := osfs.NewPathSandbox(root)
	if err != nil {
		return "", err
	}
	_, err = newPolicy(settings, paths)
	return root, errors.Join(err, paths.Close())
}

// HasHistory reports whether changes to root were ever recorded.
func HasHistory(settings config.Config, root string) bool {
	state, err := settings.StatePath(root)
	return err == nil && history.Exists(state)
}
