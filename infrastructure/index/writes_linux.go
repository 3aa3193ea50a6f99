package index

import "golang.org/x/sys/unix"

type inotifyFiles struct {
	fd     int
	buffer []byte
}

func systemFileEvents() fileEvents {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return noEvents{}
	}
	return &inotifyFiles{fd, make([]byte, 32<<10)}
}

// add asks for opens only so that they come between the closes, which would otherwise be merged.
func (f *inotifyFiles) add(path string) (int, bool) {
	number, err := unix.InotifyAddWatch(f.fd, path, unix.IN_OPEN|unix.IN_CLOSE_WRITE|unix.IN_DONT_FOLLOW)
	return number, err == nil
}

func (f *inotifyFiles) remove(number int) { _, _ = unix.InotifyRmWatch(f.fd, uint32(number)) } // it is gone if the file is

func (f *inotifyFiles) drain() (closed []int, complete bool) {
	for complete = true; ; {
		size, _ := unix.Read(f.fd, f.buffer)
		for events := f.buffer[:max(size, 0)]; len(events) > 0; {
			var e event
			e, events = cutEvent(events)
			if complete = complete && e.mask&unix.IN_Q_OVERFLOW == 0; e.mask&unix.IN_CLOSE_WRITE != 0 {
				closed = append(closed, int(e.watch))
			}
		}
		if size < len(f.buffer)-unix.SizeofInotifyEvent-unix.NAME_MAX {
			return closed, complete
		}
	}
}

// isBusy asks for a lease, which the kernel refuses on a file that is open for writing.
func (f *inotifyFiles) isBusy(path string) bool {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	if _, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK); err == nil {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK) // a child that is being started may share the descriptor
	}
	return err == unix.EAGAIN
}

func (f *inotifyFiles) close() error { return unix.Close(f.fd) }
