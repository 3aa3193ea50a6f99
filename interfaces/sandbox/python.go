package sandbox

import (
	"context"
	"encoding/json"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// PythonResult holds the Value of a run as JSON, and what it printed in Stdout, which is there even with an error.
type PythonResult = port.PythonResult

// PythonError is an uncaught exception, for errors.As: its Type, Message and Traceback.
type PythonError = port.PythonError

// Kwargs gives keyword arguments, as the last argument of a call. All arguments travel as JSON.
type Kwargs map[string]any

// RunPython runs restricted Python in a fresh process that has no files, network or children.
// The result holds the Value of the final expression and the top-level Variables.
func (s *Sandbox) RunPython(ctx context.Context, code string) (PythonResult, error) {
	return s.CallPython(ctx, code, "")
}

// CallPython runs code as RunPython does, and then calls one of its functions.
func (s *Sandbox) CallPython(ctx context.Context, code, function string, args ...any) (PythonResult, error) {
	return whileOpen(ctx, s, "run_python", func(ctx context.Context) (PythonResult, error) {
		call, err := newCall(function, args)
		if err != nil {
			return PythonResult{}, err
		}
		return s.core.App.Python.Run(ctx, application.PythonRequest{Source: application.PythonSource{Code: code}, Call: call})
	})
}

// Resolver is a function in a Python file that is loaded once and called many times. Each call is under
// the timeout. Globals last from call to call, until one times out or crashes. It is safe for concurrent use.
type Resolver struct {
	sandbox  *Sandbox
	loaded   *application.Resolver
	function string
}

// LoadResolver loads a Python file in the root. An empty function is "resolve".
func (s *Sandbox) LoadResolver(ctx context.Context, path, function string) (*Resolver, error) {
	return at(ctx, s, "run_python", path, func(ctx context.Context, p domain.RelativePath) (*Resolver, error) {
		loaded, err := s.core.App.Python.Load(ctx, application.PythonSource{Path: &p})
		if err != nil {
			return nil, err
		}
		return &Resolver{sandbox: s, loaded: loaded, function: function}, nil
	})
}

// Call calls the function once.
func (r *Resolver) Call(ctx context.Context, args ...any) (PythonResult, error) {
	call, err := newCall(r.function, args)
	if err != nil {
		return PythonResult{}, err
	}
	return r.send(ctx, call)
}

// Batch calls the function once for each list of arguments, all under one timeout.
// Each of the result's Rows holds a Value or an Error.
func (r *Resolver) Batch(ctx context.Context, rows [][]any) (PythonResult, error) {
	lists := make([][]any, len(rows))
	for i, row := range rows {
		lists[i] = append([]any{}, row...) // a nil slice would travel as null
	}
	batch, err := encode(lists)
	if err != nil {
		return PythonResult{}, err
	}
	return r.send(ctx, port.PythonCall{Function: r.function, Batch: batch})
}

// Close ends the resolver's process.
func (r *Resolver) Close() { r.loaded.Close() }

func (r *Resolver) send(ctx context.Context, call port.PythonCall) (PythonResult, error) {
	return whileOpen(ctx, r.sandbox, "run_python", func(ctx context.Context) (PythonResult, error) { return r.loaded.Call(ctx, call) })
}

func newCall(function string, args []any) (call port.PythonCall, err error) {
	call.Function = function
	if len(args) == 0 {
		return call, nil
	}
	if kwargs, ok := args[len(args)-1].(Kwargs); ok {
		if args = args[:len(args)-1]; len(kwargs) > 0 {
			if call.Kwargs, err = encode(kwargs); err != nil {
				return call, err
			}
		}
	}
	call.Args, err = encode(args)
	return call, err
}

func encode[T any](value T) (json.RawMessage, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, domain.InvalidArgument.Wrapf(err, "an argument cannot be sent as JSON: %v", err)
	}
	return encoded, nil
}
