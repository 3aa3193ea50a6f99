package srt

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// processTable returns every process, since one whose parent has ended may still be in the group.
func processTable([]int) (table []entry) {
	const zombie = 5
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // without it, the group is still killed
	for i := range all {
		if p := &all[i]; p.Proc.P_stat != zombie {
			table = append(table, entry{int(p.Proc.P_pid), int(p.Eproc.Ppid), int(p.Eproc.Pgid), p.Proc.P_starttime.Nano()})
		}
	}
	return table
}

// taskInfo is struct proc_taskinfo of <sys/proc_info.h>.
type taskInfo struct {
	_        uint64
	resident uint64
	_        [4]uint64
	_        [9]int32
	threads  int32
	_        [2]int32
}

// measure returns the threads of the processes, and whether their memory is over the limit.
func measure(pids []int, memoryLimit int64) (tasks int64, over bool) {
	const callPidInfo, flavourTaskInfo = 2, 4
	var memory int64
	for _, pid := range pids {
		var info taskInfo
		// Its wrapper, proc_pidinfo, would need cgo. A process that has gone counts as nothing.
		_, _, _ = syscall.Syscall6(syscall.SYS_PROC_INFO, callPidInfo, uintptr(pid), flavourTaskInfo, 0, uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info))
		tasks, memory = tasks+max(1, int64(info.threads)), memory+int64(info.resident)
	}
	return tasks, memory > memoryLimit
}

// signal reaches the launcher too, which outlives it.
func (f *family) signal(signal syscall.Signal) { _ = syscall.Kill(-f.group, signal) }
