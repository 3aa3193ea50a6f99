// Package imitate makes this kernel answer as another does, with seccomp filters. A filter cannot be lifted and is
// inherited, so a test that installs one runs in a process of its own.
package imitate

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const variable = "MCP_TEST_IMITATING"

// Apart reports whether this process is the test's own. If not, it has run the test in one, and the caller returns.
func Apart(t *testing.T, env ...string) bool {
	t.Helper()
	if os.Getenv(variable) == t.Name() {
		return true
	}
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run", "^"+strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^")+"$")
	cmd.Env = append(append(os.Environ(), env...), variable+"="+t.Name())
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	if strings.Contains(string(output), "--- SKIP: "+t.Name()+" ") {
		t.Skipf("%s", output)
	}
	require.Contains(t, string(output), "--- PASS: "+t.Name())
	return false
}

// Refusal is a call that fails. If Bits is set, it fails only where that argument has one of them.
type Refusal struct {
	Call     uint32
	Argument uint32
	Bits     uint32
	Errno    unix.Errno // 0 makes the call seem to succeed, and do nothing
	Fatal    bool       // it kills the caller instead, as systemd's SystemCallFilter does
}

const (
	load      = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
	ifEqual   = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	ifAnyBit  = unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K
	answer    = unix.BPF_RET | unix.BPF_K
	arguments = 16 // their offset in struct seccomp_data, which starts with the call
)

// Refuse makes calls fail from now on.
func Refuse(t *testing.T, refusals ...Refusal) {
	var program []unix.SockFilter
	for _, r := range refusals {
		var test []unix.SockFilter
		if r.Bits != 0 {
			test = []unix.SockFilter{{Code: load, K: arguments + 8*r.Argument}, {Code: ifAnyBit, K: r.Bits, Jf: 1}}
		}
		program = append(program, unix.SockFilter{Code: load}, unix.SockFilter{Code: ifEqual, K: r.Call, Jf: uint8(len(test) + 1)})
		action := unix.SECCOMP_RET_ERRNO | uint32(r.Errno)
		if r.Fatal {
			action = unix.SECCOMP_RET_KILL_PROCESS
		}
		program = append(append(program, test...), unix.SockFilter{Code: answer, K: action})
	}
	install(t, program, 0)
}

// TakeListener takes the one seccomp listener that a process can have, as WSL2's mirrored networking does.
func TakeListener(t *testing.T) { install(t, nil, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER) }

// Call is an intercepted system call.
type Call struct {
	Arguments [6]uint64

	pid int
}

// Read returns the caller's memory at an address, as much of two pages as is there.
func (c Call) Read(address uint64) []byte {
	data := make([]byte, 2*os.Getpagesize())
	n, _ := unix.ProcessVMReadv(c.pid, vector(data), []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
	return data[:max(n, 0)]
}

// Write changes the caller's memory.
func (c Call) Write(address uint64, data []byte) {
	_, _ = unix.ProcessVMWritev(c.pid, vector(data), []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
}

// Kill ends the caller, as the kernel does when memory runs out.
func (c Call) Kill() { _ = unix.Kill(c.pid, unix.SIGKILL) }

func vector(data []byte) []unix.Iovec {
	vector := unix.Iovec{Base: &data[0]}
	vector.SetLen(len(data))
	return []unix.Iovec{vector}
}

// Reply is a call's result, unless it is to be made after all.
type Reply struct {
	Value    int64
	Errno    unix.Errno
	Continue bool

	content *string // of a file, whose descriptor is the result
}

// Intercept has reply answer one system call from now on. It takes the listener.
func Intercept(t *testing.T, call uint32, reply func(Call) Reply) {
	listener := install(t, []unix.SockFilter{{Code: load}, {Code: ifEqual, K: call, Jf: 1}, {Code: answer, K: unix.SECCOMP_RET_USER_NOTIF}}, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	go func() {
		for {
			serve(listener, reply)
		}
	}()
}

// Files makes these absolute paths read as given from now on. One with no content is missing. It takes the listener.
func Files(t *testing.T, files map[string]string) {
	Intercept(t, unix.SYS_OPENAT, func(call Call) Reply {
		content, imitated := files[unix.ByteSliceToString(call.Read(call.Arguments[1]))]
		switch {
		case !imitated:
			return Reply{Continue: true}
		case content == "":
			return Reply{Errno: unix.ENOENT}
		}
		return Reply{content: &content}
	})
}

func giveFile(listener uintptr, id uint64, content string) (theirs int64) {
	fd, _ := unix.MemfdCreate("imitated", unix.MFD_CLOEXEC) // a failure shows as the caller's
	defer unix.Close(fd)
	_, _ = unix.Pwrite(fd, []byte(content), 0)
	request := struct { // struct seccomp_notif_addfd
		id                uint64
		_, fd, _, fdFlags uint32
	}{id: id, fd: uint32(fd), fdFlags: unix.O_CLOEXEC}
	number, _, _ := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, uintptr(unsafe.Pointer(&request)))
	return int64(number)
}

func serve(listener uintptr, reply func(Call) Reply) {
	var request struct { // struct seccomp_notif
		id        uint64
		pid, _    uint32
		_         [2]uint64
		arguments [6]uint64
	}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&request))); errno != 0 {
		return
	}
	result := reply(Call{request.arguments, int(request.pid)})
	if result.content != nil {
		result.Value = giveFile(listener, request.id, *result.content)
	}
	response := struct { // struct seccomp_notif_resp
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: request.id, value: result.Value, errno: -int32(result.Errno)}
	if result.Continue {
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&response)))
}

// install adds a filter to every thread. It allows whatever the program does not answer.
func install(t *testing.T, program []unix.SockFilter, flags uintptr) (listener uintptr) {
	t.Helper()
	require.Equal(t, t.Name(), os.Getenv(variable), "the test must run apart")
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	require.NoError(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	program = append(program, unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ALLOW})
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	flags |= unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&filter)))
	require.Zero(t, errno, errno.Error())
	return listener
}
