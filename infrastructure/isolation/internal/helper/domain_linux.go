package helper

import (
	"os"
	"path"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/hostpath"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/landlock"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/mounts"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/scratch"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/seccomp"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/spawn"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/usage"
)

// domain is the confinement of the Landlock tier. The helper stays outside it, and adopts its orphans.
type domain struct {
	setup   *message.Setup
	abi     int
	rules   *landlock.Ruleset
	private string
}

func newDomain(setup *message.Setup, abi int) (d *domain, err error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, message.Failed("adopt orphaned processes", err)
	}
	if err := unix.Access("/proc/thread-self/children", unix.R_OK); err != nil {
		return nil, message.Failed("list child processes", err)
	}
	dropBoundingSet()
	d = &domain{setup: setup, abi: abi}
	if d.rules, err = landlock.New(abi, true); err != nil {
		return nil, message.Failed("use Landlock", err)
	}
	if err = seccomp.Install(seccomp.Landlock(abi)); err != nil {
		return nil, message.Failed("install the seccomp filter", err)
	}
	readable := setup.Grants
	if !setup.Sealed {
		readable = slices.Concat(readable, setup.Caches.Dirs, []string{"/proc"})
	}
	err = d.rules.AllowPaths(landlock.Read, without(readable, slices.Concat(setup.Hidden, setup.Caches.Private))...)
	if err == nil {
		err = d.rules.AllowPaths(landlock.Read|landlock.Modify, mounts.Devices()...)
	}
	if err == nil && !setup.Sealed {
		err = d.rules.AllowPaths(landlock.Read, setup.Root)
	}
	if err == nil && !setup.Sealed {
		err = d.rules.AllowPaths(landlock.Write|landlock.Connect, setup.Home)
	}
	return d, message.Failed("build the Landlock rules", err)
}

// without replaces a directory that holds a hidden path by its other entries, since Landlock only adds.
func without(paths, hidden []string) (kept []string) {
	for _, name := range paths {
		switch {
		case slices.Contains(hidden, name):
		case slices.ContainsFunc(hidden, func(h string) bool { return hostpath.Within(h, name) }):
			entries, _ := os.ReadDir(name)
			for _, entry := range entries {
				kept = append(kept, without([]string{path.Join(name, entry.Name())}, hidden)...)
			}
		default:
			kept = append(kept, name)
		}
	}
	return kept
}

func (d *domain) confine(request *message.Request) (*landlock.Ruleset, error) {
	d.private = request.Private
	tmp, files := path.Join(d.private, message.TmpName), path.Join(d.private, message.FilesName)
	err := os.MkdirAll(tmp, 0o700)
	if err == nil {
		err = mounts.Create(files, request.Files)
	}
	writable := []string{tmp}
	for _, dir := range request.Writable {
		writable = append(writable, path.Join(d.setup.Root, dir))
	}
	if err != nil {
		return nil, message.Failed("make a temporary directory", err)
	}
	readable := []string{files}
	if dir := d.setup.Repository.Dir; dir != "" {
		for _, name := range message.RepositoryEntries() { // only now, since the host's git replaces some of them
			readable = append(readable, path.Join(dir, name))
		}
	}
	if err = d.rules.AllowPaths(landlock.Write, writable...); err == nil {
		err = d.rules.AllowPaths(landlock.Read, readable...)
	}
	if err == nil {
		err = d.rules.AllowPaths(landlock.Write|landlock.Connect, d.setup.Tmp)
	}
	return d.rules, message.Failed("build the Landlock rules", err)
}

func (d *domain) restrict(p *spawn.Program) {
	p.Call("tie the command to its helper", unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL))
	if d.abi < landlock.ABITruncate {
		filter(p, seccomp.WithoutOpenat2())
	}
}

// tend reaps the orphans that have ended, which would otherwise count against the command.
func (d *domain) tend(command int) {
	for _, child := range usage.Children("self") {
		if pid, _ := strconv.Atoi(child); pid != command {
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG|unix.WALL, nil)
		}
	}
}

func (d *domain) processes() []string { return usage.Descendants() }

func (d *domain) held() (memory int64, full bool) { return 0, false }

func (d *domain) end(command int) (code int) {
	if command != 0 {
		_ = unix.Kill(-command, unix.SIGKILL)
		code = spawn.Wait(command)
	}
	killOrphans()
	if d.private != "" {
		scratch.Empty(d.private)
		_ = unix.Rmdir(d.private)
	}
	return code
}

// killOrphans kills children until there are none. Theirs become ours as they die, and the number of a child
// cannot pass to a stranger before we have reaped it.
func killOrphans() {
	for {
		reaped, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil)
		if err == unix.ECHILD {
			return
		}
		if reaped > 0 {
			continue
		}
		for _, child := range usage.Children("self") {
			pid, _ := strconv.Atoi(child)
			// Its group is in a session that the command made, and a signal to it cannot be outrun by forking.
			if group, err := unix.Getpgid(pid); err == nil && group > 1 {
				_ = unix.Kill(-group, unix.SIGKILL)
			}
			_ = unix.Kill(pid, unix.SIGKILL)
		}
		time.Sleep(100 * time.Microsecond)
	}
}
