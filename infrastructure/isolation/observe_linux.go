//go:build amd64 || arm64

package isolation

import (
	"slices"
	"strconv"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// observations is what a process's Notices come from.
type observations struct {
	mu       sync.Mutex
	pending  []domain.Notice
	unsigned func() bool  // nil unless it is a command
	ports    func() []int // nil unless it is a job
	told     []int
}

// Notices implements port.Observer.
func (p *process) Notices() []domain.Notice {
	o := &p.observations
	o.mu.Lock()
	defer o.mu.Unlock()
	notices := o.pending
	o.pending = nil
	if o.unsigned != nil && o.unsigned() {
		notices = append(notices, domain.Notice{Kind: domain.CommitUnsigned})
	}
	select {
	case <-p.ended:
		return notices
	default:
	}
	if o.ports != nil {
		if ports := slices.DeleteFunc(o.ports(), func(port int) bool { return slices.Contains(o.told, port) }); len(ports) > 0 {
			o.told, notices = append(o.told, ports...), append(notices, domain.Notice{Kind: domain.PortsUnpublished, Names: numerals(ports)})
		}
	}
	return notices
}

// unpublished returns the ports on which jobs listen, and which the host cannot reach. All commands share the network,
// so it says nothing while another kind runs.
func (i *Isolator) unpublished(h *helper) []int {
	ports := listening(strconv.Itoa(h.pid))
	proxies, onlyJobs := i.proxyPorts()
	ours := slices.Concat(proxies, i.options.PublishPorts, i.options.HostPorts)
	return slices.DeleteFunc(ports, func(port int) bool { return !onlyJobs || slices.Contains(ours, port) })
}

// proxyPorts returns the ports on which the proxy listens for the running processes, and whether those are all jobs.
func (i *Isolator) proxyPorts() (ports []int, onlyJobs bool) {
	onlyJobs = true
	for _, p := range i.running.All() {
		launch := p.wiring.launch
		ports, onlyJobs = append(ports, p.proxyPort), onlyJobs && (launch.Job || launch.Sealed != nil)
	}
	return ports, onlyJobs
}
