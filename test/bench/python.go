//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"time"
)

const (
	resolver = `import re, json, typing, dataclasses, datetime

def resolve(line):
    return int(re.search(r"\b(19|20)\d\d\b", line).group())
`
	plainCall  = resolver + `print(resolve("founded in 1987"))`
	plainBatch = resolver + "import sys\n" + `print(json.dumps({"results": [{"result": resolve(*row)} for row in json.load(sys.stdin)]}))`

	pythonPause = 150 * time.Millisecond
)

func pythonExperiments() []experiment {
	return []experiment{{"python/call", pythonCall}, {"python/batch", pythonBatch}}
}

func pythonCall(l *lab) {
	s := l.ours(l.tempDir(), "--python", l.python, noRateLimit)
	ours := s.calling(resolverCall())
	plain := l.running(s.root, "", []string{l.python, "-c", plainCall}, func(printed string) { expectText(printed, "1987\n") })
	warm, backToBack := plan{rounds: 20, runs: 1, pause: pythonPause}, plan{rounds: 4, lead: 4, runs: 10, pause: pythonPause}
	l.report(
		compared("Python call, warm", "starting python3", l.interleave(warm, ours, plain), atLeast(8)),
		compared("Python call, back to back", "starting python3", l.interleave(backToBack, ours, plain), atLeast(5)))
}

func resolverCall() step {
	return step{"run_python", object{"code": resolver, "function": "resolve", "args": []string{"founded in 1987"}}, func(a answer) {
		expect(decode[struct{ Result int }]([]byte(a.text)).Result == 1987, "Python gave %s", a.text)
	}}
}

func pythonBatch(l *lab) {
	rows := make([][]string, 10_000)
	year := func(i int) int { return 1900 + i%125 }
	for i := range rows {
		rows[i] = []string{fmt.Sprintf("Record r%d: the company was founded in %d and sold later.", i, year(i))}
	}
	verify := func(text string) {
		results := decode[struct{ Results []struct{ Result int } }]([]byte(text)).Results
		expect(len(results) == len(rows), "got %d rows: %.200s", len(results), text)
		for i, r := range results {
			expect(r.Result == year(i), "row %d gave %d", i, r.Result)
		}
	}
	root, input := l.tempDir(), string(must(json.Marshal(rows)))
	argv := l.ourCommand(root, "--python", l.python, noRateLimit, "--max-output=1MB")
	batch := step{"run_python", object{"code": resolver, "function": "resolve", "batch": rows}, func(a answer) { verify(a.text) }}
	warm := l.ours(l.tempDir(), "--python", l.python, noRateLimit, "--max-output=1MB")
	figures := l.interleave(plan{rounds: 10, runs: 1, pause: pythonPause},
		warm.calling(batch),
		func() time.Duration {
			s := l.start(root, argv)
			defer s.stop()
			return s.startup + s.calling(batch)()
		},
		l.running(root, input, []string{l.python, "-c", plainBatch}, verify))
	l.report(
		row{"10,000 Python rows, warm", figures[0], "plain CPython", figures[2], atMost(2)},
		row{"10,000 Python rows, server start included", figures[1], "plain CPython", figures[2], atMost(2)})
}
