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

// confinement is what differs between the tiers. It serves one launch, on one thread.
type confinement interface {
	// confine applies the request's view, and returns the rules for the command to enforce, if any.
	confine(request *message.Request) (*landlock.Ruleset, error)
	// restrict adds the tier's own steps to the command's start.
	restrict(p *spawn.Program)
	// tend does the upkeep of a command that runs on.
	tend(command int)
	// processes lists the command and its descendants, by their names in /proc.
	processes() []string
	// held returns the memory that belongs to no process, and whether the temporary directories are full.
	held() (memory int64, full bool)
	// end kills and reaps every process, and returns the exit code of the command, which is 0 if none started.
	end(command int) (code int)
}

// run serves a launch, whose descriptors are its own socket and then its streams.
func run(c confinement, setup *message.Setup, fds []int, started func()) {
	if len(fds) == 0 { // the helper had no room for them; the server sees its socket close
		c.end(0)
		started()
		return
	}
	server := socket(fds[0])
	defer message.Close(fds[0])
	command, listener, err := start(c, setup, server, fds[1:])
	message.Close(fds[1:]...)
	_ = message.Send(server, message.OutcomeOf(err), listener...)
	message.Close(listener...)
	started()
	if err != nil {
		c.end(0)
		return
	}
	exceeded := watch(c, setup, server, command)
	code := c.end(command)
	if exceeded == 0 && code != 0 {
		if _, full := c.held(); full {
			exceeded = message.LimitScratch
		}
	}
	_ = message.Send(server, &message.Exit{Code: int64(code), Limit: exceeded})
}

func start(c confinement, setup *message.Setup, server socket, streams []int) (command int, listener []int, err error) {
	var request message.Request
	if _, err := message.Receive(server, &request); err != nil {
		return 0, nil, err
	}
	rules, err := c.confine(&request)
	if err != nil {
		return 0, nil, err
	}
	if rules != nil {
		allowReopening(rules, streams)
	}
	if len(streams) != 3 {
		return 0, nil, message.Failed("receive the standard streams", unix.EMFILE)
	}
	if err := replaceNull(streams); err != nil {
		return 0, nil, message.Failed("open /dev/null", err)
	}
	if request.Proxy {
		fd, env, err := listenForProxy()
		if err != nil {
			return 0, nil, message.Failed("open a port for the proxy", err)
		}
		listener, request.Env = []int{fd}, append(request.Env, env...)
	}
	p := spawn.New()
	takeStreams(p, streams, request.Terminal)
	giveUpRights(p, setup, rules)
	c.restrict(p)
	execute(p, &request)
	command, err = p.Start()
	return command, listener, err
}

// allowReopening makes /dev/stdout and its like work for a file or a terminal, with the rights that its
// descriptor has. Pipes need no rule and take none.
func allowReopening(rules *landlock.Ruleset, streams []int) {
	for _, fd := range streams {
		var stat unix.Stat_t
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		if err != nil || unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			continue
		}
		var access landlock.Access
		if flags&unix.O_ACCMODE != unix.O_WRONLY {
			access |= landlock.Read
		}
		if flags&unix.O_ACCMODE != unix.O_RDONLY {
			access |= landlock.Modify
		}
		_ = rules.Allow(fd, access)
	}
}

// replaceNull opens /dev/null anew for a stream that is the host's, through which root could change its mode.
func replaceNull(streams []int) error {
	for _, fd := range streams {
		var stat unix.Stat_t
		if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFCHR || stat.Rdev != unix.Mkdev(1, 3) {
			continue
		}
		null, err := unix.Open("/dev/null", unix.O_RDWR|unix.O_CLOEXEC, 0)
		if err == nil {
			err = unix.Dup3(null, fd, unix.O_CLOEXEC)
			message.Close(null)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func takeStreams(p *spawn.Program, streams []int, terminal bool) {
	p.Call("start a session", unix.SYS_SETSID)
	for target, fd := range streams {
		p.Call("pass the standard streams", unix.SYS_DUP3, uintptr(fd), uintptr(target))
	}
	p.Call("close descriptors", unix.SYS_CLOSE_RANGE, uintptr(len(streams)), math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	if terminal {
		p.Call("take the terminal", unix.SYS_IOCTL, 0, unix.TIOCSCTTY)
	}
}

// giveUpRights relies on no_new_privs, which came with the helper's filter: with it, not even root
// gets a capability back by exec.
func giveUpRights(p *spawn.Program, setup *message.Setup, rules *landlock.Ruleset) {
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
		filter(p, seccomp.Sealed())
	}
}

func execute(p *spawn.Program, request *message.Request) {
	p.Call(message.StepChdir, unix.SYS_CHDIR, p.String(request.Dir))
	// The server may have inherited these as ignored, and so would the command.
	for _, signal := range []unix.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU} {
		p.Handle(signal, spawn.Default)
	}
	p.UnblockSignals()
	if i := slices.IndexFunc(request.Paths, isProgram); i >= 0 {
		env := slices.Concat(request.Env, []string{"SHLVL=0", "_=" + request.Paths[i]}) // as bash leaves them
		p.Try(unix.SYS_EXECVE, p.String(request.Paths[i]), p.Strings(request.Argv), p.Strings(env))
	}
	p.Call(message.StepExec, unix.SYS_EXECVE, p.String(request.Shell), p.Strings(request.ShellArgv), p.Strings(request.Env))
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

// dropBoundingSet empties the calling thread's bounding set, if it may: an ordinary user may not, and need not.
func dropBoundingSet() {
	for capability := uintptr(0); unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) == nil; {
		capability++
	}
}
