package helper

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

// A server that is killed cannot say when its commands stopped writing. The helper can, by the time of a file that
// it is given for each, and the next server then takes what was written later for the person's.

var heartbeats = struct {
	sync.Mutex
	files map[int]bool
}{files: map[int]bool{}}

// keepHeartbeat holds a launch's file until release, so that the next server waits for the time.
func keepHeartbeat(fd int) (release func()) {
	statedir.Hold(fd)
	heartbeats.Lock()
	defer heartbeats.Unlock()
	heartbeats.files[fd] = true
	return func() {
		heartbeats.Lock()
		defer heartbeats.Unlock()
		delete(heartbeats.files, fd)
		_ = unix.Close(fd)
	}
}

func beat(fd int) {
	now := unix.NsecToTimespec(time.Now().UnixNano())
	_ = unix.UtimesNanoAt(fd, "", []unix.Timespec{now, now}, unix.AT_EMPTY_PATH) // an older time only makes recovery more careful
}

// lastBeats is for the first process of a PID namespace, which takes all the others with it when it ends.
func lastBeats() {
	heartbeats.Lock()
	defer heartbeats.Unlock()
	if len(heartbeats.files) > 0 && unix.Getpid() == 1 {
		_ = unix.Kill(-1, unix.SIGKILL)
	}
	for fd := range heartbeats.files {
		beat(fd)
	}
}
