//go:build unix

package srt

import (
	"cmp"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
)

// One version is supported, because what a setting means has changed between versions.
const (
	packageName = "@anthropic-ai/sandbox-runtime"
	version     = "0.0.78"
	installLine = "npm install --global " + packageName + "@" + version
)

// installation is sandbox-runtime and the programs that it needs. None of them lies where a command can write.
type installation struct {
	dir        string   // of the package
	searchPath []string // for the programs that it starts
	node, bash string

	bwrap, socat string // only on Linux
}

// insiders returns the programs that run inside the confinement, before the command does.
func (i installation) insiders() []string {
	if runtime.GOOS != "linux" {
		return []string{i.bash}
	}
	return []string{i.bash, i.socat, i.dir + "/vendor/seccomp"}
}

// locator finds programs outside the roots and the state directory.
type locator struct{ host.Dirs }

// locate finds the installation, and starts no process.
func locate(options Options) (installation, error) {
	state, _ := filepath.EvalSymlinks(options.StateDir) // one that is missing holds no program
	l := locator{host.Dirs{Root: options.Root, State: state, OtherRoots: options.OtherRoots}}
	found := installation{searchPath: slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")+":/usr/bin:/bin"), func(dir string) bool { return l.resolve(dir) == "" })}

	name, dirs := cmp.Or(options.Program, "srt"), found.searchPath
	if strings.Contains(name, "/") {
		name, dirs = path.Base(name), []string{path.Dir(name)}
	}
	program := l.find(name, dirs)
	if program == "" {
		return found, notInstalled("sandbox-runtime was not found outside the root, on PATH or by MCP_SANDBOX_SANDBOX_RUNTIME")
	}
	found.dir = path.Dir(path.Dir(l.resolve(program)))
	if err := checkVersion(found.dir); err != nil {
		return found, err
	}

	// A desktop client's PATH is short, but Node usually lies beside what npm has installed.
	found.searchPath = append(found.searchPath, path.Dir(program))
	needed := []dependency{{"node", &found.node}, {"bash", &found.bash}}
	if runtime.GOOS == "linux" {
		needed = append(needed, dependency{"bwrap", &found.bwrap}, dependency{"socat", &found.socat}, dependency{"rg", new(string)})
	}
	for _, d := range needed {
		if *d.path = l.find(d.name, found.searchPath); *d.path == "" {
			return found, domain.Unavailable.Errorf("sandbox-runtime needs %s, which is not on PATH outside the root. %s", d.name, howToGet(d.name))
		}
	}
	return found, nil
}

type dependency struct {
	name string
	path *string
}

func howToGet(program string) string {
	if program == "node" {
		return "Install Node.js 20.11 or later."
	}
	return "Install the packages bash, bubblewrap, socat and ripgrep."
}

func (l locator) find(name string, dirs []string) string {
	for _, dir := range dirs {
		if program := host.Find(name, []string{dir}); l.resolve(program) != "" {
			return program
		}
	}
	return ""
}

// resolve returns the canonical path, or "" if a command could have chosen where it leads.
func (l locator) resolve(name string) string {
	resolved, ok := l.Resolve(name)
	if !ok {
		return ""
	}
	return resolved
}

func checkVersion(dir string) error {
	var manifest struct{ Name, Version string }
	content, _ := os.ReadFile(path.Join(dir, "package.json"))
	if json.Unmarshal(content, &manifest) != nil || manifest.Name != packageName {
		return notInstalled("the program found is not sandbox-runtime's own; if it is a version manager's shim, set MCP_SANDBOX_SANDBOX_RUNTIME to the package's dist/cli.js")
	}
	if manifest.Version != version {
		return notInstalled("sandbox-runtime " + manifest.Version + " is not supported, only " + version)
	}
	return nil
}

func notInstalled(why string) error {
	return domain.Unavailable.Errorf("nothing runs unconfined, and %s. Install it with: %s", why, installLine)
}
