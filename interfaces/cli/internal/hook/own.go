package hook

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
)

// OwnPlaces returns the places outside a project that Claude Code's file tools need: to write its plans, memory and scratch
// files, and besides to read its skills and what its tasks have printed. Each is a directory, and a pattern for a path in it.
// Its settings and credentials are not among them.
func (c *Call) OwnPlaces(writing bool) (places []Place) {
	home, err := os.UserHomeDir()
	if c.Client != ClaudeCode || err != nil {
		return nil
	}
	settings := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
	places = []Place{{settings, "plans"}, {settings, "agent-memory"}}
	project := filepath.Base(filepath.Dir(c.transcript)) // the name under which it keeps this project's things
	if !filepath.IsAbs(c.transcript) {
		project = "no project"
	}
	places = append(places, Place{filepath.Join(settings, "projects", project), "memory"})
	for _, tmp := range []string{os.Getenv("CLAUDE_CODE_TMPDIR"), os.TempDir(), "/tmp"} {
		if tmp == "" {
			continue
		}
		tmp = filepath.Join(tmp, "claude-"+strconv.Itoa(os.Getuid()), project)
		places = append(places, Place{tmp, "*/scratchpad"})
		if !writing {
			places = append(places, Place{tmp, "*"})
		}
	}
	if writing {
		return places
	}
	for _, name := range []string{"CLAUDE.md", "agents", "commands", "image-cache", "paste-cache", "plugins", "rules", "skills"} {
		places = append(places, Place{settings, name})
	}
	if filepath.IsAbs(c.transcript) {
		places = append(places, Place{filepath.Dir(c.transcript), "*"})
	}
	return places
}

// Place is what matches a pattern in a directory, and all beneath that.
type Place struct{ Dir, Pattern string }

// Holds reports whether an absolute path lies in the place.
func (p Place) Holds(path string) bool {
	rest, err := filepath.Rel(p.Dir, path)
	if err != nil || !filepath.IsLocal(rest) {
		return false
	}
	for ; rest != "."; rest = filepath.Dir(rest) {
		if matches, _ := filepath.Match(filepath.FromSlash(p.Pattern), rest); matches {
			return true
		}
	}
	return false
}
