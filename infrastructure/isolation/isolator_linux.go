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
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

const (
	defaultMemory    = 4 << 30
	defaultProcesses = 1024
	defaultScratch   = 4 << 30
)

// Isolator is the port.Isolator of Linux.
type Isolator struct {
	options Options
	site    func() (*site, error)
	running running

	mu     sync.Mutex
	tier   port.Tier        // zero until found
	pools  map[string]*pool // by what their launches have in common; "" is for commands
	closed bool
}

// New returns an isolator. It starts nothing before the first call of Tier or Start.
func New(options Options) *Isolator {
	options.MemoryLimit = cmp.Or(options.MemoryLimit, defaultMemory)
	options.MaxProcesses = cmp.Or(options.MaxProcesses, defaultProcesses)
	options.ScratchLimit = cmp.Or(options.ScratchLimit, defaultScratch)
	return &Isolator{
		options: options,
		site:    sync.OnceValues(func() (*site, error) { return newSite(options) }),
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

// poolFor returns the helpers for a kind of launch. The first pool to start settles the tier.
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
		p := &pool{namespaces: name == tierNamespaces, oneShot: i.options.OneShot, setup: func() (*message.Setup, error) {
			s, err := i.site()
			if err != nil {
				return nil, err
			}
			return s.setup(name == tierNamespaces, sealed), nil
		}}
		first, err := p.startHelper(ctx)
		if err == nil {
			if i.tier.Name == "" {
				i.tier = describe(name, name == i.options.Tier, denied, first)
			}
			p.helper, p.noListener = first, first.noListener
			i.pools[key] = p
			return p, nil
		}
		if _, ok := errors.AsType[*message.Outcome](err); !ok {
			return nil, err
		}
		if name == tierLandlock {
			return nil, noTier(denied, err)
		}
		denied = err
	}
	return nil, noTier(denied, nil)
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
	if err := cmp.Or(ctx.Err(), checkCommand(launch)); err != nil {
		return nil, err
	}
	i.mu.Lock()
	pool, err := i.poolFor(ctx, launch.Sealed)
	i.mu.Unlock()
	if err != nil {
		return nil, err
	}
	s, err := i.site()
	if err != nil {
		return nil, err
	}
	networked := launch.Sealed == nil && i.options.Proxy != nil && (!i.options.NoHostListed || launch.Granted != nil && pool.namespaces)
	if networked && !pool.namespaces {
		return nil, domain.Unavailable.Errorf("the landlock tier cannot confine a command to the hosts in MCP_SANDBOX_ALLOWED_DOMAINS; " +
			"empty that setting to run commands without a network, or see `mcp-sandbox doctor` for how to get the namespaces tier")
	}
	if launch.Brokering != nil && pool.noListener != 0 {
		return nil, domain.Unavailable.Errorf("this system has no write broker")
	}
	request := s.request(pool.namespaces, launch)
	if launch.Sealed == nil {
		if err := i.showGit(ctx, s, pool, launch.View, request); err != nil {
			return nil, err
		}
	}
	request.Proxy = networked
	return i.launch(ctx, s, pool, request, launch)
}

func checkCommand(launch port.Launch) error {
	hasNUL := func(s string) bool { return strings.Contains(s, "\x00") }
	if hasNUL(launch.Script) || slices.ContainsFunc(launch.Argv, hasNUL) {
		return domain.InvalidArgument.Errorf("a command cannot hold a NUL character; pass such bytes on its standard input")
	}
	return nil
}

// Close ends every process and helper.
func (i *Isolator) Close() error {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.closed = true
	i.running.close()
	for _, p := range i.pools {
		p.close()
	}
	return nil
}

func errClosed() error { return domain.Unavailable.Errorf("the sandbox is closed") }
