//go:build amd64 || arm64

package broker

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
)

// given is the last few files that the process was given for writing. Until it closes one, the guard takes whatever
// becomes of it as the run's doing, so setting its mode or times needs no further word. Unpacking does that for every file.
type given struct {
	files [16]fileID
	count int
}

type fileID struct{ device, inode uint64 }

func (g *given) add(stat *unix.Stat_t, flags uint64) {
	if flags&unix.O_ACCMODE != unix.O_RDONLY {
		g.files[g.count%len(g.files)] = fileID{stat.Dev, stat.Ino}
		g.count++
	}
}

// changeGiven alters a file through the process's own descriptor, if that is one for writing which it was given.
func (b *broker) changeGiven(n *notification, a alteration) (done bool, err error) {
	if b.given.count == 0 || a.setID || a.onOpen == nil {
		return false, nil
	}
	fd, unknown := b.borrow(n, n.int(0))
	if unknown != nil {
		return false, nil // the longer way finds the file by its name
	}
	defer rawfd.Close(fd)
	var stat unix.Stat_t
	flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if access := flags & unix.O_ACCMODE; access != unix.O_WRONLY && access != unix.O_RDWR || unix.Fstat(fd, &stat) != nil ||
		!slices.Contains(b.given.files[:], fileID{stat.Dev, stat.Ino}) {
		return false, nil
	}
	return true, a.onOpen(fd)
}

// lender is the process whose descriptors were last borrowed.
type lender struct {
	thread uint32
	pidfd  int
}

// borrow returns a descriptor that shares its open file with one of the caller's.
func (b *broker) borrow(n *notification, fd int) (int, error) {
	l := &b.lender
	if l.thread == n.pid {
		if borrowed, err := unix.PidfdGetfd(l.pidfd, fd, 0); err != unix.ESRCH {
			return borrowed, err
		}
	}
	rawfd.Close(l.pidfd)
	var err error
	if l.pidfd, err = unix.PidfdOpen(int(n.pid), 0); err != nil { // only a process's first thread has its number
		l.pidfd, err = unix.PidfdOpen(statusNumber(n.proc(), "Tgid", 10), 0)
	}
	if err == nil {
		err = b.checkWaiting(n)
	}
	if l.thread = 0; err != nil {
		return -1, err
	}
	l.thread = n.pid
	return unix.PidfdGetfd(l.pidfd, fd, 0)
}
