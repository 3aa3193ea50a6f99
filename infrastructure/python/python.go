// Package python runs restricted Python on the system's CPython, in sealed processes that are started
// ahead of need and used once. runner.py is what runs inside them.
package python

import (
	"cmp"
	"context"
	_ "embed" // for the runner
	"encoding/json"
	"sync"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	spareProcesses = 2
	startTimeout   = 30 * time.Second
)

//go:embed runner.py
var runnerScript string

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
	find     func() (string, error)

	lifetime context.Context // every process ends with it
	end      context.CancelFunc
	running  sync.WaitGroup

	inspecting sync.Mutex
	installed  *installation

	mu     sync.Mutex
	spares []<-chan started // oldest first; some may still be starting
}

type started struct {
	process *process
	err     error
}

// New returns a runner. It does no work until it is used.
func New(options Options, isolator port.Isolator) *Runner {
	r := &Runner{options: options, isolator: isolator}
	r.find = sync.OnceValues(func() (string, error) { return locator{options.Root}.find(options.Interpreter) })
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

func discard(pending <-chan started) {
	if result := <-pending; result.err == nil {
		result.process.Close()
	}
}

func (r *Runner) take() (pending <-chan started, spare bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.spares) == 0 {
		return r.launch(nil), false
	}
	pending, r.spares = r.spares[0], r.spares[1:]
	return pending, true
}

// replenish is called after a request, so that no start competes with it for a processor.
func (r *Runner) replenish() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for !r.options.OneShot && len(r.spares) < spareProcesses {
		r.spares = append(r.spares, r.launch(append(domain.DefaultImports(), "_strptime", "traceback")))
	}
}

// launch starts a process in the background. The caller holds r.mu.
func (r *Runner) launch(preload []string) <-chan started {
	pending := make(chan started, 1)
	if r.lifetime.Err() != nil {
		pending <- started{err: domain.Unavailable.Errorf("the sandbox has been closed")}
		return pending
	}
	r.running.Go(func() {
		p, err := r.spawn(preload)
		pending <- started{p, err}
		if err == nil {
			defer context.AfterFunc(r.lifetime, p.Close)()
			<-p.exited
		}
	})
	return pending
}

func (r *Runner) spawn(preload []string) (*process, error) {
	ctx, cancel := context.WithTimeout(r.lifetime, startTimeout)
	defer cancel()
	python, err := r.installation(ctx)
	if err != nil {
		return nil, err
	}
	setup, err := json.Marshal(map[string][]string{"packages": python.packages, "preload": preload})
	if err != nil {
		return nil, err
	}
	// Unbuffered, so that what was printed survives a kill.
	argv := []string{python.program, "-I", "-B", "-u", "-X", "utf8"}
	if !python.ownSite {
		argv = append(argv, "-S")
	}
	return startProcess(ctx, r.isolator, r.replenish, port.Launch{
		Argv: append(argv, "-c", runnerScript, string(setup)),
		Sealed: &port.Sealed{
			ReadPaths: python.readPaths,
			Memory:    r.options.Memory,
			Env:       []string{"OPENBLAS_NUM_THREADS=1"}, // NumPy would reserve memory for every core
		},
	})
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
	found, err := locator{r.options.Root}.inspect(ctx, path)
	if err != nil {
		return nil, err
	}
	r.installed = &found
	return r.installed, nil
}
