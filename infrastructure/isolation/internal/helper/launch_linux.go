package helper

import (
	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/landlock"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/spawn"
)

const standardStreams = 3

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

// run serves a launch, whose descriptors are its own socket and then its streams. ready is a process that was started
// in the hope that it suits the launch, or nil. started is told which would have.
func run(c confinement, setup *message.Setup, fds []int, ready *standby, started func(terms)) {
	if len(fds) == 0 { // the helper had no room for them; the server sees its socket close
		ready.discard()
		c.end(0)
		started(terms{})
		return
	}
	server := socket(fds[0])
	defer rawfd.Close(fds[0])
	streams, heartbeat := fds[1:min(len(fds), 1+standardStreams)], fds[min(len(fds), 1+standardStreams):]
	for _, fd := range heartbeat {
		defer keepHeartbeat(fd)()
	}
	var command int
	l, err := prepareLaunch(c, server, streams)
	if err == nil && (ready == nil || ready.terms != l.terms) {
		ready.discard()
		ready = newStandby(c, setup, l.rules, l.terms)
	}
	if err == nil {
		command, err = ready.execute(&l.request, server, streams)
	}
	ready.discard()
	rawfd.Close(streams...)
	_ = message.Send(server, message.OutcomeOf(err), l.listener...)
	rawfd.Close(l.listener...)
	started(l.terms)
	if err != nil {
		c.end(0)
		return
	}
	exceeded := watch(c, setup, server, command)
	for _, fd := range heartbeat {
		_ = unix.Kill(-command, unix.SIGKILL)
		beat(fd)
	}
	code := c.end(command)
	if exceeded == 0 && code != 0 {
		if _, full := c.held(); full {
			exceeded = message.LimitScratch
		}
	}
	_ = message.Send(server, &message.Exit{Code: int64(code), Limit: exceeded})
}

// launch is a request whose view is in place.
type launch struct {
	request  message.Request
	rules    *landlock.Ruleset
	terms    terms
	listener []int // for its proxy, if it has one
}

func prepareLaunch(c confinement, server socket, streams []int) (l launch, err error) {
	if _, err := message.Receive(server, &l.request); err != nil {
		return l, err
	}
	if l.rules, err = c.confine(&l.request); err != nil {
		return l, err
	}
	if len(streams) != standardStreams {
		return l, message.Failed("receive the standard streams", unix.EMFILE)
	}
	reopens := l.rules != nil && allowReopening(l.rules, streams)
	l.terms = terms{l.request.Filter, l.request.FilterFlags, reopens || len(l.request.Writable) > 0 || l.request.WritesRepository, l.request.Forks}
	if err := replaceNull(streams); err != nil {
		return l, message.Failed("open /dev/null", err)
	}
	if l.request.Proxy {
		fd, env, err := listenForProxy(l.request.Env)
		if err != nil {
			return l, message.Failed("open a port for the proxy", err)
		}
		l.listener, l.request.Env = []int{fd}, env
	}
	return l, nil
}

// allowReopening makes /dev/stdout and its like work for a file or a terminal, with the rights that its
// descriptor has, and reports whether there is one. Pipes take no rule, and /dev/null has one already.
func allowReopening(rules *landlock.Ruleset, streams []int) (added bool) {
	for _, fd := range streams {
		var stat unix.Stat_t
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		if err != nil || unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT == unix.S_IFDIR || isNull(&stat) {
			continue
		}
		var access landlock.Access
		if flags&unix.O_ACCMODE != unix.O_WRONLY {
			access |= landlock.Read
		}
		if flags&unix.O_ACCMODE != unix.O_RDONLY {
			access |= landlock.Modify
		}
		if rules.Allow(fd, access) == nil {
			added = true
		}
	}
	return added
}

func isNull(stat *unix.Stat_t) bool {
	return stat.Mode&unix.S_IFMT == unix.S_IFCHR && stat.Rdev == unix.Mkdev(1, 3)
}

// replaceNull opens /dev/null anew for a stream that is the host's, through which root could change its mode.
func replaceNull(streams []int) error {
	for _, fd := range streams {
		var stat unix.Stat_t
		if unix.Fstat(fd, &stat) != nil || !isNull(&stat) {
			continue
		}
		null, err := unix.Open("/dev/null", unix.O_RDWR|unix.O_CLOEXEC, 0)
		if err == nil {
			err = unix.Dup3(null, fd, unix.O_CLOEXEC)
			rawfd.Close(null)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dropBoundingSet empties the calling thread's bounding set, if it may: an ordinary user may not, and need not.
func dropBoundingSet() {
	for capability := uintptr(0); unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) == nil; {
		capability++
	}
}
