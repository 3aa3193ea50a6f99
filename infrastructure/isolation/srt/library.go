//go:build unix

package srt

import (
	_ "embed" // for the script
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
)

const (
	answerTime  = time.Minute
	closingTime = 5 * time.Second
)

//go:embed library.mjs
var libraryScript string

// library is a Node process with sandbox-runtime loaded. It ends with its input, and so with the server.
type library struct {
	installed installation
	dir       string           // holds the sockets through which a command on Linux reaches the proxy
	proxy     *net.TCPListener // nil if its commands have no network

	node       *exec.Cmd
	requests   io.WriteCloser
	replies    *json.Decoder
	complaints firstBytes
	ended      chan struct{}
	close      func()

	turn sync.Mutex // held from a request until its command line has been used
}

// startLibrary starts Node in workDir, an empty directory: sandbox-runtime adds rules of its own for where it runs.
func startLibrary(installed installation, workDir string, networked bool) (_ *library, err error) {
	l := &library{installed: installed, ended: make(chan struct{})}
	defer func() {
		if err != nil {
			l.release()
			err = domain.Unavailable.Wrapf(err, "sandbox-runtime could not be started; it needs Node.js 20.11 or later, and a directory in /tmp")
		}
	}()
	// Not TMPDIR, because a socket's path must be short, and sandbox-runtime does not quote it.
	if l.dir, err = os.MkdirTemp("/tmp", "mcp-sandbox-"); err != nil {
		return nil, err
	}
	if networked {
		if l.proxy, err = net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}); err != nil {
			return nil, err
		}
	}
	l.node = exec.Command(installed.node, "--input-type=module", "--eval", libraryScript, installed.dir, l.dir)
	l.node.Dir, l.node.Stderr, l.node.WaitDelay = workDir, &l.complaints, closingTime
	l.node.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is for the command
	// The first ones are for a node that is a version manager's shim.
	l.node.Env = append(host.Passed([]string{"HOME", "XDG_*", "VOLTA_*", "ASDF_*", "MISE_*", "NODENV_*"}), installed.pathVariable(), "TMPDIR="+l.dir)
	if l.requests, err = l.node.StdinPipe(); err != nil {
		return nil, err
	}
	replies, err := l.node.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := l.node.Start(); err != nil {
		return nil, err
	}
	l.replies, l.close = json.NewDecoder(replies), sync.OnceFunc(l.stop)
	go func() {
		defer close(l.ended)
		_ = l.node.Wait()
		l.kill() // what it has started
	}()
	return l, nil
}

func (i installation) pathVariable() string {
	return "PATH=" + strings.Join(i.searchPath, string(filepath.ListSeparator))
}

// wrap returns the command line that runs a command with the given access. The caller holds the turn.
func (l *library) wrap(allowed access, command string) (string, error) {
	wanted := settings{BwrapPath: l.installed.bwrap, SocatPath: l.installed.socat}
	if l.proxy != nil {
		port := l.proxy.Addr().(*net.TCPAddr).Port
		wanted.Network = networkSettings{HTTPProxyPort: port, SocksProxyPort: port}
		allowed.reads = append(slices.Clone(allowed.reads), l.dir)
	}
	var err error
	if wanted.Filesystem, err = allowed.files(runtime.GOOS); err != nil {
		return "", err
	}

	// A request cannot be taken back, so giving up ends the library.
	giveUp := time.AfterFunc(answerTime, l.kill)
	var reply struct{ Line, Error string }
	err = json.NewEncoder(l.requests).Encode(map[string]any{"settings": wanted, "home": speller{allowed.root}.home(), "shell": l.installed.bash, "command": command})
	if err == nil {
		err = l.replies.Decode(&reply)
	}
	if inTime := giveUp.Stop(); err != nil || !inTime {
		l.close()
		return "", domain.Unavailable.Wrapf(errors.Join(err, errors.New(string(l.complaints))), "sandbox-runtime gave no answer; it needs Node.js 20.11 or later. Install it again with: %s", installLine)
	}
	if reply.Line == "" {
		return "", notConfined(reply.Error)
	}
	return reply.Line, nil
}

func (l *library) alive() bool {
	select {
	case <-l.ended:
		return false
	default:
		return true
	}
}

func (l *library) kill() { _ = syscall.Kill(-l.node.Process.Pid, syscall.SIGKILL) }

func (l *library) stop() {
	if l.alive() {
		l.kill()
	}
	<-l.ended
	l.release()
}

func (l *library) release() {
	if l.proxy != nil {
		_ = l.proxy.Close()
	}
	_ = os.RemoveAll(l.dir)
}
