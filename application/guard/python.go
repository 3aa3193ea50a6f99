package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/output"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

const (
	maxSourceBytes = 4 << 20
	maxExcerpt     = 1024 // of each input and output in the audit log
)

// Python is the Python door. Its processes never see the root, so it takes no lock and makes no change.
type Python struct {
	guard   *Guard
	runtime port.Python
	rules   domain.PythonRules
}

// PythonSource is where code comes from. Exactly one of Code, Path and File is set.
type PythonSource struct {
	Code string
	Path *domain.RelativePath // a resolver in the root
	File []byte               // the bytes of a file that the owner named, and Name
	Name string
}

// NewPython returns the door that runs code on runtime, under g's rate limit and audit log.
// Timeouts that the rules leave at zero are those of g's limits.
func NewPython(g *Guard, runtime port.Python, rules domain.PythonRules) *Python {
	rules.MaxTimeout = cmp.Or(rules.MaxTimeout, max(rules.Timeout, g.limits.MaxTimeout), defaultMaxTimeout)
	rules.Timeout = cmp.Or(rules.Timeout, g.limits.Timeout, defaultTimeout)
	return &Python{guard: g, runtime: runtime, rules: rules}
}

// Rules returns the rules in force.
func (p *Python) Rules() domain.PythonRules { return p.rules }

// Available fails with Forbidden or Unavailable if no code could run. It starts nothing.
func (p *Python) Available() error {
	if !p.guard.policy.Rules().AllowPython {
		return p.guard.legacyError(domain.AllowPython.For(domain.Forbidden.Errorf("Python is switched off")))
	}
	if p.runtime == nil {
		return domain.Unavailable.Errorf("this sandbox was assembled without Python")
	}
	return p.runtime.Available()
}

// Run runs code in a fresh process, and then the function that fn names, if it is not nil.
// A zero timeout is the default. The result's Stdout is valid even with an error.
func (p *Python) Run(ctx context.Context, source PythonSource, fn *port.PythonCall, timeout time.Duration) (port.PythonResult, error) {
	return p.RunWith(ctx, source, timeout, func(*View) (PythonWork, error) { return PythonWork{Call: fn}, nil })
}

// PythonWork is what a run does with its code. With neither Call nor Batches, the code is a main program.
type PythonWork struct {
	Call *port.PythonCall

	// Batches are called one after another, with what the root's files hold, and Take gets the outcomes of each.
	Batches iter.Seq[port.PythonCall]
	Take    func([]port.PythonRow) error

	Rows        []json.RawMessage // as in port.PythonProgram
	MaxVariable int               // likewise
}

// RunWith is Run for work that depends on the root's files. prepare reads those, once the code is known to be
// allowed and before a process is started. The timeout covers all that follows.
func (p *Python) RunWith(ctx context.Context, source PythonSource, timeout time.Duration, prepare func(*View) (PythonWork, error)) (result port.PythonResult, err error) {
	err = p.guard.do(ctx, domain.PythonDoor, p.guard.operationOf(ctx, "Python.Run"), func(c *call.Call) error {
		program, err := p.program(c, source)
		if err != nil {
			return err
		}
		work, err := p.prepare(c, prepare)
		if err != nil {
			return err
		}
		program.Main, program.Rows, program.MaxVariable = work.Call == nil && work.Batches == nil, work.Rows, work.MaxVariable
		process, err := p.start(c)
		if err != nil {
			return err
		}
		defer process.Close()
		if work.Batches != nil {
			result, err = p.askInBatches(c, process, program, work, timeout)
		} else {
			result, err = p.ask(c, process, port.PythonRequest{Program: program, Call: work.Call}, timeout)
		}
		return err
	})
	return result, err
}

func (p *Python) prepare(c *call.Call, prepare func(*View) (PythonWork, error)) (PythonWork, error) {
	view := p.guard.newView(c)
	defer p.guard.calls.beginUseCase(view)()
	return prepare(view)
}

func (p *Python) program(c *call.Call, source PythonSource) (*port.PythonProgram, error) {
	if err := p.Available(); err != nil {
		return nil, err
	}
	program := &port.PythonProgram{Name: "<code>", Source: []byte(source.Code), Imports: p.rules.AllowedImports, Strict: p.rules.Strict}
	switch {
	case source.Path != nil:
		content, err := p.readResolver(c, *source.Path)
		if err != nil {
			return nil, err
		}
		program.Name, program.Source, program.Encoded = source.Path.String(), content, true
	case source.File != nil:
		program.Name, program.Source, program.Encoded = cmp.Or(source.Name, "<file>"), source.File, true
	}
	if len(program.Source) > maxSourceBytes {
		return nil, domain.FileTooLarge.Errorf("Python code may be at most %s; pass data as arguments", domain.FormatSize(maxSourceBytes))
	}
	return program, nil
}

func (p *Python) readResolver(c *call.Call, path domain.RelativePath) ([]byte, error) {
	if !p.rules.Resolvers {
		c.Mention(path)
		return nil, domain.AllowResolvers.For(domain.Forbidden.Errorf("resolver files are switched off"))
	}
	file, err := p.guard.newView(c).Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(disk.Content(file), maxSourceBytes+1))
}

