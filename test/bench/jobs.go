//go:build linux

package main

import "fmt"

func jobExperiments() []experiment {
	return []experiment{{"jobs/loud", loudJob}, {"jobs/idle", idleJob}}
}

func loudJob(l *lab) {
	s := l.ours(l.tempDir())
	id := s.call("run_command", object{"command": fmt.Sprintf("yes 'a line of output from a build' | head -c %d", gb), "background": true}).JobID
	printed := 0
	for more := true; more; {
		a := s.call("manage_job", object{"action": "output", "id": id, "wait": 5})
		printed += a.OmittedBytes + len(a.text)
		more = a.Running || a.Next != nil
	}
	expect(printed == gb, "%d bytes were read or said to be omitted, of %d", printed, gb)
	l.report(alone("Peak memory while a job prints 1 GB", sizes(s.peakMemory()), under(100*mb)))
}

func idleJob(l *lab) {
	busy, free := l.ours(l.smallRoot()), l.ours(l.smallRoot())
	id := busy.call("run_command", object{"command": "sleep 3600", "background": true}).JobID
	read, write := reading(4*kb), writing(4*kb)
	l.report(
		compared("Read 4 KB beside an idle job", "no job", l.interleave(quickCalls, read(busy), read(free)), atMost(1.1)),
		compared("Write 4 KB beside an idle job", "no job", l.interleave(quickCalls, write(busy), write(free)), atMost(1.1)))
	expect(busy.call("manage_job", object{"action": "output", "id": id}).Running, "the job ended early")
}
