// Package sandbox gives a Go program one directory to work in, through files, shell commands and
// Python, under the same policy, quota and history as the mcp-sandbox server.
//
// Paths are relative to the root, with forward slashes; an absolute path inside the root also works.
// Commands and Python run in copies of your own program that this package takes over before main
// starts, so there is nothing to install or to call first.
package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/rs/zerolog"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/tree"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver"
)

// Config holds every setting. Start from [DefaultConfig] or [LoadConfig], and change what you need.
type Config = config.Config

// DefaultConfig returns the settings of the default profile.
func DefaultConfig() Config { return config.Default() }

// LoadConfig reads a YAML file and selects a profile. Either may be empty, so LoadConfig("", "project")
// is the built-in project profile. It reads no MCP_SANDBOX_ variable. It fails with [ErrInvalidConfig].
func LoadConfig(file, profile string) (Config, error) {
	loaded, err := config.Load(config.Sources{File: file, Flags: map[string]string{"profile": profile}})
	if err != nil {
		return Config{}, err
	}
	return loaded.Config, nil
}

// Sandbox is an open root. It is safe for concurrent use, also beside other processes on the same root.
type Sandbox struct {
	core      *assembly.Sandbox
	serving   mcpserver.Options
	temporary string // the directory that Close removes

	life  context.Context // ends with Close
	end   context.CancelFunc
	calls sync.RWMutex // read-locked by each call, so that Close can wait for them
	close func() error
}

// Open opens the root that the settings name. It takes no longer for a large root than for an empty one.
// It fails with [ErrInvalidConfig], also when the unused quota exceeds the free disk.
func Open(ctx context.Context, settings Config) (*Sandbox, error) {
	return OpenWith(ctx, settings, Wrappers{})
}

// Wrappers has a function for each port, to wrap its usual adapter or to replace that.
type Wrappers = assembly.Wrappers

// OpenWith is Open with other adapters.
func OpenWith(ctx context.Context, settings Config, wrappers Wrappers) (*Sandbox, error) {
	log := zerolog.New(os.Stderr).Level(zerolog.WarnLevel).With().Timestamp().Logger()
	if settings.LogLevel == "error" || settings.LogLevel == "off" {
		log = zerolog.Nop()
	}
	core, err := assembly.Open(ctx, settings, assembly.Options{Log: log, Wrap: wrappers})
	if err != nil {
		return nil, err
	}
	s := &Sandbox{core: core, serving: mcpserver.Options{
		Version: "library", Log: log, KeepMaxOutput: settings.MaxOutput != DefaultConfig().MaxOutput, Ask: settings.Ask,
	}}
	s.life, s.end = context.WithCancel(context.Background())
	s.close = sync.OnceValue(s.shutDown)
	return s, nil
}

// OpenTemporary opens a new, empty root, which Close removes along with its history.
// It ignores the settings' Root and StateDir.
func OpenTemporary(ctx context.Context, settings Config) (*Sandbox, error) {
	dir, err := os.MkdirTemp("", "mcp-sandbox-")
	if err != nil {
		return nil, err
	}
	settings.Root, settings.StateDir = filepath.Join(dir, "root"), filepath.Join(dir, "state")
	var s *Sandbox
	if err = os.Mkdir(settings.Root, 0o700); err == nil {
		s, err = Open(ctx, settings)
	}
	if err != nil {
		return nil, errors.Join(err, tree.Remove(dir))
	}
	s.temporary = dir
	return s, nil
}

// Root returns the root's path on the host, with links resolved.
func (s *Sandbox) Root() string { return s.core.App.Root() }

// Guard returns the guard, for a use case of your own. Close waits for its calls, but does not cancel them.
func (s *Sandbox) Guard() *guard.Guard { return s.core.App.Guard() }

// Serve offers the sandbox over MCP on in and out, with the built-in tools and these. It returns when in has
// ended and every call is answered, when ctx ends, or on Close.
func (s *Sandbox) Serve(ctx context.Context, in io.Reader, out io.Writer, extra ...*mcpserver.Tool) error {
	server, err := mcpserver.New(s.core.App, s.serving).With(extra...)
	if err != nil {
		return err
	}
	_, err = whileOpen(ctx, s, "", func(ctx context.Context) (struct{}, error) { return struct{}{}, server.Serve(ctx, in, out) })
	return err
}

// Close cancels the calls in flight, ends all jobs and resolvers, and removes a temporary root.
// Later calls fail with [ErrUnavailable]. Close may be called more than once.
func (s *Sandbox) Close() error { return s.close() }

func (s *Sandbox) shutDown() error {
	s.end()
	s.calls.Lock()
	defer s.calls.Unlock()
	err := s.core.Close()
	if s.temporary != "" {
		err = errors.Join(err, tree.Remove(s.temporary))
	}
	return err
}

// WithWarnings returns a context whose calls pass their warnings to warn: a miss on a list that is
// not strict, say. warn must not call the Sandbox.
func WithWarnings(ctx context.Context, warn func(message string)) context.Context {
	if warn == nil {
		return guard.WithCaller(ctx, guard.Caller{})
	}
	return guard.WithCaller(ctx, guard.Caller{Warning: func(warning domain.Warning) { warn(wording.Warning(warning)) }})
}

// whileOpen runs one call, which Close cancels and waits for. History and the audit log name it after the tool that does the same.
func whileOpen[T any](ctx context.Context, s *Sandbox, operation string, call func(context.Context) (T, error)) (result T, err error) {
	open := s.calls.TryRLock() // to wait would deadlock a served tool that calls the Sandbox during Close
	if open {
		defer s.calls.RUnlock()
	}
	if !open || s.life.Err() != nil {
		return result, domain.Unavailable.Errorf("the sandbox is closed")
	}
	ctx, cancel := context.WithCancel(guard.WithOperation(ctx, operation))
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	result, err = call(ctx)
	return result, wording.Error(err)
}

// at is whileOpen for a call on one path.
func at[T any](ctx context.Context, s *Sandbox, operation, path string, call func(context.Context, domain.RelativePath) (T, error)) (T, error) {
	return whileOpen(ctx, s, operation, func(ctx context.Context) (result T, err error) {
		located, err := s.core.App.Locate(ctx, operation, path)
		if err != nil {
			return result, err
		}
		return call(ctx, located)
	})
}
