//go:build unix

package srt

import (
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/machine"
)

const measuringPause = 100 * time.Millisecond

// watch returns when the process exits or is to be killed, or else with the limit that it has passed.
// sandbox-runtime has no limits, so they are measured.
func (p *process) watch(limits machine.Limits, sealed *port.Sealed, exited <-chan struct{}) (passed string) {
	memory, memoryPassed := limits.MemoryOf(sealed)
	for wasOver, pause := false, measuringPause; ; {
		select {
		case <-exited:
			return ""
		case <-p.stopping:
			return ""
		case <-time.After(pause):
		}
		began := time.Now()
		tasks, over := measure(p.family.members(), memory)
		if tasks > limits.Tasks {
			return limits.TasksPassed()
		}
		// Once is not enough: between vfork and exec, two processes show the same memory.
		if over && wasOver {
			return memoryPassed
		}
		// A job or a spare Python may idle for hours, so measuring gets about a hundredth of the time.
		wasOver, pause = over, min(max(measuringPause, 100*time.Since(began)), time.Second)
	}
}
