// Package host decides which of the host's paths, files and variables a confined process may have.
package host

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/hostpath"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

const maxLinks = 40

// Dirs are the directories that no grant may open up. All are canonical.
type Dirs struct {
	Root, State string
	Home        string   // the user's real one
	OtherRoots  []string // which other commands can write
}

// Layout collects the host paths that a process may read.
type Layout struct {
	Dirs
	grants []string
	hidden []string
	links  map[string]string
	plain  map[string]bool // paths that exist and are no links
}

// NewLayout returns a layout of the system's directories and its harmless settings.
func NewLayout(d Dirs) *Layout {
	l := &Layout{Dirs: d, links: map[string]string{}, plain: map[string]bool{}}
	for _, dir := range systemDirs {
		l.Grant(dir)
	}
	l.grantSettings("/etc")
	return l
}

// Grant makes a path readable under its own spelling. It does nothing for a path that is missing or that
// the root or the state directory has a say in.
func (l *Layout) Grant(name string) {
	if resolved, ok := l.reach(name); ok {
		l.add(resolved)
	}
}

func (l *Layout) add(resolved string) {
	if !l.shows(resolved) {
		l.grants = append(slices.DeleteFunc(l.grants, func(g string) bool { return hostpath.Within(g, resolved) }), resolved)
	}
}

func (l *Layout) shows(resolved string) bool {
	return slices.ContainsFunc(l.grants, func(g string) bool { return hostpath.Within(resolved, g) })
}

// AdmitCache returns the canonical path of a directory that can be shown as a cache, and keeps the links that lead to it.
func (l *Layout) AdmitCache(name string) (resolved string, ok bool) {
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		return "", false
	}
	links := map[string]string{}
	resolved, ok = l.follow(name, links, l.plain)
	if !ok || l.isPersonal(resolved) || hostpath.Within(l.Home+"/.cache", resolved) || hostpath.Within(l.Root, resolved) || hostpath.Within(l.State, resolved) {
		return "", false
	}
	maps.Copy(l.links, links)
	return resolved, true
}

// reach is Resolve, and keeps the links on the way so that they can be made again inside.
func (l *Layout) reach(name string) (resolved string, ok bool) {
	links := map[string]string{}
	if resolved, ok = l.follow(name, links, l.plain); resolved != "" {
		maps.Copy(l.links, links)
	}
	return resolved, ok
}

// Resolve returns the canonical form of an absolute path. If the way leads into a root, it returns that root and
// false: a command could redirect it from there.
func (d Dirs) Resolve(name string) (resolved string, ok bool) {
	return d.follow(name, map[string]string{}, map[string]bool{})
}

// follow adds to links and plain what it finds, and does not look at a plain path again.
func (d Dirs) follow(name string, links map[string]string, plain map[string]bool) (resolved string, ok bool) {
	if !path.IsAbs(name) {
		return "", false
	}
	resolved, rest := "/", strings.Split(name, "/")
	for followed := 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		if rest = rest[1:]; next == resolved {
			continue
		}
		if next == d.Root || slices.Contains(d.OtherRoots, next) {
			return next, false
		}
		if plain[next] {
			resolved = next
			continue
		}
		info, err := os.Lstat(next)
		if err != nil || next == d.State || followed > maxLinks {
			return "", false
		}
		if info.Mode()&os.ModeSymlink == 0 {
			resolved, plain[next] = next, true
			continue
		}
		target, _ := os.Readlink(next)
		if followed++; path.IsAbs(target) {
			resolved = "/"
		}
		links[next], rest = target, append(strings.Split(target, "/"), rest...)
	}
	if hostpath.Within(message.CellDir, resolved) || hostpath.Within(resolved, "/proc") || hostpath.Within(resolved, "/dev") && !hostpath.Within(resolved, "/dev/shm") {
		return "", false // the sandbox has its own
	}
	return resolved, true
}

// Grants returns the canonical paths, none of which is within another.
func (l *Layout) Grants() []string { return l.grants }

// Hidden returns the paths that stay out of reach even where a grant holds them. Another root is one, since its secrets have no masks here.
func (l *Layout) Hidden() []string {
	shownRoots := slices.DeleteFunc(slices.Clone(l.OtherRoots), func(root string) bool { return !l.shows(root) })
	return slices.Concat([]string{l.State}, l.hidden, shownRoots)
}

// Links returns the links that lead to the grants from outside them.
func (l *Layout) Links() (links []message.File) {
	for name, target := range l.links {
		if !l.shows(name) {
			links = append(links, message.File{Path: name, Mode: message.ModeLink, Content: target})
		}
	}
	return links
}
