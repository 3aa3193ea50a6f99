package helper

import (
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/hostpath"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/kernel"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/landlock"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/mounts"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/spawn"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/usage"
)

// reservedPIDs are those that the kernel hands out only once.
const reservedPIDs = 300

// cell is the confinement of the namespaces tier. It lives on one locked thread, which alone sees its
// mounts and its /proc.
type cell struct {
	setup    *message.Setup
	overlays *mounts.Overlays
	init     int   // the first process of its PID namespace, whose death is that of all the others
	err      error // why it could not be prepared
	rules    *landlock.Ruleset

	request    *message.Request
	mended     int
	tmpWasFull bool // before the command started, which may be the one that makes room
}

func (c *cell) prepare() (err error) {
	if err := unix.Unshare(unix.CLONE_FS | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC); err != nil {
		return message.Failed("create namespaces", err)
	}
	if c.init, err = startInit(c.setup); err != nil {
		return err
	}
	if err := mounts.Furnish(c.setup); err != nil {
		return err
	}
	dropBoundingSet()
	// The mounts uphold every rule. Landlock is a second wall, unless it is too old to allow renames.
	abi := landlock.ABI()
	if abi < landlock.ABIRename {
		return nil
	}
	if c.rules, err = landlock.New(abi, false); err == nil {
		// "/" does not cover a file from the broker, which is on the host's mount of the root.
		err = c.rules.AllowPaths(landlock.Read, "/", c.setup.Root)
	}
	for _, dir := range []string{"/dev", "/tmp", "/var/tmp"} {
		access := landlock.Write
		if repository := c.setup.Repository; repository.Writable && hostpath.Within(repository.Dir, dir) {
			access &^= landlock.MakeLinks // see confine
		}
		if err == nil {
			err = c.rules.AllowPaths(access, dir)
		}
	}
	if err == nil {
		err = c.rules.AllowPaths(landlock.Write|landlock.Connect, message.HomeDir)
	}
	// A rule covers what is mounted below, where the host's programs may have sockets.
	if err == nil && len(mounts.ShownIn("/tmp", c.setup)) == 0 {
		err = c.rules.AllowPaths(landlock.Connect, "/tmp")
	}
	if err == nil && c.overlays.Exist() {
		err = c.rules.AllowPaths(landlock.Write, c.setup.Caches.Dirs...)
	}
	return message.Failed("build the Landlock rules", err)
}

// startInit starts a process that only reaps orphans. The command cannot be first itself: the kernel
// would shield it from every signal that it has no handler for.
func startInit(setup *message.Setup) (int, error) {
	p := spawn.New()
	p.CloseAll()
	p.Handle(unix.SIGCHLD, spawn.Ignore)
	proc := p.String("proc")
	var options uintptr
	if setup.Sealed {
		options = p.String("hidepid=ptraceable") // a parent's entry would tell a fork what earlier ones have used
	}
	p.Call("mount a private /proc", unix.SYS_MOUNT, proc, p.String("/proc"), proc, mounts.ProcFlags, options)
	if kernel.IsAtLeast(6, 14) { // before that, pid_max is the host's
		limit := strconv.FormatInt(backstop(setup.Tasks)+reservedPIDs, 10)
		p.Try(unix.SYS_OPENAT, 0, p.String("/proc/sys/kernel/pid_max"), unix.O_WRONLY)
		p.Try(unix.SYS_WRITE, 0, p.String(limit), uintptr(len(limit)))
		p.Try(unix.SYS_CLOSE, 0) // before the report, or /proc may still be busy when it is made read-only
	}
	p.Idle()
	return p.Start()
}

func (c *cell) confine(request *message.Request) (*landlock.Ruleset, error) {
	if c.err != nil {
		return nil, c.err
	}
	c.request = request
	_, c.tmpWasFull = space("/tmp")
	if err := mounts.Finish(c.setup, request); err != nil {
		return nil, err
	}
	if request.WritesRepository {
		// The host's git would write through a link among its logs or refs.
		if err := c.rules.AllowPaths(landlock.Write&^landlock.MakeLinks, c.setup.Repository.Dir); err != nil {
			return nil, message.Failed("build the Landlock rules", err)
		}
	}
	if c.rules == nil || len(request.Writable) == 0 {
		return c.rules, nil
	}
	return c.rules, message.Failed("build the Landlock rules", c.rules.AllowPaths(landlock.Write, c.setup.Root))
}

func (c *cell) restrict(p *spawn.Program) {
	// The count is that of the helper's user namespace, so all of a server's commands share it.
	const launches = 4
	limit(p, unix.RLIMIT_NPROC, launches*backstop(c.setup.Tasks))
}

func (c *cell) tend(int) { c.mended = mounts.Mend(c.setup.Root, c.request, c.mended) }

func (c *cell) processes() []string { return usage.Visible() }

func (c *cell) held() (memory int64, full bool) {
	memory, full = space(message.CellDir)
	if !full && !c.tmpWasFull && !c.setup.Sealed {
		_, full = space("/tmp") // what it holds is no one command's
	}
	return memory + usage.DetachedSegments(), full
}

// space returns what a tmpfs holds.
func space(dir string) (used int64, full bool) {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil || fs.Type != unix.TMPFS_MAGIC || fs.Blocks == 0 {
		return 0, false
	}
	return int64(fs.Blocks-fs.Bfree) * fs.Bsize, fs.Bfree == 0 || fs.Ffree == 0
}

// end does not wait for the namespaces to be torn down: the thread holds them until it has reported.
func (c *cell) end(command int) (code int) {
	if c.rules != nil {
		rawfd.Close(c.rules.FD)
	}
	if c.init == 0 {
		return 0
	}
	// Whatever an ended command has left is below init. Mostly that is nothing, and nobody need wait.
	var status unix.WaitStatus
	if command != 0 {
		if pid, _ := unix.Wait4(command, &status, unix.WNOHANG|unix.WALL, nil); pid == command && !status.Stopped() {
			code, command = spawn.Code(status), 0
		}
	}
	alone := command == 0 && usage.InitIsChildless()
	_ = unix.Kill(c.init, unix.SIGKILL)
	if alone {
		go spawn.Wait(c.init)
		return code
	}
	if command != 0 {
		code = spawn.Wait(command)
	}
	spawn.Wait(c.init) // it is the last to go
	return code
}
