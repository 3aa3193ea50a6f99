// Package usage measures processes through /proc. An ordinary user has no control group to do it, and
// resource limits count each process alone, miss shared memory, and in part do not bind root.
package usage

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Visible returns every process in /proc but the first.
func Visible() []string {
	return slices.DeleteFunc(names("/proc"), func(name string) bool { return name[0] > '9' || name == "1" })
}

// Children returns the children of a process, whichever thread started them.
func Children(pid string) []string {
	var children []string
	for _, task := range names("/proc/" + pid + "/task") {
		children = append(children, strings.Fields(string(read("/proc/"+pid+"/task/"+task+"/children")))...)
	}
	return children
}

// InitIsChildless reports whether the first process in /proc is known to have no child.
func InitIsChildless() bool {
	fd, err := unix.Open("/proc/1/task/1/children", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	n, err := unix.Read(fd, make([]byte, 1))
	return n == 0 && err == nil
}

// Descendants returns all processes below the calling one.
func Descendants() []string {
	found := Children("self")
	for i := 0; i < len(found); i++ {
		found = append(found, Children(found[i])...)
	}
	return found
}

// Estimate returns the threads of the processes, and their memory with shared pages counted for each.
func Estimate(pids []string) (tasks, memory int64) {
	for _, pid := range pids {
		status := read("/proc/" + pid + "/status")
		tasks += field(status, "Threads")
		if !bytes.Contains(status, []byte("\nRssAnon:")) {
			status = read(liveTask(pid) + "/status")
		}
		memory += resident(status)
	}
	return tasks, memory
}

func resident(status []byte) int64 {
	return 1024 * (field(status, "RssAnon") + field(status, "RssShmem") + field(status, "VmSwap") + field(status, "VmPTE"))
}

// liveTask returns the directory of a thread that still has the process's memory: the first may have ended.
func liveTask(pid string) string {
	tasks := names("/proc/" + pid + "/task")
	if len(tasks) == 0 {
		return "/proc/" + pid
	}
	return "/proc/" + pid + "/task/" + tasks[len(tasks)-1]
}

// Exact returns the memory of the processes with shared pages counted once. It is far slower than Estimate.
func Exact(pids []string) int64 {
	var memory int64
	files := map[uint64]int64{}
	var mapped int64
	for _, pid := range pids {
		dir := liveTask(pid)
		if rollup := read(dir + "/smaps_rollup"); len(rollup) > 0 {
			memory += 1024 * (field(rollup, "Pss_Anon") + field(rollup, "SwapPss"))
			mapped += 1024 * field(rollup, "Pss_Shmem")
		} else {
			memory += resident(read(dir + "/status"))
		}
		addMemoryFiles(dir, files)
	}
	var held int64
	for _, size := range files {
		held += size
	}
	// What is both open and mapped is the same memory.
	return memory + max(mapped, held)
}

// addMemoryFiles notes the size of each memfd that a process has open, by inode.
func addMemoryFiles(dir string, files map[uint64]int64) {
	target := make([]byte, len("/memfd:"))
	for _, fd := range names(dir + "/fd") {
		var stat unix.Stat_t
		n, err := unix.Readlink(dir+"/fd/"+fd, target)
		if err == nil && string(target[:n]) == "/memfd:" && unix.Stat(dir+"/fd/"+fd, &stat) == nil {
			files[stat.Ino] = stat.Blocks * 512
		}
	}
}

// HostShared returns the shared memory of the whole machine, which bounds what Estimate misses.
func HostShared() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	return int64(info.Sharedram) * int64(info.Unit)
}

// DetachedSegments returns the memory in System V segments of this IPC namespace that no process has mapped.
func DetachedSegments() int64 {
	const attachedColumn, residentColumn = 6, 14
	var total int64
	for line := range strings.Lines(string(read("/proc/sysvipc/shm"))) {
		if columns := strings.Fields(line); len(columns) > residentColumn && columns[attachedColumn] == "0" {
			size, _ := strconv.ParseInt(columns[residentColumn], 10, 64)
			total += size
		}
	}
	return total
}

// field returns the number after "name:" at the start of a line other than the first.
func field(text []byte, name string) int64 {
	_, rest, _ := bytes.Cut(text, []byte("\n"+name+":"))
	var n int64
	for _, c := range bytes.TrimLeft(rest, " \t") {
		if c < '0' || c > '9' {
			break
		}
		n = n*10 + int64(c-'0')
	}
	return n
}

// read returns what it can: processes end at any moment.
func read(name string) []byte {
	data := make([]byte, 0, 2048)
	drain(name, unix.Read, func(chunk []byte) { data = append(data, chunk...) })
	return data
}

func names(dir string) (found []string) {
	drain(dir, unix.Getdents, func(chunk []byte) { _, _, found = unix.ParseDirent(chunk, -1, found) })
	return found
}

func drain(name string, next func(int, []byte) (int, error), take func([]byte)) {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	chunk := make([]byte, 4096)
	for {
		n, err := next(fd, chunk)
		if err != nil || n == 0 {
			return
		}
		take(chunk[:n])
	}
}
