package guard

import (
	"context"
	"errors"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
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
	r := &Resolver{python: p, path: source.Path, turn: make(chan struct{}, 1)}
	err := p.guard.do(ctx, domain.PythonDoor, "load_resolver", func(c *call.Call) (err error) {
		if r.program, err = p.program(c, source); err != nil {
			return err
		}
		return r.load(c)
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Resolver) load(c *call.Call) error {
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
func (r *Resolver) Call(ctx context.Context, fn port.PythonCall) (result port.PythonResult, err error) {
	err = r.python.guard.do(ctx, domain.PythonDoor, "call_resolver", func(c *call.Call) error {
		if r.path != nil {
			c.Mention(*r.path)
		}
		result, err = r.callInTurn(c, fn)
		return err
	})
	return result, err
}

func (r *Resolver) callInTurn(c *call.Call, fn port.PythonCall) (port.PythonResult, error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-c.Ctx.Done():
	}
	if err := c.Ctx.Err(); err != nil {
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
