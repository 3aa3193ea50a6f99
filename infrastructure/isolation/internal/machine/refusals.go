//go:build unix

package machine

import (
	"slices"
	"sync"
)

const maxRefusedHosts = 32

// Refusals are the hosts that the proxy has refused to one process. It is safe for concurrent use.
type Refusals struct {
	mu    sync.Mutex
	hosts []string
}

// Add notes a host once, while there is room.
func (r *Refusals) Add(host string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.hosts) < maxRefusedHosts && !slices.Contains(r.hosts, host) {
		r.hosts = append(r.hosts, host)
	}
}

// Hosts returns them in order.
func (r *Refusals) Hosts() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.hosts)
}
