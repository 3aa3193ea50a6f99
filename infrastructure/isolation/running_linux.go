//go:build amd64 || arm64

package isolation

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

// running is the processes that have not ended. While there are any, it keeps HOME within its limit.
// They share HOME and its growth cannot be told apart, so passing the limit stops them all.
type running struct {
	mu        sync.Mutex
	processes map[*process]*standing
	metering  bool
	closed    bool
}

type standing struct{ metered, stopped bool }

func (r *running) add(s *site, p *process, metered bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.processes == nil {
		r.processes = map[*process]*standing{}
	}
	r.processes[p] = &standing{metered: metered}
	if r.closed {
		p.Kill() // it was being started meanwhile
	}
	if metered && !r.metering {
		r.metering = true
		go r.meter(s)
	}
}

func (r *running) meter(s *site) {
	for pauses := 0; ; pauses++ {
		time.Sleep(meterPause)
		if !r.keepMetering() {
			return
		}
		if s.meter.Exceeded(pauses >= leisureAfter) {
			r.stopMetered()
		}
	}
}

func (r *running) keepMetering() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.metering = slices.ContainsFunc(slices.Collect(maps.Values(r.processes)), func(s *standing) bool { return s.metered })
	return r.metering
}

func (r *running) stopMetered() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for p, standing := range r.processes {
		if standing.metered {
			standing.stopped = true
			p.Kill()
		}
	}
}

// remove takes out a process that has ended, and returns the limit on HOME if that was passed.
func (r *running) remove(s *site, p *process) (limit string) {
	r.mu.Lock()
	standing := r.processes[p]
	delete(r.processes, p)
	r.mu.Unlock()
	over := standing.metered && s.meter.Exceeded(false)
	if !over && !standing.stopped {
		return ""
	}
	limit = fmt.Sprintf("the limit of %s in HOME and temporary files (MCP_SANDBOX_SCRATCH_LIMIT)", domain.FormatSize(s.options.ScratchLimit))
	if over {
		r.stopMetered()
		s.emptyScratch() // or else the next command would be stopped too
		limit += "; HOME holds only caches, and was emptied"
	}
	return limit
}

// proxyPorts returns the ports on which the proxy listens for the processes, and whether those are all jobs.
func (r *running) proxyPorts() (ports []int, onlyJobs bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	onlyJobs = true
	for p := range r.processes {
		launch := p.streams.launch
		ports, onlyJobs = append(ports, p.proxyPort), onlyJobs && (launch.Job || launch.Sealed != nil)
	}
	return ports, onlyJobs
}

func (r *running) close() {
	r.mu.Lock()
	r.closed = true
	processes := slices.Collect(maps.Keys(r.processes))
	r.mu.Unlock()
	for _, p := range processes {
		p.Kill()
	}
	for _, p := range processes {
		<-p.ended
	}
}
