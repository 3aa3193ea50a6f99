package srt

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/usage"
)

// processTable returns the given processes and their descendants. In a PID namespace an orphan stays a descendant.
func processTable(from []int) (table []entry) {
	const state, parent, group, threads, born = 0, 1, 2, 17, 19 // the fields after the name
	seen := map[string]bool{}
	for pids := names(from); len(pids) > 0; pids = pids[1:] {
		pid := pids[0]
		if seen[pid] {
			continue
		}
		seen[pid] = true
		stat, _ := os.ReadFile("/proc/" + pid + "/stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > born && (fields[state] != "Z" || fields[threads] != "1") {
			table = append(table, entry{number(pid), number(fields[parent]), number(fields[group]), int64(number(fields[born]))})
			pids = append(pids, usage.Children(pid)...)
		}
	}
	return table
}

// measure returns the threads of the processes, and whether their memory is over the limit.
func measure(pids []int, memoryLimit int64) (tasks int64, over bool) {
	tasks, memory := usage.Estimate(names(pids))
	return tasks, memory+usage.HostShared() > memoryLimit && usage.Exact(names(pids)) > memoryLimit
}

// signal spares what confines the command, which would end at once and take it along. That lies in two PID
// namespaces, bubblewrap's and the seccomp loader's, and the loader is the first process of the inner one.
func (f *family) signal(signal syscall.Signal) {
	inner := len(pidsByNamespace("self")) + 1
	for _, pid := range f.members() {
		if pids := pidsByNamespace(strconv.Itoa(pid)); len(pids) > inner && pids[inner] != "1" {
			_ = syscall.Kill(pid, signal)
		}
	}
}

func pidsByNamespace(pid string) []string {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, rest, _ := strings.Cut(string(status), "\nNSpid:")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(line)
}

func names(pids []int) (names []string) {
	for _, pid := range pids {
		names = append(names, strconv.Itoa(pid))
	}
	return names
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
