package guard

import (
	"context"
	"errors"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Resolver is code that stays loaded in one process. It is safe for concurrent use; calls take turns.
// Only starting a process counts against the rate limit.
type Resolver struct {
	python  *Python
	program *port.PythonProgram
	path    *domain.RelativePath

	turn    chan struct{}      // holding its one token guards what follows
	process port.PythonProcess // nil after a timeout or a crash
	closed  bool
}

// Load runs code for its functions. The source is read once.
func (p *Python) Load(ctx context.Context, source PythonSource) (*Resolver, error) {
	c := p.guard.begin(ctx, domain.PythonDoor, "load_resolver")
	program, err := p.program(c, source)
	if err != nil {
		return nil, c.end(err)
	}
	r := &Resolver{python: p, program: program, path: source.Path, turn: make(chan struct{}, 1)}
	if err := c.end(r.load(c)); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Resolver) load(c *call) error {
	process, err := r.python.start(c)
	if err != nil {
		return err
	}
	if _, err := r.python.ask(c, process, port.PythonRequest{Program: r.program}, 0); err != nil {
		process.Close()
		return err
	}
	r.process = process
	return nil
}

// Call calls a function under the default timeout. If the last call ended the process, it loads the code afresh.
func (r *Resolver) Call(ctx context.Context, fn port.PythonCall) (port.PythonResult, error) {
	c := r.python.guard.begin(ctx, domain.PythonDoor, "call_resolver")
	if r.path != nil {
		c.mention(*r.path)
	}
	result, err := r.call(c, fn)
	return result, c.end(err)
}

func (r *Resolver) call(c *call, fn port.PythonCall) (port.PythonResult, error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-c.ctx.Done():
	}
	if err := c.ctx.Err(); err != nil {
		return port.PythonResult{}, err
	}
	if r.closed {
		return port.PythonResult{}, domain.Unavailable.Errorf("the resolver has been closed; load it again")
	}
	if r.process == nil {
		if err := r.load(c); err != nil {
			return port.PythonResult{}, err
		}
	}
	result, err := r.python.ask(c, r.process, port.PythonRequest{Call: &fn}, 0)
	if _, raised := errors.AsType[*port.PythonError](err); err != nil && !raised {
		r.unload()
	}
	return result, err
}

// Close waits for a call in flight, and ends the process.
func (r *Resolver) Close() {
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	r.closed = true
	r.unload()
}

func (r *Resolver) unload() {
	if r.process != nil {
		r.process.Close()
		r.process = nil
	}
}
