package helper

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/usage"
)

// A command is measured soon after its start and then ever less often, unless it nears a limit.
const (
	firstPause   = 10 * time.Millisecond
	longestPause = 100 * time.Millisecond
	restPerWork  = 4 // the pause is at least this many times as long as measuring took
)

// backstop is the number of tasks at which the kernel refuses more, for the time between two measurements.
func backstop(tasks int64) int64 { return 2 * tasks }

// watch passes signals on until the command ends, the server gives it up, or it passes the limit returned.
func watch(c confinement, setup *message.Setup, server socket, command int) (exceeded int64) {
	pidfd, err := unix.PidfdOpen(command, 0)
	if err != nil {
		return 0
	}
	defer rawfd.Close(pidfd)
	m := meter{confinement: c, setup: setup}
	pause := firstPause
	due := time.Now().Add(pause)
	for {
		events := []unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}, {Fd: int32(server), Events: unix.POLLIN}}
		_, _ = unix.Poll(events, int(max(0, time.Until(due).Milliseconds()+1)))
		if events[0].Revents != 0 || events[1].Revents != 0 && !passSignal(server, command) {
			return 0
		}
		if began := time.Now(); began.After(due) {
			c.tend(command)
			exceeded, near := m.measure()
			if exceeded != 0 {
				return exceeded
			}
			if pause = min(pause+firstPause, longestPause); near {
				pause = firstPause
			}
			due = time.Now().Add(max(pause, min(restPerWork*time.Since(began), time.Second)))
		}
	}
}

// passSignal sends the command's group the signal that the server names, and reports whether to go on.
func passSignal(server socket, command int) bool {
	var number [1]byte
	if _, err := server.Read(number[:]); err != nil || unix.Signal(number[0]) == unix.SIGKILL {
		return false
	}
	_ = unix.Kill(-command, unix.Signal(number[0]))
	return true
}

type meter struct {
	confinement
	setup   *message.Setup
	wasOver bool
}

// measure returns the limit that is exceeded, if any, and whether one is near.
func (m *meter) measure() (exceeded int64, near bool) {
	pids := m.processes()
	if int64(len(pids)) > m.setup.Tasks {
		return message.LimitTasks, true
	}
	tasks, memory := usage.Estimate(pids)
	held, full := m.held()
	switch {
	case tasks > m.setup.Tasks:
		return message.LimitTasks, true
	case full:
		return message.LimitScratch, true
	}
	over := held+memory+usage.HostShared() > m.setup.Memory && held+usage.Exact(pids) > m.setup.Memory
	// Once is not enough: between vfork and exec, two processes show the same memory.
	if over && m.wasOver {
		return message.LimitMemory, true
	}
	m.wasOver = over
	return 0, over || 2*(held+memory) > m.setup.Memory || 2*tasks > m.setup.Tasks
}
