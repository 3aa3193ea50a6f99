package guard

import (
	"slices"
	"sync"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/hosts"
)

const (
	maxShownHosts   = 8
	maxShownCommand = 2 << 10 // a yes is given to the command, so the owner must see all of it
	maxOnceGrants   = 64
)

// hostGrants are the hosts that the owner has allowed beyond the listed ones, each as host:port.
type hostGrants struct {
	mu      sync.Mutex
	lasting []string
	once    []onceGrant // oldest first
}

// onceGrant is for the next run of a command. It is remembered after that, so that a command which is then
// refused another host is asked about all that it needs.
type onceGrant struct {
	command string
	hosts   []string
	until   time.Time // zero once it is used
}

func (h *hostGrants) add(command string, allowed []string, lasting bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.once = slices.DeleteFunc(h.once, func(grant onceGrant) bool { return grant.command == command })
	if lasting {
		h.lasting = append(h.lasting, allowed...)
		return
	}
	h.once = append(slices.Delete(h.once, 0, max(0, len(h.once)+1-maxOnceGrants)), onceGrant{command, allowed, time.Now().Add(AnswerTime)})
}

// forRun uses up a command's grant, and returns what its run may reach. A running job gains the hosts that are allowed for good later.
func (h *hostGrants) forRun(command string) func(host string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	var once []string
	for i, grant := range h.once {
		if grant.command == command && time.Now().Before(grant.until) {
			once, h.once[i].until = grant.hosts, time.Time{}
		}
	}
	return func(host string) bool { return slices.Contains(once, host) || h.isLasting(host) }
}

func (h *hostGrants) isLasting(host string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Contains(h.lasting, host)
}

func (h *hostGrants) earlier(command string) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := slices.IndexFunc(h.once, func(grant onceGrant) bool { return grant.command == command }); i >= 0 {
		return h.once[i].hosts
	}
	return nil
}

// hostsQuestion offers the refused hosts that a yes would open. This machine and private addresses are never among them.
func (g *Guard) hostsQuestion(command string, notices []domain.Notice) *Question {
	var refused []string
	for _, notice := range notices {
		if notice.Kind == domain.HostsRefused {
			refused = append(refused, notice.Names...)
		}
	}
	if len(refused) == 0 || len(command) > maxShownCommand {
		return nil
	}
	listed, err := hosts.Parse(g.policy.Rules().Hosts)
	cannotHelp := func(host string) bool {
		target, ok := hosts.ParseTarget(host)
		return err != nil || !ok || !target.MayBePublic() || listed.Allows(target) || g.grants.isLasting(host)
	}
	if refused = slices.DeleteFunc(refused, cannotHelp); len(refused) == 0 {
		return nil
	}
	offered := refused
	for _, host := range g.grants.earlier(command) {
		if !cannotHelp(host) && !slices.Contains(offered, host) {
			offered = append(offered, host)
		}
	}
	return &Question{Topic: RefusedHosts, Command: command, Hosts: offered[:min(len(offered), maxShownHosts)], guard: g}
}
