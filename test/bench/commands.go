//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	noRateLimit = "--rate-limit=off"
	bareName    = "bare sh -c ls"
	runtimeName = "sandbox-runtime CLI"
)

// A pace is how runs follow each other: after a pause in which the server readies a process, or with none.
type pace struct {
	name string
	plan plan
}

var (
	warmCommands = plan{rounds: 50, runs: 1, pause: 25 * time.Millisecond}
	commandPaces = []pace{{"warm", warmCommands}, {"back to back", plan{rounds: 10, lead: 2, runs: 15, pause: warmCommands.pause}}}
	runtimeRuns  = plan{rounds: 12, runs: 1, pause: warmCommands.pause}
)

func commandExperiments() []experiment {
	return []experiment{
		{"commands/ls", func(l *lab) { besideBareShell(l, "ls on the fast route", fastListing, atMost(2.5)) }},
		{"commands/ls-runtime", besideRuntime},
		{"commands/runtime-tier", throughRuntime},
		{"commands/echo", func(l *lab) { besideBareShell(l, "Undoable echo", echoing, atMost(6)) }},
		{"commands/echo-tree", echoInTree},
		{"commands/one-shot", oneShot},
		{"commands/caches", withCaches},
	}
}

func besideBareShell(l *lab, work string, trialOn func(*server) trial, t target) {
	s := l.ours(l.smallRoot(), noRateLimit)
	for _, p := range commandPaces {
		pair := l.interleave(p.plan, trialOn(s), l.listingBy(l.smallRoot(), "sh", "-c", "ls"))
		l.report(compared(work+", "+p.name, bareName, pair, t))
	}
}

func besideRuntime(l *lab) {
	pair := l.interleave(runtimeRuns, fastListing(l.ours(l.smallRoot(), noRateLimit)), l.listingBy(l.smallRoot(), l.runtimeCommand("ls")...))
	l.report(compared("ls on the fast route, warm", runtimeName, pair, atLeast(50)))
}

func throughRuntime(l *lab) {
	s := l.ours(l.smallRoot(), noRateLimit, "--isolation=sandbox-runtime", "--sandbox-runtime", l.peer(runtimePackage, "dist/cli.js"))
	pair := l.interleave(runtimeRuns, echoing(s), l.listingBy(l.smallRoot(), l.runtimeCommand("ls")...))
	l.report(compared("Undoable echo in the sandbox-runtime tier, warm", runtimeName, pair, atMost(1.2)))
}

func echoInTree(l *lab) {
	root := l.goTree()
	files, _ := weigh(root)
	tree, empty := l.ours(root, projectProfile, noRateLimit), l.ours(l.tempDir(), projectProfile, noRateLimit)
	for _, p := range commandPaces {
		work := fmt.Sprintf("Undoable echo among %s files, %s", grouped(files), p.name)
		l.report(compared(work, emptyName, l.interleave(p.plan, echoing(tree), echoing(empty)), atMost(2)))
	}
}

// oneShot runs the very command line that the hook gives a client. A shell starts both sides.
func oneShot(l *lab) {
	root := l.goTree()
	event := must(json.Marshal(object{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": object{"command": "ls"}, "cwd": root}))
	printed, _ := execute(l.ctx, root, string(event), l.binary, "hook", "--ignore-env", "--root", root, "--state-dir", l.tempDir(), projectProfile)
	wrapped := decode[struct {
		HookSpecificOutput struct{ UpdatedInput struct{ Command string } }
	}]([]byte(printed)).HookSpecificOutput.UpdatedInput.Command
	expect(strings.Contains(wrapped, " exec "), "the hook did not wrap the command: %s", printed)
	runtime := append([]string{"sh", "-c", `"$@"`, "sh"}, l.runtimeCommand("ls")...)
	pair := l.interleave(runtimeRuns, l.listingBy(root, "sh", "-c", wrapped), l.listingBy(root, runtime...))
	l.report(compared("One-shot exec of ls in the Go tree", runtimeName, pair, atLeast(12)))
}

// runtimeCommand allows no host, and writes only in the current directory.
func (l *lab) runtimeCommand(program string) []string {
	settings := filepath.Join(l.tempDir(), "settings.json")
	put(settings, `{"network":{"allowedDomains":[],"deniedDomains":[]},"filesystem":{"denyRead":[],"allowWrite":["."],"denyWrite":[]}}`)
	return []string{l.node, l.peer(runtimePackage, "dist/cli.js"), "--settings", settings, program}
}

func (l *lab) smallRoot() string {
	root := l.tempDir()
	for i := range 10 {
		put(filepath.Join(root, fmt.Sprintf("file%d.txt", i)), sourceText(kb, i))
	}
	return root
}

func (l *lab) listingBy(dir string, argv ...string) trial {
	want := visibleNames(dir)
	return l.running(dir, "", argv, func(printed string) { expectItems(strings.Fields(printed), want) })
}

func fastListing(s *server) trial {
	want := visibleNames(s.root)
	return s.calling(step{"run_command", object{"command": "ls"}, func(a answer) {
		expect(a.Route == "fast", "ls took the route %q", a.Route)
		expectItems(strings.Fields(a.text), want)
	}})
}

func echoing(s *server) trial {
	return func() time.Duration {
		word := fmt.Sprint("x", s.lastID)
		a := s.call("run_command", object{"command": "echo " + word + " > " + echoedFile})
		expect(a.ExitCode == 0 && a.ChangeID > 0, "echo made no undoable change: %+v", a)
		expectText(contentOf(s.path(echoedFile)), word+"\n")
		return a.took
	}
}

func visibleNames(dir string) (names []string) {
	for _, entry := range must(os.ReadDir(dir)) {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names
}
