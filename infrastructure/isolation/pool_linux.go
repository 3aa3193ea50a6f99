//go:build amd64 || arm64

package isolation

import (
	"context"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/broker"
	_ "github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/helper" // the other side of every socket here
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// pool keeps a helper ready for one kind of launch. In the namespaces tier that is always the same
// one, for as long as it lives; in the Landlock tier each is used once.
type pool struct {
	namespaces, oneShot bool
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
	network    network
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

// startHelper tries the whole set-up. A *message.Outcome is the system's refusal of it.
func (p *pool) startHelper(ctx context.Context) (*helper, error) {
	control, theirs, err := socketPair()
	if err != nil {
		return nil, message.Failed("make a socket", err)
	}
	cmd := &exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        []string{message.HelperName},
		Env:         append(host.Passed([]string{"LD_LIBRARY_PATH"}), "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1"),
		Dir:         "/",
		ExtraFiles:  []*os.File{theirs},
		SysProcAttr: helperAttributes(p.namespaces),
	}
	// The host is surveyed while the kernel makes the namespaces.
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
	var outcome message.Outcome
	var fds []int
	if err == nil {
		outcome, fds, err = control.ask(ctx, setup, nil)
	}
	h := &helper{socket: control, gone: gone, noListener: syscall.Errno(outcome.NoBroker), overlays: outcome.Overlays}
	if len(fds) > 0 {
		err = h.openPorts(p.options, fds[0])
	}
	if err != nil {
		_ = control.Close()
		return nil, err
	}
	h.pid, h.tmp = cmd.Process.Pid, setup.Tmp
	return h, nil
}

// openPorts takes the socket on which the helper makes sockets, and opens the host's ports to its commands.
func (h *helper) openPorts(options Options, fd int) error {
	sockets, err := socketOf(fd)
	if err != nil {
		return err
	}
	h.network = networkOf(sockets)
	stop, err := forward(options.Forwarder, options.HostPorts, h.network, network{})
	go func() {
		<-h.gone
		if _ = sockets.Close(); err == nil {
			stop()
		}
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
		attributes.AmbientCaps = []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP, // to set up
			unix.CAP_DAC_OVERRIDE,                         // an overlay works in a directory that it has made unreadable
			unix.CAP_DAC_READ_SEARCH, unix.CAP_SYS_PTRACE, // to mask and measure what a command has made unreadable
		}
	}
	return attributes
}
