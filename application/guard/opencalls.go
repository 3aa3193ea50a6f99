package guard

import (
	"bytes"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/runs"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// openCalls keeps track of the calls and jobs in flight, for Close and to notice a nested change.
type openCalls struct {
	inFlight sync.WaitGroup
	closing  chan struct{}

	mu       sync.Mutex
	refusal  error // of every call from now on
	useCases []useCase
}

type useCase struct {
	goroutine string
	expired   *atomic.Bool // of its View
	holdsLock bool
}

func (o *openCalls) enter() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.refusal == nil {
		o.inFlight.Add(1)
	}
	return o.refusal
}

// addJob makes close stop a job and wait for it. The call that started it must still be in flight.
func (o *openCalls) addJob(job *runs.Job) {
	o.inFlight.Go(func() {
		select {
		case <-o.closing:
			job.Stop()
		case <-job.Exited:
		}
		<-job.Done
	})
}

func (o *openCalls) close() {
	o.mu.Lock()
	if o.refusal == nil {
		o.refusal = domain.Unavailable.Errorf("the sandbox is closed")
		close(o.closing)
	}
	o.mu.Unlock()
	o.inFlight.Wait()
}

// beginUseCase notes that this goroutine runs a use case on the view. end makes the view useless.
func (o *openCalls) beginUseCase(view *View) (end func()) {
	if call.NeverNests(view.call.Ctx) {
		return func() { view.expired.Store(true) }
	}
	running := useCase{goroutineID(), view.expired, view.txn != nil}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.useCases = append(o.useCases, running)
	return func() {
		running.expired.Store(true)
		o.mu.Lock()
		defer o.mu.Unlock()
		o.useCases = slices.DeleteFunc(o.useCases, func(other useCase) bool { return other == running })
	}
}

// enclosing returns the use cases that this goroutine is inside.
func (o *openCalls) enclosing() []useCase {
	o.mu.Lock()
	running := slices.Clone(o.useCases)
	o.mu.Unlock()
	own := sync.OnceValue(goroutineID)
	return slices.DeleteFunc(running, func(other useCase) bool { return other.goroutine != own() })
}

// goroutineID is all that tells a nested call from a concurrent one: a use case is handed no context
// of its own, so both come with the same. A stack trace begins "goroutine 7 [running]".
func goroutineID() string {
	trace := make([]byte, 32)
	id, _, _ := bytes.Cut(trace[:runtime.Stack(trace, false)], []byte(" ["))
	return string(id)
}
