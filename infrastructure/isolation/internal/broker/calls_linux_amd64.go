package broker

import "golang.org/x/sys/unix"

// olderCalls returns those that newer architectures do without.
func olderCalls() map[uint32]call {
	const microsecond = 1000
	return map[uint32]call{
		unix.SYS_CHMOD:     {byPath, 0, changeMode},
		unix.SYS_CHOWN:     {byPath, 0, changeOwner},
		unix.SYS_LCHOWN:    {byPath | ofLink, 0, changeOwner},
		unix.SYS_UTIME:     {byPath, 0, changeTimes(0)},
		unix.SYS_UTIMES:    {byPath, 0, changeTimes(microsecond)},
		unix.SYS_FUTIMESAT: {byHandle | byPath, 0, changeTimes(microsecond)},
	}
}
