package seccomp

import (
	"encoding/binary"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// verdict runs a filter in an interpreter, so that those for kernels other than this one are tested too.
func verdict(t *testing.T, program *unix.SockFprog, arch, call uint32, args ...uint32) unix.Errno {
	var instructions []bpf.Instruction
	for _, i := range unsafe.Slice(program.Filter, program.Len) {
		instructions = append(instructions, bpf.RawInstruction{Op: i.Code, Jt: i.Jt, Jf: i.Jf, K: i.K}.Disassemble())
	}
	vm, err := bpf.NewVM(instructions)
	require.NoError(t, err)
	data := make([]byte, 64) // the interpreter reads words in network order
	binary.BigEndian.PutUint32(data[numberOffset:], call)
	binary.BigEndian.PutUint32(data[architectureOffset:], arch)
	for i, arg := range args {
		binary.BigEndian.PutUint32(data[argumentsOffset+8*i:], arg)
	}
	answer, err := vm.Run(data)
	require.NoError(t, err)
	return unix.Errno(answer & unix.SECCOMP_RET_DATA)
}

func TestFilters(t *testing.T) {
	filters := []*unix.SockFprog{Namespaces(), Landlock(1), Landlock(5), Landlock(9), Sealed()}
	for name, c := range map[string]struct {
		call    []uint32
		refused string // by each filter
	}{
		"read":              {[]uint32{unix.SYS_READ}, "....."},
		"an x32 call":       {[]uint32{foreignNumbers | unix.SYS_READ}, "xxxxx"},
		"a thread":          {[]uint32{unix.SYS_CLONE, unix.CLONE_THREAD | unix.CLONE_VM}, "....."},
		"a process":         {[]uint32{unix.SYS_CLONE, uint32(unix.SIGCHLD)}, "....x"},
		"a user namespace":  {[]uint32{unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_NEWNS}, "xxxxx"},
		"a sibling":         {[]uint32{unix.SYS_CLONE, unix.CLONE_PARENT}, "xxxxx"},
		"clone3":            {[]uint32{unix.SYS_CLONE3}, "xxxx."},
		"io_uring":          {[]uint32{unix.SYS_IO_URING_SETUP}, "xxxx."},
		"typing":            {[]uint32{unix.SYS_IOCTL, 0, unix.TIOCSTI}, "xxxx."},
		"a window's size":   {[]uint32{unix.SYS_IOCTL, 0, unix.TIOCGWINSZ}, "....."},
		"an IP socket":      {[]uint32{unix.SYS_SOCKET, unix.AF_INET6}, ".xxxx"},
		"a vsock":           {[]uint32{unix.SYS_SOCKET, unix.AF_VSOCK}, "xxxxx"},
		"a Unix socket":     {[]uint32{unix.SYS_SOCKET, unix.AF_UNIX}, ".xx.x"},
		"a stream pair":     {[]uint32{unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_STREAM | unix.SOCK_CLOEXEC}, "....."},
		"a datagram pair":   {[]uint32{unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_DGRAM}, ".xx.x"},
		"truncate":          {[]uint32{unix.SYS_TRUNCATE}, ".x..."},
		"truncate by open":  {[]uint32{unix.SYS_OPENAT, 0, 0, unix.O_RDONLY | unix.O_TRUNC}, ".x..."},
		"open to overwrite": {[]uint32{unix.SYS_OPENAT, 0, 0, unix.O_WRONLY | unix.O_TRUNC}, "....."},
		"a signal to all":   {[]uint32{unix.SYS_KILL, allBits}, ".xx.."},
		"another's limits":  {[]uint32{unix.SYS_PRLIMIT64, 7}, ".xxx."},
		"its own limits":    {[]uint32{unix.SYS_PRLIMIT64, 0}, "....."},
		"System V memory":   {[]uint32{unix.SYS_SHMGET}, ".xxxx"},
	} {
		refused := []byte(".....")
		for i, f := range filters {
			if verdict(t, f, architecture, c.call[0], c.call[1:]...) != 0 {
				refused[i] = 'x'
			}
		}
		assert.Equal(t, c.refused, string(refused), name)
	}
	assert.Equal(t, unix.ENOSYS, verdict(t, Namespaces(), unix.AUDIT_ARCH_I386, unix.SYS_READ))
}

func TestAForkReachesOnlyItself(t *testing.T) {
	const own, parent = 9, 8
	program, self := Forked()
	f := Decode(strings.ReplaceAll(program, self, string(binary.NativeEndian.AppendUint32(nil, own))))
	for _, call := range []uint32{
		unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO, unix.SYS_PRLIMIT64,
		unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETATTR,
	} {
		assert.Zero(t, verdict(t, f, architecture, call, own), call)
		assert.Equal(t, unix.EPERM, verdict(t, f, architecture, call, parent), call)
	}
	for _, call := range [][]uint32{
		{unix.SYS_KILL, 0}, {unix.SYS_KILL, allBits}, {unix.SYS_CLONE, uint32(unix.SIGCHLD)}, {unix.SYS_PTRACE}, {unix.SYS_PIDFD_SEND_SIGNAL},
		{unix.SYS_FCNTL, 0, unix.F_SETOWN_EX}, {unix.SYS_IOCTL, 0, unix.SIOCSPGRP}, {unix.SYS_IOPRIO_SET, 1, parent}, {unix.SYS_IOPRIO_SET, 2, 0},
	} {
		assert.Equal(t, unix.EPERM, verdict(t, f, architecture, call[0], call[1:]...), call)
	}
	assert.Zero(t, verdict(t, SealedParent(), architecture, unix.SYS_CLONE, uint32(unix.SIGCHLD)))
	assert.Equal(t, unix.EACCES, verdict(t, SealedParent(), architecture, unix.SYS_SOCKET, unix.AF_UNIX))
}
