//go:build amd64 || arm64

package isolation

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/broker"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/commons"
	_ "github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/helper" // the other side of every socket here
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
)

// pool keeps a helper ready for one kind of launch. In the namespaces tier that is always the same
// one, for as long as it lives; in the Landlock tier each is used once.
type pool struct {
	namespaces, oneShot bool
	forCommands         bool          // and not for sealed launches
	noListener          syscall.Errno // why its launches cannot have the listener that the write broker needs
	setup               func() (*message.Setup, error)
	options             Options

	// Of a pool for commands, as its first helper left them.
	overlays bool
	env      host.Env
	tmp      string

	mu     sync.Mutex
	helper *helper
	closed bool
}

// helper is a running helper, and the socket on which it takes launches.
type helper struct {
	*socket
	gone       chan struct{} // closed once it has been reaped, which in a PID namespace is after all the others
	pid        int
	noListener syscall.Errno
	overlays   bool
	tmp        string
	sockets    *socket // on which it makes sockets of its network, if there are ports to open
	network    network
	member     *commons.Member // nil if no other can join it
	terms      uint64
	published  publishing
}

// dispatch hands a launch's descriptors to a helper, and returns that one.
func (p *pool) dispatch(ctx context.Context, fds []int) (to *helper, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errClosed()
	}
	if p.helper == nil || message.Send(p.helper, nil, fds...) != nil {
		p.discard()
		if p.helper, err = p.startHelper(ctx); err != nil {
			return nil, err
		}
		err = message.Send(p.helper, nil, fds...)
	}
	to = p.helper
	if !p.namespaces {
		p.discard()
		if !p.oneShot {
			go p.refill()
		}
	}
	return to, err
}

func (p *pool) refill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.helper == nil && !p.closed {
		p.helper, _ = p.startHelper(context.Background()) // the next launch tries again, and reports
	}
}

func (p *pool) discard() {
	if p.helper != nil {
		_ = p.helper.Close()
		p.helper = nil
	}
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.discard()
}

// renew ends the helper, and in the namespaces tier all its commands, and does something before the next can start.
func (p *pool) renew(meanwhile func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if old := p.helper; old != nil {
		p.discard()
		<-old.gone
	}
	meanwhile()
}

// startHelper tries the whole set-up. A *message.Outcome is the system's refusal of it, unless that mayPass.
func (p *pool) startHelper(ctx context.Context) (*helper, error) {
	register := p.openRegister(ctx)
	if register != nil {
		defer register.Close()
	}
	h := p.join(ctx, register)
	if h == nil {
		var err error
		if h, err = p.startAlone(ctx); err != nil {
			return nil, err
		}
	}
	if register != nil {
		h.member, _ = register.Add(h.pid, h.terms) // its commands run all the same, and only nobody can join them
	}
	if err := h.openPorts(p.options); err != nil {
		_ = h.Close()
		return nil, err
	}
	return h, nil
}

func (p *pool) startAlone(ctx context.Context) (*helper, error) {
	control, theirs, err := socketPair()
	if err != nil {
		return nil, message.Failed("make a socket", err)
	}
	cmd := &exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        []string{message.HelperName},
		Env:         helperEnv(),
		Dir:         "/",
		ExtraFiles:  []*os.File{theirs},
		SysProcAttr: helperAttributes(p.namespaces),
	}
	// The set-up is worked out while the kernel makes the namespaces.
	started, gone := make(chan error), make(chan struct{})
	go func() {
		defer close(gone)
		err := cmd.Start()
		_ = theirs.Close()
		if started <- message.Failed("start the helper", err); err == nil {
			_ = cmd.Wait()
		}
	}()
	setup, err := p.setup()
	if failed := <-started; err == nil {
		err = failed
	}
	if err != nil {
		_ = control.Close()
		return nil, err
	}
	h := &helper{socket: control, gone: gone, pid: cmd.Process.Pid}
	if err = h.setUp(ctx, setup); errors.Is(err, unix.ECONNRESET) {
		if <-gone; cmd.ProcessState != nil && cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == unix.SIGSYS {
			err = message.Failed("get past an inherited seccomp filter", unix.EPERM)
		}
	}
	return h, err
}

// setUp closes the helper if it fails.
func (h *helper) setUp(ctx context.Context, setup *message.Setup, neighbours ...int) error {
	outcome, fds, err := h.ask(ctx, setup, nil, neighbours...)
	if refusal := syscall.Errno(outcome.NoBroker); err == nil && mayPass(refusal) {
		rawfd.Close(fds...)
		err = message.Failed("try the write broker", refusal)
	} else if len(fds) > 0 {
		h.sockets, err = socketOf(fds[0])
	}
	if err != nil {
		_ = h.Close()
	}
	h.noListener, h.overlays, h.tmp, h.terms = syscall.Errno(outcome.NoBroker), outcome.Overlays, setup.Tmp, termsOf(setup)
	return err
}

// Close tells the helper to end.
func (h *helper) Close() error {
	h.member.Leave()
	return h.socket.Close()
}

// openPorts opens the host's ports to the helper's commands.
func (h *helper) openPorts(options Options) error {
	if h.sockets == nil {
		return nil
	}
	h.network = networkOf(h.sockets)
	stop, err := h.member.Take(commons.ForwardHostPorts, func() (func(), error) { return forward(options.Forwarder, options.HostPorts, h.network, network{}) })
	go func() {
		if <-h.gone; err == nil {
			stop()
		}
		_ = h.sockets.Close()
	}()
	return err
}

func (h *helper) whyNoBroker() string {
	switch refusal := h.noListener; {
	case refusal == unix.EBUSY:
		return "another program has taken the one seccomp listener that a process can have"
	case refusal != 0:
		return "it needs the seccomp notifications of Linux 5.19 (" + refusal.Error() + ")"
	case !broker.CanRead(h.pid):
		return "this system does not let a program read the memory of those that it starts"
	}
	return ""
}

func helperAttributes(namespaces bool) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true} // out of reach of the terminal's signals
	if namespaces {
		attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		attributes.AmbientCaps = helperCapabilities()
	}
	return attributes
}

func helperCapabilities() []uintptr {
	return []uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP, // to set up
		unix.CAP_DAC_OVERRIDE,                         // an overlay works in a directory that it has made unreadable
		unix.CAP_DAC_READ_SEARCH, unix.CAP_SYS_PTRACE, // to mask and measure what a command has made unreadable
	}
}

func helperEnv() []string {
	return append(host.Passed([]string{"LD_LIBRARY_PATH"}), "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1")
}
