// Package python runs restricted Python on the system's CPython, in sealed processes that are started
// ahead of need and used once. runner.py is what runs inside them. Where the isolator allows,
// parent.py forks them from an interpreter that has started already.
package python

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const startTimeout = 30 * time.Second

// Options say which interpreter runs, and with how much.
type Options struct {
	Interpreter string // a path or a name on PATH; empty is python3, or else python
	Root        string // canonical; no interpreter inside it is used
	Memory      int64  // bytes for one process
	OneShot     bool   // start no process ahead of need
}

// Runner implements port.Python.
type Runner struct {
	options  Options
	isolator port.Isolator
	locator  locator
	find     func() (string, error)

	lifetime context.Context // every process ends with it
	end      context.CancelFunc
	running  sync.WaitGroup

	inspecting sync.Mutex
	installed  *installation

	cannotFork atomic.Bool

	mu        sync.Mutex
	spares    chan started
	unclaimed int // the spares that no Start waits for; some may still be starting
}

// New returns a runner. It does no work until it is used.
func New(options Options, isolator port.Isolator) *Runner { return NewBeside(nil, options, isolator) }

// NewBeside is New where the assistant can write in other roots too, whose interpreters are not used either. The paths are canonical.
func NewBeside(otherRoots []string, options Options, isolator port.Isolator) *Runner {
	r := &Runner{options: options, isolator: isolator, spares: make(chan started, spareProcesses)}
	r.locator = locator{append([]string{options.Root}, otherRoots...)}
	r.find = sync.OnceValues(func() (string, error) { return r.locator.find(options.Interpreter) })
	r.lifetime, r.end = context.WithCancel(context.Background())
	return r
}

// Available implements port.Python.
func (r *Runner) Available() error {
	if !r.isolator.Supported() {
		_, why := r.isolator.Tier(r.lifetime)
		return cmp.Or(why, domain.Unavailable.Errorf("Python needs kernel isolation, which this system does not offer"))
	}
	_, err := r.find()
	return err
}

// Start implements port.Python.
func (r *Runner) Start(ctx context.Context) (port.PythonProcess, error) {
	if err := r.Available(); err != nil {
		return nil, err
	}
	for {
		pending, spare := r.take()
		select {
		case <-ctx.Done():
			go discard(pending)
			return nil, ctx.Err()
		case result := <-pending:
			switch {
			case result.err == nil && (!spare || result.process.alive()):
				return result.process, nil
			case result.err == nil:
				result.process.Close()
			case !spare:
				return nil, result.err
			}
		}
	}
}

// Close ends every process and waits for them.
func (r *Runner) Close() error {
	r.mu.Lock()
	r.end()
	r.mu.Unlock()
	r.running.Wait()
	return nil
}

func (r *Runner) installation(ctx context.Context) (*installation, error) {
	r.inspecting.Lock()
	defer r.inspecting.Unlock()
	if r.installed != nil && exists(r.installed.program) {
		return r.installed, nil
	}
	path, err := r.find()
	if err != nil {
		return nil, err
	}
	found, err := r.locator.inspect(ctx, path)
	if err != nil {
		return nil, err
	}
	r.installed = &found
	return r.installed, nil
}
