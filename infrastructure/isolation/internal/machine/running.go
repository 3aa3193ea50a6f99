//go:build unix

package machine

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	meterPause   = 100 * time.Millisecond
	leisureAfter = 10 // pauses: a short command is not slowed by a walk of HOME
)

// Killable is an adapter's process.
type Killable interface {
	comparable
	Kill()
}

// Running is the processes that have not ended. While there are any, it keeps HOME within its limit.
// They share HOME and its growth cannot be told apart, so passing the limit stops them all.
type Running[P Killable] struct {
	mu        sync.Mutex
	processes map[P]*standing
	metering  bool
	closed    bool
}

type standing struct{ metered, stopped bool }

// Add takes in a process that has started. It is metered if it can write on disk outside the root.
func (r *Running[P]) Add(m *Machine, p P, metered bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.processes == nil {
		r.processes = map[P]*standing{}
	}
	r.processes[p] = &standing{metered: metered}
	if r.closed {
		p.Kill() // it was being started meanwhile
	}
	if metered && !r.metering {
		r.metering = true
		go r.meter(m)
	}
}

func (r *Running[P]) meter(m *Machine) {
	for pauses := 0; ; pauses++ {
		time.Sleep(meterPause)
		if !r.keepMetering() {
			return
		}
		if m.meter.Exceeded(pauses >= leisureAfter) {
			r.stopMetered()
		}
	}
}

func (r *Running[P]) keepMetering() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.metering = slices.ContainsFunc(slices.Collect(maps.Values(r.processes)), func(s *standing) bool { return s.metered })
	return r.metering
}

func (r *Running[P]) stopMetered() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for p, standing := range r.processes {
		if standing.metered {
			standing.stopped = true
			p.Kill()
		}
	}
}

// Remove takes out a process that has ended. If the limit on HOME was passed it returns that, after calling empty.
func (r *Running[P]) Remove(m *Machine, p P, empty func()) (limit string) {
	r.mu.Lock()
	standing := r.processes[p]
	delete(r.processes, p)
	r.mu.Unlock()
	over := standing.metered && m.meter.Exceeded(false)
	if !over && !standing.stopped {
		return ""
	}
	limit = fmt.Sprintf("the limit of %s in HOME and temporary files (MCP_SANDBOX_SCRATCH_LIMIT)", domain.FormatSize(m.Limits.Scratch))
	if over {
		r.stopMetered()
		empty() // or else the next command would be stopped too
		limit += "; HOME holds only caches, and was emptied"
	}
	return limit
}

// All returns the processes.
func (r *Running[P]) All() []P {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.processes))
}

// Close kills the processes and any that is added later, and returns the former.
func (r *Running[P]) Close() []P {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	processes := r.All()
	for _, p := range processes {
		p.Kill()
	}
	return processes
}