func (p *Python) start(c *call.Call) (port.PythonProcess, error) {
	if err := p.guard.admitRun(); err != nil {
		return nil, err
	}
	return p.runtime.Start(c.Ctx)
}

// ask carries out one request under the timeout.
func (p *Python) ask(c *call.Call, process port.PythonProcess, request port.PythonRequest, timeout time.Duration) (port.PythonResult, error) {
	request.MaxStdout = p.guard.Budget(c.Ctx).Bytes / 2
	result, err := p.within(c, timeout, func(ctx context.Context) (port.PythonResult, error) { return process.Run(ctx, request) })
	if p.rules.LogExecutions {
		logExecution(&c.Event, request, result, err)
	}
	return result, err
}

// askInBatches sends each batch as a request of its own, so that the process holds only one at a time.
func (p *Python) askInBatches(c *call.Call, process port.PythonProcess, program *port.PythonProgram, work PythonWork, timeout time.Duration) (port.PythonResult, error) {
	var named port.PythonCall // without the batch, which is a file's content
	var first []port.PythonRow
	result, err := p.within(c, timeout, func(ctx context.Context) (all port.PythonResult, err error) {
		most := p.guard.Budget(c.Ctx).Bytes / 2
		printed := output.NewLog(most, most) // the timeout ends endless printing
		defer func() {
			ends := printed.Ends(0, text.Budget{Bytes: most})
			all.Stdout, all.Omitted = ends.Text, ends.Omitted
		}()
		done := 0
		for batch := range work.Batches {
			part, err := process.Run(ctx, port.PythonRequest{Program: program, Call: &batch, MaxStdout: output.MaxPrinted})
			if program != nil {
				program, named, first = nil, port.PythonCall{Function: batch.Function, Kwargs: batch.Kwargs}, part.Rows
			}
			_, _ = printed.Write([]byte(part.Stdout)) // it cannot fail
			if all.Warnings = append(all.Warnings, part.Warnings...); err != nil {
				return all, err
			}
			if err := work.Take(part.Rows); err != nil {
				return all, err
			}
			done += len(part.Rows)
			c.Progress(fmt.Sprintf("%d rows done", done))
		}
		return all, nil
	})
	if p.rules.LogExecutions {
		logExecution(&c.Event, port.PythonRequest{Call: &named}, port.PythonResult{Rows: first, Stdout: result.Stdout}, err)
	}
	return result, err
}

// within runs work under the timeout, and passes on its warnings.
func (p *Python) within(c *call.Call, timeout time.Duration, work func(context.Context) (port.PythonResult, error)) (port.PythonResult, error) {
	if timeout > p.rules.MaxTimeout {
		c.Warnf("the timeout was lowered to %s, the most that the settings allow", p.rules.MaxTimeout)
	}
	timeout = min(cmp.Or(timeout, p.rules.Timeout), p.rules.MaxTimeout)
	ctx, cancel := context.WithTimeout(c.Ctx, timeout)
	defer cancel()

	result, err := work(ctx)
	if errors.Is(err, context.DeadlineExceeded) && c.Ctx.Err() == nil {
		err = domain.RaisePythonTimeout.For(domain.Timeout.Wrapf(err, "Python was stopped after %s; a run may be given up to %s", timeout, p.rules.MaxTimeout))
	}
	for _, warning := range result.Warnings {
		c.Warnf("%s", warning)
	}
	return result, err
}

// logExecution adds excerpts to an audit line. Code from a file is left out, as all file content is.
func logExecution(event *port.Event, request port.PythonRequest, result port.PythonResult, err error) {
	if fn := request.Call; fn != nil {
		event.Input = excerpt([]byte(fn.Function), fn.Args, fn.Batch, fn.Kwargs)
	} else if !request.Program.Encoded {
		event.Input = excerpt(request.Program.Source)
	}
	output := [][]byte{result.Value}
	for _, row := range result.Rows {
		if len(output) < maxExcerpt {
			output = append(output, row.Value, []byte(row.Error))
		}
		event.Exception = cmp.Or(event.Exception, row.Error)
	}
	event.Output = excerpt(append(output, []byte(result.Stdout))...)
	if raised, ok := errors.AsType[*port.PythonError](err); ok {
		event.Exception = raised.Error()
	} else if err != nil {
		event.Exception = domain.Explain(err).Message
	}
	event.Exception = excerpt([]byte(event.Exception))
}

// excerpt joins the parts that are not empty, up to a limit.
func excerpt(parts ...[]byte) string {
	var text []byte
	for _, part := range parts {
		if len(part) > 0 {
			text = fmt.Appendf(text, " %s", part[:min(len(part), maxExcerpt+1)])
		}
		if len(text) > maxExcerpt+1 {
			return strings.ToValidUTF8(string(text[1:maxExcerpt+1]), "") + "…"
		}
	}
	return strings.TrimPrefix(string(text), " ")
}
