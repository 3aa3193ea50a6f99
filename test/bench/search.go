//go:build linux

package main

import (
	"strings"
)

const projectProfile = "--profile=project"

func searchExperiments() []experiment {
	inGoTree := func(work string, arguments object, ripgrepFlags ...string) func(*lab) {
		return func(l *lab) {
			s := l.ours(l.goTree(), projectProfile, "--max-output=1MB")
			l.report(l.searchBesideRipgrep(s, work, 15, arguments, ripgrepFlags...))
		}
	}
	return []experiment{
		{"search/literal", inGoTree("Search the Go tree, literal", object{"pattern": "ErrUnexpectedEOF", "literal": true}, "--fixed-strings")},
		{"search/any-case", inGoTree("Search the Go tree, any case", object{"pattern": "deadline exceeded", "ignore_case": true}, "--ignore-case")},
		{"search/regex", inGoTree("Search the Go tree, regex", object{"pattern": `\w+Handler\(`})},
	}
}

func (l *lab) searchBesideRipgrep(s *server, work string, rounds int, arguments object, flags ...string) row {
	argv := append([]string{"rg", "--no-config", "--line-number", "--hidden", "--no-require-git", "--no-ignore-parent", "--no-ignore-global"}, flags...)
	argv = append(argv, "--regexp", arguments["pattern"].(string), ".")
	printed, _ := execute(l.ctx, s.root, "", argv...)
	want := places(printed)
	ours := s.calling(step{"search_content", arguments, func(a answer) { expectItems(places(a.text), want) }})
	ripgrep := l.running(s.root, "", argv, func(printed string) { expectItems(places(printed), want) })
	return compared(work, "ripgrep", l.interleave(plan{rounds: rounds, runs: 1}, ours, ripgrep), atMost(1.25))
}

// places keeps the path and line of each match, since the server shows a long line in part.
func places(matches string) (found []string) {
	for line := range strings.Lines(matches) {
		path, rest, _ := strings.Cut(strings.TrimPrefix(line, "./"), ":")
		number, _, _ := strings.Cut(rest, ":")
		found = append(found, path+":"+number)
	}
	return found
}
