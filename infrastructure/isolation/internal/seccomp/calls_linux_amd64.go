package seccomp

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_X86_64

// forks returns the calls, other than clone, that start a process.
func forks() []uint32 { return []uint32{unix.SYS_FORK, unix.SYS_VFORK} }

// opens returns the calls that open a file, each with the position of its flags.
func opens() map[uint32]uint32 { return map[uint32]uint32{unix.SYS_OPEN: 1, unix.SYS_OPENAT: 2} }
