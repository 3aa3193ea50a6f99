//go:build amd64 || arm64

package isolation

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/machine"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// Isolator is the port.Isolator of Linux.
type Isolator struct {
	options Options
	site    func() (*site, error)
	running machine.Running[*process]

	mu     sync.Mutex
	tier   port.Tier        // zero until found
	pools  map[string]*pool // by what their launches have in common; "" is for commands
	closed bool
}

// New returns an isolator. It starts nothing before the first call of Tier or Start.
func New(options Options) *Isolator {
	return &Isolator{
		options: options,
		site:    machine.UntilSuccess(func() (*site, error) { return newSite(options) }),
		pools:   map[string]*pool{},
	}
}

// Supported implements port.Isolator.
func (i *Isolator) Supported() bool { return true }

// Tier implements port.Isolator.
func (i *Isolator) Tier(ctx context.Context) (port.Tier, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.tier.Name != "" {
		return i.tier, nil
	}
	_, err := i.poolFor(ctx, nil)
	return i.tier, err
}

// poolFor returns the helpers for a kind of launch. The pool for commands settles the tier, since
// a sealed helper tries only a part of the set-up.
func (i *Isolator) poolFor(ctx context.Context, sealed *port.Sealed) (*pool, error) {
	if i.closed {
		return nil, errClosed()
	}
	key := poolKey(sealed)
	if p := i.pools[key]; p != nil {
		return p, nil
	}
	var denied error // why the namespaces tier is not in use
	for _, name := range i.candidates() {
		p := &pool{namespaces: name == tierNamespaces, oneShot: i.options.OneShot, forCommands: sealed == nil, options: i.options, setup: func() (*message.Setup, error) {
			s, err := i.site()
			if err != nil {
				return nil, err
			}
			return s.setup(name == tierNamespaces, sealed)
		}}
		first, err := p.startHelper(ctx)
		if err == nil {
			p.helper, p.noListener = first, first.noListener
		}
		if err == nil && sealed == nil {
			s, _ := i.site() // the helper has started with it
			if p.env, err = s.furnish(p.namespaces, first.overlays); err != nil {
				_ = first.Close()
			} else {
				p.overlays, p.tmp = first.overlays, first.tmp
				s.commands.Store(p)
				i.tier = describe(name, name == i.options.Tier, denied, first)
			}
		}
		if err == nil {
			i.pools[key] = p
			return p, nil
		}
		if _, ok := errors.AsType[*message.Outcome](err); !ok {
			return nil, err
		}
		if mayPass(err) {
			return nil, domain.Unavailable.Wrapf(err, "nothing was run, because the %s tier could not be set up just now (%v); "+
				"try again, and if it lasts, see the limits on memory, processes and open files, or MCP_SANDBOX_ISOLATION", name, err)
		}
		if name == tierLandlock {
			return nil, i.noTier(denied, err)
		}
		denied = err
	}
	return nil, i.noTier(denied, nil)
}

// noTier keeps the command that would mend it for Tier, since an error may hold no host path.
func (i *Isolator) noTier(noNamespaces, noLandlock error) (err error) {
	i.tier.Command, err = explainNoTier(noNamespaces, noLandlock)
	return err
}

func (i *Isolator) candidates() []string {
	all := []string{tierNamespaces, tierLandlock}
	if name := cmp.Or(i.tier.Name, i.options.Tier); slices.Contains(all, name) {
		return []string{name}
	}
	return all
}

func poolKey(sealed *port.Sealed) string {
	if sealed == nil {
		return ""
	}
	return strings.Join(append([]string{strconv.FormatInt(sealed.Memory, 10)}, sealed.ReadPaths...), "\x00")
}

// Start implements port.Isolator.
func (i *Isolator) Start(ctx context.Context, launch port.Launch) (port.Process, error) {
	s, pool, err := i.admit(ctx, launch)
	if err != nil {
		return nil, err
	}
	if launch.Brokering != nil && pool.noListener != 0 {
		return nil, domain.Unavailable.Errorf("this system has no write broker")
	}
	request := s.request(pool, launch)
	if launch.Sealed != nil {
		return i.launch(ctx, s, pool, request, launch)
	}
	return i.startCommand(ctx, s, pool, request, launch)
}

// admit checks a launch, and returns where it will run.
func (i *Isolator) admit(ctx context.Context, launch port.Launch) (*site, *pool, error) {
	if err := cmp.Or(ctx.Err(), machine.CheckCommand(launch)); err != nil {
		return nil, nil, err
	}
	i.mu.Lock()
	pool, err := i.poolFor(ctx, launch.Sealed)
	i.mu.Unlock()
	if err != nil {
		return nil, nil, err
	}
	s, err := i.site()
	return s, pool, err
}

func (i *Isolator) startCommand(ctx context.Context, s *site, pool *pool, request *message.Request, launch port.Launch) (port.Process, error) {
	if err := cmp.Or(i.checkNetwork(pool.namespaces), s.machine.CheckWorkTree(launch, s.mayWriteRepository(pool.namespaces))); err != nil {
		return nil, err
	}
	if request.WritesRepository {
		if err := s.machine.WorkTree.PrepareWriting(); err != nil {
			return nil, domain.Unavailable.Wrapf(err, "the work tree's repository cannot be written; set MCP_SANDBOX_WORKTREE_GIT to read")
		}
	}
	s.machine.KeepFurnished()
	unsigned, err := i.showGit(ctx, s, pool, launch, request)
	if err != nil {
		return nil, err
	}
	request.Proxy = i.options.hasProxy(pool.namespaces) && (!i.options.NoHostListed || launch.Granted != nil)
	started, err := i.launch(ctx, s, pool, request, launch)
	if err != nil {
		return nil, err
	}
	p := started.(*process)
	if p.observations.unsigned = unsigned; request.WritesRepository && machine.NamesGit(launch) {
		p.observations.pending = []domain.Notice{{Kind: domain.RepositoryBeyondUndo}}
	}
	if launch.Job && pool.namespaces {
		p.observations.ports = func() []int { return i.unpublished(p.helper) }
	}
	return p, nil
}

// checkNetwork refuses settings that only a network of the commands' own can uphold.
func (i *Isolator) checkNetwork(namespaces bool) error {
	const advice = "to run commands without a network, or see `mcp-sandbox doctor` for how to get the namespaces tier"
	switch {
	case namespaces:
		return nil
	case i.options.hasProxy(namespaces):
		return domain.Unavailable.Errorf("the landlock tier cannot confine a command to the hosts in MCP_SANDBOX_ALLOWED_DOMAINS; empty that setting " + advice)
	case len(i.options.PublishPorts)+len(i.options.HostPorts) > 0:
		return domain.Unavailable.Errorf("the landlock tier has no loopback for MCP_SANDBOX_PUBLISH_PORTS and MCP_SANDBOX_HOST_PORTS; empty those settings " + advice)
	}
	return nil
}

// Close ends every process and helper.
func (i *Isolator) Close() error {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.closed = true
	for _, p := range i.running.Close() {
		<-p.ended
	}
	for _, p := range i.pools {
		p.close()
	}
	if len(i.pools) > 0 {
		s, _ := i.site() // a pool has started with it
		s.machine.Close()
	}
	return nil
}

func errClosed() error { return domain.Unavailable.Errorf("the sandbox is closed") }
