package seccomp

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/landlock"
)

const (
	socketTypeMask   = 0xf
	setExtendedFlags = 0x401c5820 // FS_IOC_FSSETXATTR
)

// Namespaces returns the filter of the namespaces tier. The helper runs under it too, so that it is
// compiled once. Mounts and the other namespaces need a capability, which only the helper has.
func Namespaces() *unix.SockFprog {
	f := common()
	// Other families, such as vsock, reach past a network namespace.
	f.refuseUnless(unix.EAFNOSUPPORT, unix.SYS_SOCKET, is(0, unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK))
	return f.program()
}

// Landlock returns the filter of the Landlock tier, which closes what it can of all that the ABI leaves open.
func Landlock(abi int) *unix.SockFprog {
	f := common()
	if abi >= landlock.ABIUnixSockets {
		f.refuseUnless(unix.EACCES, unix.SYS_SOCKET, is(0, unix.AF_UNIX))
	} else {
		f.refuseSockets()
	}
	f.refuseHostIPC()
	f.refuse(unix.EOPNOTSUPP, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
		unix.SYS_GETXATTR, unix.SYS_LGETXATTR, unix.SYS_GETXATTRAT)
	f.refuse(unix.EOPNOTSUPP, unix.SYS_FILE_SETATTR)
	f.refuseIf(unix.EOPNOTSUPP, unix.SYS_IOCTL, is(1, unix.FS_IOC_SETFLAGS, setExtendedFlags, unix.FS_IOC_ENABLE_VERITY, unix.FS_IOC_SET_ENCRYPTION_POLICY))
	f.refuseUnless(unix.EPERM, unix.SYS_PRLIMIT64, is(0, 0))
	f.refuseUnless(unix.EPERM, unix.SYS_SETPRIORITY, is(0, unix.PRIO_PROCESS))
	f.refuseUnless(unix.EPERM, unix.SYS_SETPRIORITY, is(1, 0))
	if abi < landlock.ABIScopes {
		f.refuseIf(unix.EPERM, unix.SYS_KILL, is(0, allBits)) // kill -1
	}
	if abi < landlock.ABITruncate {
		f.refuse(unix.EACCES, unix.SYS_TRUNCATE)
		for call, flags := range opens() {
			f.refuseIf(unix.EACCES, call, bits(flags, unix.O_ACCMODE|unix.O_TRUNC, unix.O_RDONLY|unix.O_TRUNC, unix.O_ACCMODE|unix.O_TRUNC))
		}
	}
	return f.program()
}

// WithoutOpenat2 returns the filter that a command needs on top of Landlock's before ABITruncate: the
// flags of that call are out of a filter's sight, and the helper itself relies on it.
func WithoutOpenat2() *unix.SockFprog {
	f := newFilter()
	f.refuse(unix.ENOSYS, unix.SYS_OPENAT2)
	return f.program()
}

// Sealed returns the filter that a sealed process gets on top of its tier's.
func Sealed() *unix.SockFprog {
	f := cutOff()
	f.refuseChildren()
	return f.program()
}

// SealedParent returns the filter that takes Sealed's place for a process that forks. Forked adds the rest.
func SealedParent() *unix.SockFprog {
	f := cutOff()
	return f.program()
}

// Forked returns the bytes of the filter that a fork of a sealed parent installs itself, once it has put its
// own number wherever they hold self. The parent is not dumpable, which guards its memory and descriptors. This is a
// second wall for those, and refuses the calls that ask only for the same user.
func Forked() (program, self string) {
	const own = 0x7ffffffe  // no process has this number, and no other instruction holds it
	const setOwner = 0x8901 // FIOSETOWN
	const oneProcess = 1    // IOPRIO_WHO_PROCESS
	f := newFilter()
	f.refuseChildren()
	f.stayDumpable()
	f.refuse(unix.EPERM, unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_OPEN, unix.SYS_PIDFD_SEND_SIGNAL)
	for _, call := range []uint32{unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO} {
		f.refuseUnless(unix.EPERM, call, is(0, own))
	}
	// The owner of a descriptor gets a signal when that is ready.
	f.refuseIf(unix.EPERM, unix.SYS_FCNTL, is(1, unix.F_SETOWN, unix.F_SETOWN_EX))
	f.refuseIf(unix.EPERM, unix.SYS_IOCTL, is(1, setOwner, unix.SIOCSPGRP))
	// Later forks would inherit the parent's limits and scheduling.
	for _, call := range []uint32{unix.SYS_PRLIMIT64, unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETATTR} {
		f.refuseUnless(unix.EPERM, call, is(0, 0, own))
	}
	f.refuseUnless(unix.EPERM, unix.SYS_SETPRIORITY, is(0, unix.PRIO_PROCESS))
	f.refuseUnless(unix.EPERM, unix.SYS_SETPRIORITY, is(1, 0, own))
	f.refuseUnless(unix.EPERM, unix.SYS_IOPRIO_SET, is(0, oneProcess))
	f.refuseUnless(unix.EPERM, unix.SYS_IOPRIO_SET, is(1, 0, own))
	return f.encode(), string(binary.NativeEndian.AppendUint32(nil, own))
}

func cutOff() filter {
	f := newFilter()
	f.refuseSockets()
	f.refuseHostIPC()
	f.refuse(unix.ENOSYS, unix.SYS_MEMFD_CREATE)
	return f
}

func (f *filter) refuseChildren() {
	f.refuse(unix.EPERM, forks()...)
	f.refuseUnless(unix.EPERM, unix.SYS_CLONE, bits(0, unix.CLONE_THREAD, unix.CLONE_THREAD))
}

func common() filter {
	f := newFilter()
	// Their arguments are out of a filter's sight. Callers fall back to older calls on ENOSYS.
	f.refuse(unix.ENOSYS, unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER)
	f.refuse(unix.ENOSYS, unix.SYS_MEMFD_SECRET) // its memory cannot be measured
	f.refuse(unix.EPERM, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_SETNS, unix.SYS_BPF,
		unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_SYSLOG, unix.SYS_FANOTIFY_INIT,
		unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE, unix.SYS_KEXEC_LOAD, unix.SYS_REBOOT)
	// A sibling of the command would be a child that the helper does not know to reap.
	f.refuseUnless(unix.EPERM, unix.SYS_CLONE, bits(0, unix.CLONE_NEWUSER|unix.CLONE_PARENT, 0))
	f.refuseUnless(unix.EPERM, unix.SYS_UNSHARE, bits(0, unix.CLONE_NEWUSER, 0))
	f.refuseIf(unix.EPERM, unix.SYS_IOCTL, is(1, unix.TIOCSTI, unix.TIOCLINUX, unix.TIOCSETD))
	f.refuseUnless(unix.EAFNOSUPPORT, unix.SYS_SOCKETPAIR, is(0, unix.AF_UNIX))
	return f
}

// refuseSockets leaves only connected pairs. A datagram pair could still send to any path.
func (f *filter) refuseSockets() {
	f.refuse(unix.EACCES, unix.SYS_SOCKET)
	f.refuseUnless(unix.EACCES, unix.SYS_SOCKETPAIR, bits(1, socketTypeMask, unix.SOCK_STREAM, unix.SOCK_SEQPACKET))
}

func (f *filter) refuseHostIPC() {
	f.refuse(unix.EACCES, unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP,
		unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
		unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK)
}
