//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// procField returns what follows "key:" in a file under /proc, or "" if either is missing.
func procField(file, key string) string {
	data, _ := os.ReadFile(file)
	for line := range strings.Lines(string(data)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func procNumber(file, key string) float64 {
	digits, inKB := strings.CutSuffix(procField(file, key), " kB")
	number, err := strconv.ParseFloat(digits, 64)
	expect(err == nil, "%s has no %s", file, key)
	if inKB {
		return number * kb
	}
	return number
}

func (s *server) proc(name string) string { return fmt.Sprintf("/proc/%d/%s", s.cmd.Process.Pid, name) }

func (s *server) memory() float64     { return procNumber(s.proc("status"), "VmRSS") }
func (s *server) peakMemory() float64 { return procNumber(s.proc("status"), "VmHWM") }
func (s *server) bytesRead() float64  { return procNumber(s.proc("io"), "rchar") }
func (s *server) descriptors() int    { return len(must(os.ReadDir(s.proc("fd")))) }

// memoryWithHelpers adds the processes that the server keeps. Pages that they share count once for each.
func (s *server) memoryWithHelpers() float64 {
	children := map[string][]string{}
	for _, status := range must(filepath.Glob("/proc/[0-9]*/status")) {
		parent := "/proc/" + procField(status, "PPid") + "/status"
		children[parent] = append(children[parent], status)
	}
	total := s.memory()
	for queue := children[s.proc("status")]; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		_ = attempt(func() { total += procNumber(queue[0], "VmRSS") }) // one that has just ended holds none
	}
	return total
}

func (s *server) watches() (count int) {
	for _, file := range must(filepath.Glob(s.proc("fdinfo/*"))) {
		info, _ := os.ReadFile(file)
		count += strings.Count(string(info), "inotify wd:")
	}
	return count
}
