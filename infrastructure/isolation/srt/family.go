//go:build unix

package srt

import (
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"
)

// entry is a live process in the system's table.
type entry struct {
	pid, parent, group int
	born               int64 // tells it from a later process with its number
}

// family is the processes of one launch: the group of its first, and all that were seen to descend from a member.
// macOS has nothing that holds them together, so one that leaves the group is known only from here.
type family struct {
	group int

	mu   sync.Mutex
	born map[int]int64
}

// members looks at the system, and returns those that are alive.
func (f *family) members() []int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.update(processTable(append(slices.Collect(maps.Keys(f.born)), f.group)))
}

func (f *family) update(table []entry) []int {
	alive := map[int]int64{}
	for grown := true; grown; {
		grown = false
		for _, e := range table {
			_, counted := alive[e.pid]
			_, isChild := alive[e.parent]
			born, known := f.born[e.pid]
			if !counted && (e.group == f.group || isChild || known && born == e.born) {
				alive[e.pid], grown = e.born, true
			}
		}
	}
	f.born = alive
	return slices.Sorted(maps.Keys(alive))
}

// end kills every member, and returns when none is left that can be killed.
func (f *family) end() {
	for left := true; left; {
		members := f.members() // first, while each still has its parent
		_ = syscall.Kill(-f.group, syscall.SIGKILL)
		left = false
		for _, pid := range members {
			left = syscall.Kill(pid, syscall.SIGKILL) == nil || left
		}
		if left {
			time.Sleep(time.Millisecond)
		}
	}
}
