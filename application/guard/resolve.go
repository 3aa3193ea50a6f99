package guard

import (
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// target is a path as a caller gave it, and the entry that it names on disk. Rules bind both.
type target struct {
	given domain.RelativePath
	domain.Entry
}

// linkMode says what a path that ends in a link names.
type linkMode bool

const (
	followLink linkMode = true
	linkItself linkMode = false
)

// find resolves a caller's path, accepting a Unicode-equivalent spelling. It checks no rule.
func (c *call) find(path domain.RelativePath, mode linkMode) (target, error) {
	c.mention(path)
	entry, err := c.lookup(path, mode)
	if err != nil || entry.Kind != domain.Missing || !domain.HasLookAlikes(path.String()) {
		return target{path, entry}, err
	}
	if respelled := c.respell(path); respelled != path {
		entry, err = c.lookup(respelled, mode)
		return target{respelled, entry}, err
	}
	return target{path, entry}, nil
}

func (c *call) lookup(path domain.RelativePath, mode linkMode) (domain.Entry, error) {
	files := c.ports.Files
	if mode == followLink || path.IsRoot() {
		return files.Resolve(path)
	}
	parent, err := files.Resolve(path.Parent())
	if err != nil {
		return domain.Entry{}, err
	}
	entry, err := files.Stat(parent.Path.Child(path.Name()))
	if err != nil || entry.Kind == domain.Link {
		return entry, err
	}
	// Resolve gives the name as the disk spells it, which is what the rules are written for.
	return files.Resolve(entry.Path)
}

// respell replaces each component that does not exist by its one look-alike sibling, if it has one.
func (c *call) respell(path domain.RelativePath) domain.RelativePath {
	var spelled domain.RelativePath
	for step := range path.Descent() {
		name := step.Name()
		if domain.HasLookAlikes(name) {
			name = c.lookAlike(spelled, name)
		}
		spelled = spelled.Child(name)
	}
	return spelled
}

func (c *call) lookAlike(dir domain.RelativePath, name string) string {
	if exact, err := c.lookup(dir.Child(name), linkItself); err != nil || exact.Kind != domain.Missing {
		return name
	}
	key := domain.LookAlikeKey(name)
	var alike []string
	for _, sibling := range c.siblings(dir) {
		if domain.LookAlikeKey(sibling.Path.Name()) == key {
			alike = append(alike, sibling.Path.Name())
		}
	}
	if len(alike) != 1 {
		return name
	}
	return alike[0]
}

// siblings lists a directory for hints, so a failure only means that there are none.
func (c *call) siblings(dir domain.RelativePath) []domain.Entry {
	resolved, err := c.ports.Files.Resolve(dir)
	if err != nil || resolved.Kind != domain.Directory {
		return nil
	}
	entries, _ := c.ports.Files.Names(resolved.Path)
	return entries
}

// notFound names the readable paths that differ from a missing one in its first missing component.
func (c *call) notFound(path domain.RelativePath) error {
	for step := range path.Descent() {
		if entry, err := c.ports.Files.Resolve(step); err == nil && entry.Kind != domain.Missing {
			continue
		}
		var names []string
		for _, sibling := range c.siblings(step.Parent()) {
			if sibling.Path.Name() == step.Name() && sibling.Kind == domain.Link {
				return domain.FileNotFound.Errorf("%q is a link to something that does not exist", step)
			}
			if c.listable(sibling) {
				names = append(names, sibling.Path.Name())
			}
		}
		near := domain.Nearest(step.Name(), names)
		for i, name := range near {
			near[i] = strconv.Quote(path.Rebase(step, step.Parent().Child(name)).String())
		}
		if len(near) > 0 {
			return domain.FileNotFound.Errorf("%q does not exist; did you mean %s?", path, strings.Join(near, " or "))
		}
		break
	}
	return domain.FileNotFound.Errorf("%q does not exist; list its directory to see what does", path)
}
