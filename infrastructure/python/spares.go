package python

import (
	"context"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// spareProcesses lets one be readied while the other is in use.
const spareProcesses = 2

type started struct {
	process *process
	err     error
}

// take claims whichever spare is ready first. Without one it starts a process that is quick to start, and not to copy.
func (r *Runner) take() (pending <-chan started, spare bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unclaimed > 0 && r.lifetime.Err() == nil {
		r.unclaimed--
		return r.spares, true
	}
	own := make(chan started, 1)
	r.background(own, func(ctx context.Context) (*process, error) { return r.startSingle(ctx, nil) })
	return own, false
}

// replenish is called after a process's first request, so that no start competes with that for a processor.
func (r *Runner) replenish(used *interpreter) {
	wanted := spareProcesses
	if used.parent != nil {
		wanted-- // it will be back with the other
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for !r.options.OneShot && r.unclaimed < wanted {
		r.unclaimed++
		r.background(r.spares, r.startSpare)
	}
}

// reuse takes back a parent whose fork has been closed.
func (r *Runner) reuse(in *interpreter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unclaimed == spareProcesses {
		in.confined.Kill()
		return
	}
	r.unclaimed++
	r.background(r.spares, func(ctx context.Context) (*process, error) {
		if p, err := r.fork(ctx, in); err == nil {
			return p, nil
		}
		return r.startSpare(ctx) // a parent exits if its last fork has left anything behind
	})
}

// startSpare starts a parent, where the isolator and the interpreter can have one.
func (r *Runner) startSpare(ctx context.Context) (*process, error) {
	preload := append(domain.DefaultImports(), "_strptime", "traceback")
	if forker, ok := r.isolator.(port.Forker); ok && !r.cannotFork.Load() {
		if p, err := r.startParent(ctx, forker, preload); err == nil {
			return p, nil
		}
	}
	p, err := r.startSingle(ctx, preload)
	if err == nil {
		r.cannotFork.Store(true) // only forking was at fault, as in a Python without ctypes
	}
	return p, err
}

// background starts a process, and sends the outcome to a channel that has room for it or a claim on it.
// The caller holds r.mu.
func (r *Runner) background(to chan<- started, start func(context.Context) (*process, error)) {
	if r.lifetime.Err() != nil {
		go func() { to <- started{err: domain.Unavailable.Errorf("the sandbox has been closed")} }()
		return
	}
	r.running.Go(func() {
		ctx, cancel := context.WithTimeout(r.lifetime, startTimeout)
		defer cancel()
		p, err := start(ctx)
		to <- started{p, err}
	})
}

func discard(pending <-chan started) {
	if result := <-pending; result.err == nil {
		result.process.Close()
	}
}
