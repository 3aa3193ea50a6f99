// Package landlock builds a ruleset in one process for a forked child to enforce, which the usual
// libraries, made to restrict their caller, cannot do.
package landlock

import (
	"errors"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The ABI versions that brought what we rely on.
const (
	ABIRename      = 2
	ABITruncate    = 3
	abiTCP         = 4
	abiDeviceIoctl = 5
	ABIScopes      = 6
	ABIUnixSockets = 9
)

// Access is a set of rights over files.
type Access uint64

// The rights that are granted. Making devices never is.
const (
	Read Access = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR

	// Modify is writing to what exists.
	Modify Access = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV

	Write = Read | Modify | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_REFER

	// MakeLinks is the part of Write that makes symbolic links.
	MakeLinks Access = unix.LANDLOCK_ACCESS_FS_MAKE_SYM

	// Connect is reaching a Unix socket that another launch, or the host, has made.
	Connect Access = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX

	onFiles = Modify | Connect | unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE
)

// ABI returns the highest Landlock version whose rights the kernel accepts, and 0 if there is none.
// That can be less than it reports: RHEL 9.7 says 6, and refuses a ruleset that scopes signals.
func ABI() int { return acceptedABI() }

var acceptedABI = sync.OnceValue(func() int {
	reported, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	for abi := int(reported); abi > 0; abi-- {
		rules, err := New(abi, true)
		if err == nil {
			_ = unix.Close(rules.FD)
		}
		// Any other failure, such as a lack of descriptors, must not weaken what follows.
		if !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.E2BIG) {
			return abi
		}
	}
	return 0
})

// Ruleset denies all that it does not allow.
type Ruleset struct {
	FD      int
	handled Access
}

// New returns a ruleset that handles every right of the given ABI. With sharedNetwork, where the
// host's sockets are in reach, it denies TCP and abstract sockets too.
func New(abi int, sharedNetwork bool) (*Ruleset, error) {
	since := func(version int, rights uint64) uint64 {
		if abi < version {
			return 0
		}
		return rights
	}
	attr := unix.LandlockRulesetAttr{
		Handled_access_fs: (unix.LANDLOCK_ACCESS_FS_REFER - 1) |
			since(ABIRename, unix.LANDLOCK_ACCESS_FS_REFER) |
			since(ABITruncate, unix.LANDLOCK_ACCESS_FS_TRUNCATE) |
			since(abiDeviceIoctl, unix.LANDLOCK_ACCESS_FS_IOCTL_DEV) |
			since(ABIUnixSockets, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX),
		Scoped: since(ABIScopes, unix.LANDLOCK_SCOPE_SIGNAL),
	}
	if sharedNetwork {
		attr.Handled_access_net = since(abiTCP, unix.LANDLOCK_ACCESS_NET_BIND_TCP|unix.LANDLOCK_ACCESS_NET_CONNECT_TCP)
		attr.Scoped |= since(ABIScopes, unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET)
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, errno
	}
	return &Ruleset{FD: int(fd), handled: Access(attr.Handled_access_fs)}, nil
}

// Allow grants access to what fd names and all beneath it.
func (r *Ruleset) Allow(fd int, access Access) error {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= onFiles
	}
	attr := unix.LandlockPathBeneathAttr{Allowed_access: uint64(access & r.handled), Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r.FD), unix.LANDLOCK_RULE_PATH_BENEATH,
		uintptr(unsafe.Pointer(&attr)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// AllowPaths grants access beneath each path. One that cannot be opened, or has a link in it, gets nothing.
func (r *Ruleset) AllowPaths(access Access, paths ...string) error {
	for _, path := range paths {
		fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
		if err != nil {
			continue
		}
		err = r.Allow(fd, access)
		_ = unix.Close(fd)
		if err != nil {
			return err
		}
	}
	return nil
}
