// Package caches finds what the user's package managers have downloaded, and where they download from, so that
// commands can build a project as the host does. It names only directories of downloads, and copies settings key by
// key: the files beside them hold tokens.
package caches

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/hostpath"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// Found is the caches and settings of some tools.
type Found struct {
	Withheld bool // a cache is left out, since it would show a password

	layout       *host.Layout
	certificates *host.Certificates

	caches   []cache
	settings []message.File // in the commands' HOME
	env      []string

	cargoHome string // if it has a cache
}

// cache is one directory of downloads. Commands see it at its own path, since lock files, virtual environments and
// build records hold that path.
type cache struct {
	dir     string   // as the tool spells it
	private []string // patterns of what lies in it and may hold a token
	indexes []string // patterns of the databases that list what it holds
	writes  bool     // the tool cannot use it read-only

	// What leads the tool there, although HOME is not the user's.
	link     string // in HOME
	env      []string
	files    []message.File // in HOME
	resolved string
}

// Find looks for the caches of the tools, which are some of domain.CacheTools.
func Find(tools []string, layout *host.Layout, certificates *host.Certificates) *Found {
	f := &Found{layout: layout, certificates: certificates}
	finders := map[string]func(){
		"go": f.findGo, "npm": f.findNpm, "pnpm": f.findPnpm, "yarn": f.findYarn, "cargo": f.findCargo, "maven": f.findMaven,
		"gradle": f.findGradle, "pip": f.findPip, "uv": f.findUv, "pre-commit": f.findPreCommit, "browsers": f.findBrowsers,
	}
	for _, tool := range tools {
		if find := finders[tool]; find != nil && layout.Home != "" {
			find()
			delete(finders, tool)
		}
	}
	return f
}

// add keeps a cache if it exists and may be shown, and reports whether it does.
func (f *Found) add(c cache) (ok bool) {
	if c.resolved, ok = f.layout.AdmitCache(c.dir); !ok {
		return false
	}
	for _, other := range f.caches {
		if hostpath.Within(c.resolved, other.resolved) || hostpath.Within(other.resolved, c.resolved) {
			return false // the outer one would show what is private in the inner one, or let it be replaced
		}
	}
	f.caches = append(f.caches, c)
	return true
}

// Shown returns the canonical directories that are of use, and the paths in them that need care.
func (f *Found) Shown(writable bool) (shown message.Caches) {
	for _, c := range f.caches {
		if writable || !c.writes {
			shown.Dirs = append(shown.Dirs, c.resolved)
			shown.Private, shown.Indexes = append(shown.Private, c.paths(c.private)...), append(shown.Indexes, c.paths(c.indexes)...)
		}
	}
	return shown
}

func (c cache) paths(patterns []string) (paths []string) {
	for _, pattern := range patterns {
		if !strings.Contains(pattern, "*") {
			paths = append(paths, path.Join(c.resolved, pattern))
			continue
		}
		matches, _ := filepath.Glob(path.Join(host.EscapeGlob(c.resolved), pattern))
		paths = append(paths, matches...)
	}
	return paths
}

// Settings returns the variables, and the files in HOME, that name the user's registries.
func (f *Found) Settings() (env []string, files []message.File) { return f.env, f.settings }

// Pointers returns the variables, and the files in HOME, that lead the tools to the caches.
func (f *Found) Pointers(writable bool) (env []string, files []message.File) {
	for _, c := range f.caches {
		if c.writes && !writable {
			continue
		}
		env, files = append(env, c.env...), append(files, c.files...)
		if c.link != "" {
			files = append(files, message.File{Path: c.link, Mode: message.ModeLink, Content: c.dir})
		}
	}
	return env, files
}

// place returns the value of the first variable that is set, or else the usual path.
func (f *Found) place(usual string, variables ...string) string {
	for _, name := range variables {
		if value := os.Getenv(name); value != "" {
			return f.expand(value)
		}
	}
	return f.expand(usual)
}

// expand reads a path as the tools do, where ~ is the home directory.
func (f *Found) expand(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return path.Join(cmp.Or(os.Getenv("HOME"), f.layout.Home), rest)
	}
	return path.Clean(name)
}

func (f *Found) inCacheHome(name string) string {
	return path.Join(f.place("~/.cache", "XDG_CACHE_HOME"), name)
}

func (f *Found) inConfigHome(name string) string {
	return path.Join(f.place("~/.config", "XDG_CONFIG_HOME"), name)
}

func (f *Found) inDataHome(name string) string {
	return path.Join(f.place("~/.local/share", "XDG_DATA_HOME"), name)
}

// entries returns the names in a directory that begin with one of the prefixes.
func entries(dir string, prefixes ...string) (names []string) {
	const most = 64 // each is a mount, which every launch pays for
	found, _ := os.ReadDir(dir)
	for _, entry := range found {
		for _, prefix := range prefixes {
			if entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) && len(names) < most {
				names = append(names, entry.Name())
			}
		}
	}
	return names
}
