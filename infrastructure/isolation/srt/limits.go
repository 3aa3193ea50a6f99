//go:build unix

package srt

import (
	"fmt"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const measuringPause = 100 * time.Millisecond

// limits are what a process and its descendants may use. sandbox-runtime has none, so they are measured.
type limits struct {
	memory        int64
	memorySetting string
	tasks         int64
}

// watch returns when either channel is closed, or else with the limit that the family has passed.
func (l limits) watch(f *family, exited, stopping <-chan struct{}) (passed string) {
	for wasOver, pause := false, measuringPause; ; {
		select {
		case <-exited:
			return ""
		case <-stopping:
			return ""
		case <-time.After(pause):
		}
		began := time.Now()
		tasks, over := measure(f.members(), l.memory)
		if tasks > l.tasks {
			return fmt.Sprintf("the limit of %d processes and threads (MCP_SANDBOX_PROCESS_LIMIT)", l.tasks)
		}
		// Once is not enough: between vfork and exec, two processes show the same memory.
		if over && wasOver {
			return fmt.Sprintf("the memory limit of %s (%s)", domain.FormatSize(l.memory), l.memorySetting)
		}
		// A job or a spare Python may idle for hours, so measuring takes at most a hundredth of the time.
		wasOver, pause = over, min(max(measuringPause, 100*time.Since(began)), time.Second)
	}
}
