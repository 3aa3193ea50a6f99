package commons

import (
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"
)

// Duty is something that one member does for all that share its network, because a port has room for one listener.
type Duty int64

// The duties.
const (
	ForwardHostPorts Duty = iota
	PublishPorts
	duties
)

// dutyPause is how long the ports stay closed, at most, when the member that had a duty has left.
const dutyPause = 100 * time.Millisecond

// Take calls start at once if no other member has the duty, and otherwise as soon as none has and start succeeds.
// A nil Member has nobody to share with.
func (m *Member) Take(duty Duty, start func() (stop func(), err error)) (stop func(), err error) {
	if m == nil {
		return start()
	}
	// Each duty of each network is one byte of this file, which stays empty.
	file, err := os.OpenFile(path.Join(path.Dir(m.file.Name()), "duties"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return start()
	}
	set := func(kind int16) bool {
		return unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: kind, Start: int64(m.net)*int64(duties) + int64(duty), Len: 1}) == nil
	}
	resign := func() {
		set(unix.F_UNLCK)
		_ = file.Close()
	}
	if !set(unix.F_WRLCK) {
		return takeLater(func() bool { return set(unix.F_WRLCK) }, start, resign), nil
	}
	stopDuty, err := start()
	if err != nil {
		resign()
		return nil, err
	}
	return func() {
		stopDuty()
		resign()
	}, nil
}

func takeLater(claim func() bool, start func() (stop func(), err error), resign func()) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		defer resign()
		for {
			select {
			case <-stopping:
				return
			case <-time.After(dutyPause):
			}
			if !claim() {
				continue
			}
			if stopDuty, err := start(); err == nil {
				<-stopping
				stopDuty()
				return
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}
