package memory

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Play stands in for a confined process. Its launch has no nil stream. Killing or signalling the
// process cancels ctx, and the exit code then becomes that of the signal.
type Play func(ctx context.Context, launch port.Launch) port.Exit

// Isolator is a port.Isolator whose processes are functions.
type Isolator struct {
	tier port.Tier
	play Play

	mu       sync.Mutex
	launches []port.Launch
}

// NewIsolator returns an isolator that runs play for every launch. A tier without a name plays a
// system that cannot confine anything.
func NewIsolator(tier port.Tier, play Play) *Isolator {
	return &Isolator{tier: tier, play: play}
}

// Supported implements port.Isolator.
func (i *Isolator) Supported() bool { return i.tier.Name != "" }

// Tier implements port.Isolator.
func (i *Isolator) Tier(context.Context) (port.Tier, error) {
	if !i.Supported() {
		return port.Tier{}, domain.Unavailable.Errorf("this system cannot confine a process")
	}
	return i.tier, nil
}

// Start implements port.Isolator.
func (i *Isolator) Start(ctx context.Context, launch port.Launch) (port.Process, error) {
	if _, err := i.Tier(ctx); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	i.mu.Lock()
	i.launches = append(i.launches, launch)
	i.mu.Unlock()

	launch.Stdin = cmp.Or[io.Reader](launch.Stdin, strings.NewReader(""))
	launch.Stdout = cmp.Or(launch.Stdout, io.Discard)
	launch.Stderr = cmp.Or(launch.Stderr, io.Discard)
	p := &process{done: make(chan struct{})}
	ctx, p.cancel = context.WithCancel(context.WithValue(context.Background(), processKey{}, p))
	go func() {
		defer close(p.done)
		exit := i.play(ctx, launch)
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.exit = exit; p.signal != 0 {
			p.exit.Code = 128 + int(p.signal)
		}
	}()
	return p, nil
}

// Launches returns what was started, oldest first.
func (i *Isolator) Launches() []port.Launch {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.launches)
}

// RefuseHost plays the proxy refusing a host to the process whose Play was given ctx.
func RefuseHost(ctx context.Context, host string) {
	p := ctx.Value(processKey{}).(*process)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refused = append(p.refused, host)
}

type processKey struct{}

type process struct {
	cancel context.CancelFunc
	done   chan struct{}

	mu      sync.Mutex
	exit    port.Exit
	signal  syscall.Signal
	refused []string
}

func (p *process) Wait() port.Exit {
	<-p.done
	return p.exit
}

func (p *process) Signal(signal os.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.signal == 0 {
		p.signal, _ = signal.(syscall.Signal)
	}
	p.cancel()
}

func (p *process) Kill() { p.Signal(os.Kill) }

func (p *process) RefusedHosts() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}
