//go:build amd64 || arm64

package isolation

import (
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	_ "github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/helper" // the other side of every socket here
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// pool keeps a helper ready for one kind of launch. In the namespaces tier that is always the same
// one, for as long as it lives; in the Landlock tier each is used once.
type pool struct {
	namespaces, oneShot bool
	setup               func() (*message.Setup, error)

	mu     sync.Mutex
	helper *socket
	closed bool
}

// open tries the whole set-up. A *message.Outcome is the system's refusal of it.
func (p *pool) open(ctx context.Context) (err error) {
	p.helper, err = p.startHelper(ctx)
	return err
}

// dispatch hands a launch's descriptors to a helper.
func (p *pool) dispatch(ctx context.Context, fds []int) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return errClosed()
	}
	if p.helper == nil || message.Send(p.helper, nil, fds...) != nil {
		p.discard()
		if p.helper, err = p.startHelper(ctx); err != nil {
			return err
		}
		err = message.Send(p.helper, nil, fds...)
	}
	if !p.namespaces {
		p.discard()
		if !p.oneShot {
			go p.refill()
		}
	}
	return err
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

func (p *pool) startHelper(ctx context.Context) (*socket, error) {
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
	started := make(chan error)
	go func() {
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
	if err == nil {
		_, err = control.ask(ctx, setup)
	}
	if err != nil {
		_ = control.Close()
		return nil, err
	}
	return control, nil
}

func helperAttributes(namespaces bool) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true} // out of reach of the terminal's signals
	if namespaces {
		attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		attributes.AmbientCaps = []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP, // to set up
			unix.CAP_DAC_READ_SEARCH, unix.CAP_SYS_PTRACE, // to mask and measure what a command has made unreadable
		}
	}
	return attributes
}

// socket is the server's end of a message.Socket.
type socket struct{ *net.UnixConn }

func socketPair() (ours *socket, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	file := os.NewFile(uintptr(fds[0]), "helper")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		message.Close(fds[1])
		return nil, nil, err
	}
	return &socket{conn.(*net.UnixConn)}, os.NewFile(uintptr(fds[1]), "server"), nil
}

func (s *socket) ReadWithRights(data, rights []byte) (n, rightsLen int, err error) {
	n, rightsLen, _, _, err = s.ReadMsgUnix(data, rights)
	return n, rightsLen, err
}

func (s *socket) WriteWithRights(data, rights []byte) (int, error) {
	n, _, err := s.WriteMsgUnix(data, rights, nil)
	return n, err
}

// ask sends a message and waits for its outcome. After an error the socket is of no further use.
func (s *socket) ask(ctx context.Context, m message.Message) (fds []int, err error) {
	stop := context.AfterFunc(ctx, func() { _ = s.SetDeadline(time.Now()) })
	var outcome message.Outcome
	if err = message.Send(s, m); err == nil {
		fds, err = message.Receive(s, &outcome)
	}
	switch {
	case !stop():
		err = ctx.Err()
	case err != nil:
		err = message.Failed("reach the helper", unix.ECONNRESET)
	default:
		err = outcome.Err()
	}
	if err != nil {
		message.Close(fds...)
		return nil, err
	}
	return fds, nil
}

// abandon gives up a launch that may have started all the same, and waits for the helper to end it.
func (s *socket) abandon() {
	const patience = 5 * time.Second
	_ = s.CloseWrite()
	_ = s.SetDeadline(time.Now().Add(patience))
	_, _ = io.Copy(io.Discard, s)
	_ = s.Close()
}
