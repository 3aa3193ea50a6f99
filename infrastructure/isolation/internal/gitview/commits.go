//go:build unix

package gitview

import (
	"context"
	"os"
	"strings"
)

// maxLogged is how much of what a command added to a reflog is read.
const maxLogged = 64 << 10

// Commits watches for commits that the host's git would have signed. Commands have no key, so theirs are not.
type Commits struct {
	program string
	logs    map[checkout]int64 // the size of each one's reflog when it was last looked at
}

func watchCommits(program string, checkouts []checkout) *Commits {
	c := &Commits{program: program, logs: map[checkout]int64{}}
	for _, in := range checkouts {
		c.logs[in] = sizeOf(in.gitDir + "/logs/HEAD")
	}
	return c
}

func sizeOf(name string) int64 {
	info, err := os.Lstat(name)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Unsigned reports whether one has been made since the last call. run must give git the settings of Show, without
// those that it forces.
func (c *Commits) Unsigned(run Run) (unsigned bool) {
	if c == nil {
		return false
	}
	ctx := context.Background() // a command that was cancelled may have committed too, and each question has its own limit
	for in, before := range c.logs {
		log := in.gitDir + "/logs/HEAD"
		now := sizeOf(log)
		c.logs[in] = now
		commit := lastMade(peek(log, max(before, now-maxLogged), maxLogged))
		if commit == "" {
			continue
		}
		git := asker{program: c.program, run: run, room: 1 << 20}
		answers, _ := git.ask(ctx, in.top, "", "config", "--type=bool", "--get-regexp", `^(commit|mcp-sandbox)\.gpgsign$`)
		if !strings.HasSuffix(answers, " true\n") {
			continue
		}
		object, _ := git.ask(ctx, in.top, "", "cat-file", "commit", commit) // the person may have made it
		headers, _, _ := strings.Cut(object, "\n\n")
		unsigned = unsigned || object != "" && !strings.Contains(headers, "\ngpgsig")
	}
	return unsigned
}

// lastMade returns the last commit that the entries of a reflog made, and did not only move to.
func lastMade(entries string) (commit string) {
	for entry := range strings.Lines(entries) {
		about, reason, _ := strings.Cut(entry, "\t")
		action, detail, _ := strings.Cut(reason, ": ")
		verb, _, _ := strings.Cut(action, " ")
		made := strings.Contains(" commit cherry-pick revert am ", " "+verb+" ") || strings.HasPrefix(detail, "Merge made") ||
			(verb == "rebase" || verb == "pull") && strings.HasSuffix(action, ")") && !strings.HasSuffix(action, "(start)") &&
				!strings.HasSuffix(action, "(finish)") && !strings.HasSuffix(action, "(abort)")
		if ids := strings.Fields(about); made && len(ids) > 1 && strings.Trim(ids[1], "0123456789abcdef") == "" {
			commit = ids[1]
		}
	}
	return commit
}
