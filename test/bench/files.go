//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const referenceName = "reference server"

var (
	quickCalls = plan{rounds: 100, runs: 10}
	slowCalls  = plan{rounds: 60, runs: 1}
	starts     = plan{rounds: 15, runs: 1, pause: 20 * time.Millisecond}
)

func fileExperiments() []experiment {
	versus := func(work string, t target, p plan, trialOn func(*server) trial, flags ...string) func(*lab) {
		return func(l *lab) {
			ours, reference := l.ours(l.tempDir(), flags...), l.reference(l.tempDir())
			l.report(compared(work, referenceName, l.interleave(p, trialOn(ours), trialOn(reference)), t))
		}
	}
	return []experiment{
		{"files/start", func(l *lab) { startUp(l, "Start to first tools/list", l.tempDir()) }},
		{"files/start-100000", func(l *lab) { startUp(l, "Start in a root of 100,000 files", l.treeOf(100_000)) }},
		{"files/idle-memory", idleMemory},
		{"files/read-4k", versus("Read 4 KB", atLeast(3), quickCalls, reading(4*kb))},
		{"files/read-1m", versus("Read 1 MB", atLeast(4), slowCalls, reading(mb), "--max-output=2MB")},
		{"files/write-4k", versus("Write 4 KB", atLeast(1), quickCalls, writing(4*kb))},
		{"files/write-1m", versus("Write 1 MB", atLeast(1), slowCalls, writing(mb))},
		{"files/edit", versus("One edit in a 64 KB file", atLeast(1.5), plan{rounds: 50, runs: 10}, editing)},
		{"files/list", versus("List 500 entries with sizes", atLeast(5), plan{rounds: 40, runs: 5}, listing)},
		{"files/glob", glob},
	}
}

func startUp(l *lab, work, root string) {
	pair := l.interleave(starts, l.starting(root, l.ourCommand(root)), l.starting(root, l.referenceCommand(root)))
	l.report(compared(work, referenceName, pair, atLeast(20)))
}

func (l *lab) starting(root string, argv []string) trial {
	return func() time.Duration {
		s := l.start(root, argv)
		s.stop()
		return s.startup
	}
}

func idleMemory(l *lab) {
	var ours, reference []float64
	for range l.scaled(3) {
		a, b := l.ours(l.tempDir()), l.reference(l.tempDir())
		time.Sleep(time.Second)
		ours, reference = append(ours, a.memoryWithHelpers()), append(reference, b.memoryWithHelpers())
		a.stop()
		b.stop()
	}
	l.report(row{"Idle memory", sizes(ours...), referenceName, sizes(reference...), atLeast(3)})
}

func reading(size int) func(*server) trial {
	return func(s *server) trial {
		path, content := s.path("read.txt"), sourceText(size, 0)
		put(path, content)
		return s.calling(step{"read_text_file", object{"path": path}, func(a answer) { expectText(a.text, content) }})
	}
}

// writing never repeats a content, so history cannot reuse what it has stored.
func writing(size int) func(*server) trial {
	return func(s *server) trial {
		path := s.path(writtenFile)
		return func() time.Duration {
			content := sourceText(size, s.lastID)
			a := s.call("write_file", object{"path": path, "content": content})
			expectText(contentOf(path), content)
			return a.took
		}
	}
}

func editing(s *server) trial {
	path, before, after := s.path("edited.txt"), sourceText(32*kb, 1), sourceText(32*kb, 2)
	line := "const revision = 0;\n"
	put(path, before+line+after)
	return func() time.Duration {
		old := line
		line = fmt.Sprintf("const revision = %d;\n", s.lastID+1)
		a := s.call("edit_file", object{"path": path, "edits": []object{{"oldText": old, "newText": line}}})
		expect(strings.Contains(a.text, "+"+line), "the diff lacks the edit: %s", a.text)
		expectText(contentOf(path), before+line+after)
		return a.took
	}
}

func listing(s *server) trial {
	var want []string
	for i := range 500 {
		name := fmt.Sprintf("file%03d.txt", i)
		put(s.path(name), sourceText(i+1, i))
		want = append(want, fmt.Sprintf("%s %d B", name, i+1))
	}
	return s.calling(step{"list_directory_with_sizes", object{"path": s.root}, func(a answer) {
		var got []string
		for line := range strings.Lines(a.text) {
			if fields := strings.Fields(line); len(fields) >= 4 && fields[0] == "[FILE]" {
				got = append(got, strings.Join(fields[1:4], " "))
			}
		}
		expectItems(got, want)
	}})
}

func glob(l *lab) {
	root := l.goTree()
	var want []string
	check(fs.WalkDir(os.DirFS(root), "cmd", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "_test.go") {
			want = append(want, path)
		}
		return err
	}))
	search := step{"search_files", object{"path": filepath.Join(root, "cmd"), "pattern": "**/*_test.go"}, func(a answer) {
		expectItems(strings.Split(strings.TrimSpace(strings.ReplaceAll(a.text, root+"/", "")), "\n"), want)
	}}
	pair := l.interleave(plan{rounds: 10, runs: 1}, l.ours(root, projectProfile).calling(search), l.reference(root).calling(search))
	l.report(compared("Glob over the Go tree's src/cmd", referenceName, pair, atLeast(15)))
}
