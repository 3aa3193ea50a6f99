package commons

import (
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/spawn"
)

// Namespaces are descriptors of a helper's namespaces.
type Namespaces struct {
	user, net int
	Mount     int // in which its /tmp is
	id        identity
}

// identity is the numbers by which the kernel tells namespaces apart.
type identity struct{ user, net, mount uint64 }

func namespacesOf(pid int) (*Namespaces, error) {
	n := &Namespaces{user: -1, net: -1, Mount: -1}
	for _, kind := range []struct {
		name   string
		fd     *int
		number *uint64
	}{{"user", &n.user, &n.id.user}, {"net", &n.net, &n.id.net}, {"mnt", &n.Mount, &n.id.mount}} {
		var stat unix.Stat_t
		fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/ns/"+kind.name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err == nil {
			*kind.fd, err = fd, unix.Fstat(fd, &stat)
		}
		if err != nil {
			n.Close()
			return nil, err
		}
		*kind.number = stat.Ino
	}
	return n, nil
}

// Close closes the descriptors.
func (n *Namespaces) Close() { rawfd.Close(n.user, n.net, n.Mount) }

// StartHelper starts a helper in the user and network namespaces, as the first process of a PID namespace and with mounts
// of its own. It has these capabilities there, and control as its descriptor 3.
//
// os/exec cannot do this: only a process with one thread may enter a user namespace.
func (n *Namespaces) StartHelper(env []string, capabilities []uintptr, control int) (pid int, err error) {
	const controlFD = 3
	null, err := unix.Open("/dev/null", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer rawfd.Close(null)
	var wanted uint32
	for _, capability := range capabilities {
		wanted |= 1 << capability
	}

	p := spawn.New()
	p.Call("join a user namespace", unix.SYS_SETNS, uintptr(n.user), unix.CLONE_NEWUSER)
	p.Call("join a network", unix.SYS_SETNS, uintptr(n.net), unix.CLONE_NEWNET)
	p.HandOver(unix.CLONE_NEWNS | unix.CLONE_NEWPID)
	p.Call("start a session", unix.SYS_SETSID)
	p.Call("leave the directory", unix.SYS_CHDIR, p.String("/"))
	p.Call("keep capabilities", unix.SYS_CAPSET, spawn.Address(p, &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}),
		spawn.Address(p, &[2]unix.CapUserData{{Effective: wanted, Permitted: wanted, Inheritable: wanted}}))
	for _, capability := range capabilities {
		p.Call("keep capabilities", unix.SYS_PRCTL, unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, capability)
	}
	for fd := range controlFD {
		p.Call("close the standard streams", unix.SYS_DUP3, uintptr(null), uintptr(fd))
	}
	p.Call("pass a socket", unix.SYS_DUP3, uintptr(control), controlFD)
	p.UnblockSignals()
	p.Call("start the helper", unix.SYS_EXECVE, p.String("/proc/self/exe"), p.Strings([]string{message.HelperName}), p.Strings(env))

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return p.Start()
}
