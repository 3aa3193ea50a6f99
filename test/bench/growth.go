//go:build linux

package main

import (
	"fmt"
)

const (
	emptyName = "empty root"
	// fewWatches is less than the smallest tree has directories.
	fewWatches = 4
)

func growthExperiments() (all []experiment) {
	for _, files := range []int{1000, 10_000, 100_000} {
		all = append(all, experiment{fmt.Sprint("growth/watched-", files), func(l *lab) { growth(l, files, false) }})
	}
	for _, files := range []int{1000, 10_000, 100_000} {
		all = append(all, experiment{fmt.Sprint("growth/watch-limit-", files), func(l *lab) { growth(l, files, true) }})
	}
	return all
}

// growth compares a root of many files with an empty one. Past the watch limit, a file tool's exact measure
// takes a scan, so writes have no target there.
func growth(l *lab, files int, limited bool) {
	label, calls, commands := grouped(files)+" files", plan{rounds: 30, runs: 10}, plan{rounds: 25, runs: 1, pause: warmCommands.pause}
	writeTarget, commandTarget := theSame, atMost(2)
	command := func(root string) []string { return l.ourCommand(root, noRateLimit) }
	if limited {
		label, calls.rounds, calls.runs = label+", watch limit reached", 7, 1
		writeTarget, commandTarget = noTarget, atMost(3)
		command = func(root string) []string { return withFewWatches(l.ourCommand(root, noRateLimit)) }
	}
	add := func(work string, pair []figure, t target) { l.report(compared(label+": "+work, emptyName, pair, t)) }
	fullRoot, emptyRoot := l.treeOf(files), l.tempDir()
	add("start", l.interleave(starts, l.starting(fullRoot, command(fullRoot)), l.starting(emptyRoot, command(emptyRoot))), theSame)

	full, empty := l.start(fullRoot, command(fullRoot)), l.start(emptyRoot, command(emptyRoot))
	first := func(trialOn func(*server) trial) []figure {
		return []figure{once(trialOn(full)()), once(trialOn(empty)())}
	}
	write := writing(4 * kb)
	add("first write", first(write), noTarget)
	add("later writes", l.interleave(calls, write(full), write(empty)), writeTarget)
	used := files*smallFile + 4*kb
	add("quota", l.interleave(calls, askingQuota(full, used), askingQuota(empty, 4*kb)), noTarget)

	put(full.path(outsideFile), sourceText(kb, 0))
	askingQuota(full, used+kb)() // speed must not come from a stale answer
	expect(limited == (full.watches() <= fewWatches), "the server holds %d watches", full.watches())

	add("first command", first(echoing), noTarget)
	add("later commands", l.interleave(commands, echoing(full), echoing(empty)), commandTarget)
	l.report(alone(label+": memory", sizes(full.memory()), under(100*mb)))
}

// withFewWatches lowers the limit in a user namespace, which has its own: the machine's stays as it is.
func withFewWatches(argv []string) []string {
	script := fmt.Sprintf(`echo %d > /proc/sys/user/max_inotify_watches && exec "$@"`, fewWatches)
	return append([]string{"unshare", "--user", "--map-root-user", "sh", "-c", script, "sh"}, argv...)
}

func askingQuota(s *server, want int) trial {
	return s.calling(step{"get_quota_status", object{}, func(a answer) {
		used := decode[struct {
			Bytes int `json:"used_bytes"`
		}]([]byte(a.text)).Bytes
		expect(used == want, "the quota counts %d bytes, and the disk holds %d", used, want)
	}})
}
