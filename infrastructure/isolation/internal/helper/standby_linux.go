package helper

import (
	"math"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/landlock"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/seccomp"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/spawn"
)

// terms is the part of a process's confinement that differs between launches, and cannot be changed once it has it.
type terms struct {
	filter      string
	filterFlags int64
	ownRules    bool // the launch has added Landlock rules, which no process can have had ahead of it
	forks       bool
}

// standby is a process that has given up its rights, and waits for its streams and its program.
// Forking it and compiling its filter take half as long as a short command, so a cell does both ahead of need.
type standby struct {
	terms   terms
	program *spawn.Program
}

func newStandby(c confinement, setup *message.Setup, rules *landlock.Ruleset, t terms) *standby {
	p := spawn.New()
	giveUpRights(p, setup, rules, t.forks)
	c.restrict(p)
	p.Call("start a session", unix.SYS_SETSID)
	// The server may have inherited these as ignored, and so would the command.
	for _, signal := range []unix.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU} {
		p.Handle(signal, spawn.Default)
	}
	// From here on, descriptors are numbered as they come: a listener if there is one, the server's socket, and the streams.
	p.CloseAll()
	var server uintptr
	if t.filter != "" {
		p.Call("install the broker's filter", unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, uintptr(t.filterFlags), spawn.Address(p, seccomp.Decode(t.filter)))
	}
	p.Await(1 + standardStreams)
	if t.filterFlags != 0 {
		server++
		sendListener(p, server)
	}
	for target := range uintptr(standardStreams) {
		p.Call("pass the standard streams", unix.SYS_DUP3, server+1+target, target)
	}
	p.Call("close descriptors", unix.SYS_CLOSE_RANGE, standardStreams, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	p.UnblockSignals()
	p.Fork()
	return &standby{t, p}
}

// giveUpRights relies on no_new_privs, which came with the helper's filter: with it, not even root
// gets a capability back by exec.
func giveUpRights(p *spawn.Program, setup *message.Setup, rules *landlock.Ruleset, forks bool) {
	limit(p, unix.RLIMIT_CORE, 0)
	header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	p.Call("drop capabilities", unix.SYS_CAPSET, spawn.Address(p, header), spawn.Address(p, new([2]unix.CapUserData)))
	if rules != nil {
		p.Call("enforce the Landlock rules", unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(rules.FD))
	}
	if setup.Sealed {
		// One process can be told that memory has run out. For commands this limit would break
		// sanitizers and virtual machines, which reserve far more than they use.
		limit(p, unix.RLIMIT_DATA, setup.Memory)
		if forks {
			filter(p, seccomp.SealedParent())
		} else {
			filter(p, seccomp.Sealed())
		}
	}
}

// sendListener has the process send the server its filter's listener. The helper could not install that
// filter for it: its own calls would be handed over too.
func sendListener(p *spawn.Program, server uintptr) {
	const listener = 0
	data, rights := message.Frame(&message.Outcome{Listening: true}), unix.UnixRights(listener)
	header := &unix.Msghdr{Iov: &unix.Iovec{Base: &data[0], Len: uint64(len(data))}, Iovlen: 1, Control: &rights[0], Controllen: uint64(len(rights))}
	p.Call("hand over the broker's listener", unix.SYS_SENDMSG, server, spawn.Address(p, header), unix.MSG_NOSIGNAL)
}

// execute turns the process into the request's command, and returns its number.
func (s *standby) execute(request *message.Request, server socket, streams []int) (command int, err error) {
	p := s.program
	if request.Terminal {
		p.Call("take the terminal", unix.SYS_IOCTL, 0, unix.TIOCSCTTY)
	}
	p.Call(message.StepChdir, unix.SYS_CHDIR, p.String(request.Dir))
	if i := slices.IndexFunc(request.Paths, isProgram); i >= 0 {
		env := slices.Concat(request.Env, []string{"SHLVL=0", "_=" + request.Paths[i]}) // as bash leaves them
		p.Try(unix.SYS_EXECVE, p.String(request.Paths[i]), p.Strings(request.Argv), p.Strings(env))
	}
	p.Call(message.StepExec, unix.SYS_EXECVE, p.String(request.Shell), p.Strings(request.ShellArgv), p.Strings(request.Env))
	return p.Start(append([]int{int(server)}, streams...)...)
}

// discard ends the process, if there is one and it has not become a command.
func (s *standby) discard() {
	if s != nil {
		s.program.Discard()
	}
}

// isProgram reports whether a shell's search would stop at name. A relative name is the only candidate.
func isProgram(name string) bool {
	var stat unix.Stat_t
	return name[0] != '/' || unix.Stat(name, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Mode&0o111 != 0
}

// limit lowers a resource limit. It fails only if the limit is lower already.
func limit(p *spawn.Program, resource uintptr, value int64) {
	p.Try(unix.SYS_PRLIMIT64, 0, resource, spawn.Address(p, &unix.Rlimit{Cur: uint64(value), Max: uint64(value)}))
}

func filter(p *spawn.Program, program *unix.SockFprog) {
	p.Call("install the seccomp filter", unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, spawn.Address(p, program))
}
