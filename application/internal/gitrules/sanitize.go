package gitrules

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/domain/gitconfig"
)

// unreadable stands for the keys of a file that cannot be parsed.
const unreadable = "(the whole change: the file does not parse)"

// WorkTreeCheck reports whether core.worktree may have this value. A nil one allows none.
type WorkTreeCheck func(value string) bool

// Sanitize returns the config to keep when a command has turned before (nil for a new repository) into after.
// Harmless settings may be added, changed and removed; all others stay exactly as they were, in their order.
// dropped names the keys whose change was not kept, safe to print. If it is empty, kept is after.
func Sanitize(before, after []byte, workTree WorkTreeCheck) (kept []byte, dropped []string) {
	if bytes.Equal(before, after) {
		return after, nil
	}
	old, oldOK := gitconfig.Parse(before)
	changed, changedOK := gitconfig.Parse(after)
	if !oldOK || !changedOK {
		return before, []string{unreadable}
	}
	oldFree, oldGuarded := partition(old, workTree)
	free, guarded := partition(changed, workTree)
	if slices.Equal(oldGuarded, guarded) {
		return after, nil
	}
	keys := differingKeys(oldGuarded, guarded)
	if len(keys) == 0 {
		dropped = []string{"(the order of the keys)"} // it decides what an include overrides
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		quoted := fmt.Sprintf("%.200q", key)
		dropped = append(dropped, quoted[1:len(quoted)-1])
	}
	freeEntries := slices.DeleteFunc(old, func(e gitconfig.Entry) bool { return !isHarmless(e.Setting, workTree) })
	return rewrite(before, freeEntries, free, differingKeys(oldFree, free)), dropped
}

// Carry returns newer with the guarded keys that older had changed and newer has not. Both were made from actual,
// by commands that could not see each other's version.
func Carry(actual, older, newer []byte, workTree WorkTreeCheck) []byte {
	var guarded [3][]gitconfig.Setting
	var entries []gitconfig.Entry
	for i, file := range [][]byte{actual, older, newer} {
		entries, _ = gitconfig.Parse(file)
		_, guarded[i] = partition(entries, workTree)
	}
	keys := differingKeys(guarded[0], guarded[1])
	for key := range differingKeys(guarded[0], guarded[2]) {
		delete(keys, key)
	}
	return rewrite(newer, slices.DeleteFunc(entries, func(e gitconfig.Entry) bool { return isHarmless(e.Setting, workTree) }), guarded[1], keys)
}

func partition(entries []gitconfig.Entry, workTree WorkTreeCheck) (free, guarded []gitconfig.Setting) {
	for _, e := range entries {
		if isHarmless(e.Setting, workTree) {
			free = append(free, e.Setting)
		} else {
			guarded = append(guarded, e.Setting)
		}
	}
	return free, guarded
}

func differingKeys(a, b []gitconfig.Setting) map[string]bool {
	byKey := map[string][2][]gitconfig.Setting{}
	for side, settings := range [2][]gitconfig.Setting{a, b} {
		for _, s := range settings {
			sides := byKey[s.Key]
			sides[side] = append(sides[side], s)
			byKey[s.Key] = sides
		}
	}
	differing := map[string]bool{}
	for key, sides := range byKey {
		if !slices.Equal(sides[0], sides[1]) {
			differing[key] = true
		}
	}
	return differing
}

// rewrite replaces those of the entries that have the named keys by the new settings, and leaves every other byte of the old file alone.
func rewrite(file []byte, entries []gitconfig.Entry, settings []gitconfig.Setting, keys map[string]bool) []byte {
	out, copied := []byte{}, 0
	for _, e := range entries {
		if keys[e.Key] {
			out = append(out, bytes.TrimRight(file[copied:e.Start], " \t")...)
			copied = e.End
		}
	}
	out = append(out, file[copied:]...)

	lastHeader := ""
	for _, s := range settings {
		if !keys[s.Key] {
			continue
		}
		if lastHeader == "" {
			out = endLastLine(out)
		}
		header, line := s.Format()
		if header != lastHeader {
			out, lastHeader = append(out, header...), header
		}
		out = append(out, line...)
	}
	return out
}

// endLastLine makes sure that what is appended starts afresh, even after a continuation's backslash.
func endLastLine(file []byte) []byte {
	if len(file) > 0 && !bytes.HasSuffix(file, []byte("\n")) {
		file = append(file, '\n')
	}
	if bytes.HasSuffix(file, []byte("\\\n")) || bytes.HasSuffix(file, []byte("\\\r\n")) {
		file = append(file, '\n')
	}
	return file
}
