package guard

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const maxAuditedText = 4096

// Caller is how the core speaks to whoever made a call, while it runs. Any function may be nil.
// Progress may be called often and from several goroutines.
type Caller struct {
	// Deprecated: Use Warning, and word it as the interface needs.
	Warn     func(message string)
	Progress func(message string)
	Warning  func(domain.Warning)
}

type (
	callerKey    struct{}
	operationKey struct{}
	noWritesKey  struct{}
)

// WithCaller returns a context whose calls report to caller.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// WithOperation returns a context whose calls go into history and the audit log under this name, such
// as a tool's, in place of the use case's own.
func WithOperation(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, operationKey{}, name)
}

// WithoutWrites returns a context whose calls fail with InvalidArgument if they could change the root.
func WithoutWrites(ctx context.Context) context.Context {
	return context.WithValue(ctx, noWritesKey{}, true)
}

func forbidsWrites(ctx context.Context) bool { return ctx.Value(noWritesKey{}) != nil }

func (g *Guard) operationOf(ctx context.Context, useCase string) string {
	if name, ok := ctx.Value(operationKey{}).(string); ok {
		return name
	}
	return g.legacyOperation(useCase)
}

// do runs work as one call, which ends as one line of the audit log.
func (g *Guard) do(ctx context.Context, door domain.Door, operation string, work func(*call.Call) error) (err error) {
	if err := g.calls.enter(); err != nil {
		return err
	}
	defer g.calls.inFlight.Done()
	caller, _ := ctx.Value(callerKey{}).(Caller)
	c := call.Begin(ctx, g.ports.Audit, port.Event{Door: door, Operation: operation}, call.Listener{Warn: caller.warn, Progress: caller.progress})
	defer func() {
		for _, notice := range g.ports.History.Notices() {
			c.Warnf("%s", notice)
		}
		c.End(err)
	}()
	err = domain.Internal // what the audit log says if work panics
	return g.legacyError(work(c))
}

func (c Caller) warn(warning domain.Warning) {
	if c.Warning != nil {
		c.Warning(warning)
	}
	c.legacyWarn(warning)
}

func (c Caller) progress(message string) {
	if c.Progress != nil {
		c.Progress(message)
	}
}

// admitRun counts one command or Python run against the rate limit.
func (g *Guard) admitRun() error {
	if !g.rate.Allow() {
		return domain.RaiseRateLimit.For(domain.RateLimited.Errorf("more than %d runs a minute", g.limits.RunsPerMinute))
	}
	return nil
}

// checkMayWrite refuses a change that is begun inside a use case: it would wait for ever for the lock
// that an Update holds, or break a Read's word that it changes nothing.
func (g *Guard) checkMayWrite(ctx context.Context) error {
	if forbidsWrites(ctx) {
		return domain.InvalidArgument.Errorf("a call that was declared to only read cannot change the root")
	}
	if g.calls.isInUseCase() {
		return domain.InvalidArgument.Errorf("a change cannot begin inside a Read or an Update; use the Tx of one Update")
	}
	return nil
}

// openCalls keeps track of the calls in flight.
type openCalls struct {
	inFlight sync.WaitGroup

	mu       sync.Mutex
	refusal  error        // of every call from now on
	useCases []*callStack // of those that are running
}

func (o *openCalls) enter() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.refusal == nil {
		o.inFlight.Add(1)
	}
	return o.refusal
}

func (o *openCalls) close(refusal error) {
	o.mu.Lock()
	o.refusal = refusal
	o.mu.Unlock()
	o.inFlight.Wait()
}

// callStack is a goroutine's return addresses, innermost first. It is all that tells a nested call from
// a concurrent one: a use case is handed no context of its own, so both come with the same.
type callStack []uintptr

// stackAbove returns the stack without the function that asks for it.
func stackAbove() callStack {
	for stack := make(callStack, 64); ; stack = make(callStack, 2*len(stack)) {
		if depth := runtime.Callers(3, stack); depth < len(stack) {
			return stack[:depth]
		}
	}
}

func (o *openCalls) runUseCase(use func() error) error {
	stack := new(stackAbove())
	o.mu.Lock()
	o.useCases = append(o.useCases, stack)
	o.mu.Unlock()
	defer func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.useCases = slices.DeleteFunc(o.useCases, func(other *callStack) bool { return other == stack })
	}()
	return use()
}

// isInUseCase reports whether the caller was called, however indirectly, by a running use case.
func (o *openCalls) isInUseCase() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.useCases) == 0 {
		return false
	}
	own := stackAbove()
	return slices.ContainsFunc(o.useCases, func(outer *callStack) bool { return slices.Equal(own[max(0, len(own)-len(*outer)):], *outer) })
}
