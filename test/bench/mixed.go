//go:build linux

package main

import (
	"fmt"
	"strings"
	"time"
)

// mixedCalls looks for leaks: the end of a long run must cost what an early part did.
func mixedCalls(l *lab) {
	const samples, fifth = 100, 20
	s, calls := l.ours(l.tempDir(), "--python", l.python, noRateLimit), max(samples, l.scaled(100_000))
	stepAt := mixture(s)
	var memory, descriptors []float64
	began := time.Now()
	s.pipeline(calls, 64, func(i int) step {
		if i*samples >= len(memory)*calls {
			memory, descriptors = append(memory, s.memory()), append(descriptors, float64(s.descriptors()))
		}
		return stepAt(i)
	})
	took, label := time.Since(began), grouped(calls)+" mixed calls, 64 at a time: "
	lateAndEarly := func(u unit, all []float64) []figure {
		return []figure{{u, all[len(all)-fifth:]}, {u, all[fifth : 2*fifth]}}
	}
	l.report(
		alone(label+"time", once(took), noTarget),
		compared(label+"memory in the last fifth", "second fifth", lateAndEarly(inBytes, memory), theSame),
		compared(label+"descriptors in the last fifth", "second fifth", lateAndEarly(inItems, descriptors), theSame),
		alone(label+"peak memory", sizes(s.peakMemory()), noTarget))
}

// mixture is mostly reads, with a change in every seven calls or so, a command in 250 and Python in 1,000.
func mixture(s *server) func(i int) step {
	const files, cycle = 50, 20
	name := func(i int) string { return fmt.Sprintf("src/file%02d.txt", i%files) }
	for i := range files {
		put(s.path(name(i)), sourceText(4*kb, i))
	}
	put(s.path("edited.txt"), "revision 0;\n")
	holds := func(part string) func(answer) {
		return func(a answer) { expect(strings.Contains(a.text, part), "%q is missing from %.300q", part, a.text) }
	}
	changes := func(a answer) { expect(a.ChangeID > 0, "no change was recorded: %+v", a) }
	return func(i int) step {
		switch i % 1000 {
		case 19, 519:
			return step{"run_command", object{"command": "ls src"}, holds("file49.txt")}
		case 259, 759:
			return step{"run_command", object{"command": fmt.Sprintf("echo %d > %s", i, echoedFile)}, changes}
		case 39:
			return resolverCall()
		}
		switch i % cycle {
		case 0, 10:
			return step{"write_file", object{"path": fmt.Sprintf("out/file%d.txt", i%70), "content": sourceText(4*kb, i)}, changes}
		case 5:
			edit := object{"oldText": fmt.Sprintf("revision %d;", i/cycle), "newText": fmt.Sprintf("revision %d;", i/cycle+1)}
			return step{"edit_file", object{"path": "edited.txt", "edits": []object{edit}}, changes}
		case 2, 12:
			return step{"list_directory", object{"path": "src"}, holds("file49.txt")}
		case 3, 13:
			return step{"get_file_info", object{"path": name(i)}, holds("4096")}
		case 7:
			return step{"search_files", object{"path": "src", "pattern": "*7.txt"}, holds(name(47))}
		case 8:
			return step{"search_content", object{"path": "src", "pattern": `result9 .*"key 7"`}, holds(name(7) + ":10:")}
		case 17:
			return step{"get_quota_status", object{}, holds("used_bytes")}
		}
		return step{"read_file", object{"path": name(i)}, func(a answer) { expectText(a.text, sourceText(4*kb, i%files)) }}
	}
}
