package memory

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// PythonFunction stands in for a Python function. It returns JSON, or else an exception.
type PythonFunction func(ctx context.Context, scope *PythonScope, args json.RawMessage) (string, *port.PythonError)

// PythonScope is what a PythonFunction can see and do in its process.
type PythonScope struct {
	Globals  map[string]int
	Stdout   string
	Warnings []string
}

// Python is a port.Python in which every program defines the same functions. The one named
// __main__ is the body of a main program.
type Python struct {
	functions map[string]PythonFunction

	mu       sync.Mutex
	programs []port.PythonProgram
	open     int
}

// NewPython returns a Python that has these functions.
func NewPython(functions map[string]PythonFunction) *Python { return &Python{functions: functions} }

// Available implements port.Python.
func (p *Python) Available() error { return nil }

// Start implements port.Python.
func (p *Python) Start(ctx context.Context) (port.PythonProcess, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open++
	return &pythonProcess{python: p, globals: map[string]int{}}, nil
}

// Programs returns what was loaded, oldest first.
func (p *Python) Programs() []port.PythonProgram {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.programs)
}

// Running returns the number of processes that have not ended.
func (p *Python) Running() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.open
}

type pythonProcess struct {
	python  *Python
	globals map[string]int
	ended   bool
}

func (p *pythonProcess) Close() {
	p.python.mu.Lock()
	defer p.python.mu.Unlock()
	if !p.ended {
		p.ended = true
		p.python.open--
	}
}

func (p *pythonProcess) Run(ctx context.Context, request port.PythonRequest) (port.PythonResult, error) {
	if p.ended {
		return port.PythonResult{}, domain.Unavailable.Errorf("the interpreter has ended")
	}
	call := request.Call
	if program := request.Program; program != nil {
		p.python.mu.Lock()
		p.python.programs = append(p.python.programs, *program)
		p.python.mu.Unlock()
		if program.Main {
			call = &port.PythonCall{Function: "__main__"}
		}
	}
	if call == nil {
		return port.PythonResult{}, nil
	}
	scope := &PythonScope{Globals: p.globals}
	result, raised := p.call(ctx, scope, *call)
	result.Stdout, result.Warnings = scope.Stdout, scope.Warnings
	switch {
	case ctx.Err() != nil:
		p.Close()
		return port.PythonResult{Stdout: scope.Stdout}, ctx.Err()
	case raised != nil:
		return result, domain.InvalidArgument.Wrapf(raised, "%s", raised)
	}
	return result, nil
}

func (p *pythonProcess) call(ctx context.Context, scope *PythonScope, call port.PythonCall) (port.PythonResult, *port.PythonError) {
	function, ok := p.python.functions[call.Function]
	if !ok {
		return port.PythonResult{}, &port.PythonError{Type: "NameError", Message: "there is no function " + call.Function}
	}
	var batch []json.RawMessage
	if json.Unmarshal(call.Batch, &batch) != nil {
		value, raised := function(ctx, scope, call.Args)
		return port.PythonResult{Value: json.RawMessage(value)}, raised
	}
	rows := make([]port.PythonRow, len(batch))
	for i, args := range batch {
		if value, raised := function(ctx, scope, args); raised != nil {
			rows[i].Error = raised.Error()
		} else {
			rows[i].Value = json.RawMessage(value)
		}
	}
	return port.PythonResult{Rows: rows}, nil
}
