package python

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const maxLinks = 255 // followed on the way to one path

// installation is an interpreter and what it must be able to read.
type installation struct {
	program   string   // the binary itself, behind any shim, link or virtual environment
	packages  []string // of a virtual environment
	ownSite   bool     // the binary's own site-packages apply
	readPaths []string
}

// locator finds interpreters. It uses nothing inside a root, since a command could have put it there.
type locator struct{ roots []string }

// find returns the named interpreter, or else the first on PATH. It starts no process.
func (l locator) find(name string) (string, error) {
	if filepath.Base(name) != name && name != "" {
		path, err := filepath.Abs(name)
		if err == nil {
			path, err = exec.LookPath(path)
		}
		if err != nil {
			return "", domain.Unavailable.Wrapf(err, "MCP_SANDBOX_PYTHON does not name a program that can be run")
		}
		return path, l.outside(path)
	}
	names := []string{"python3", "python"}
	if name != "" {
		names = []string{name}
	}
	dirs := l.searchPath()
	for _, name := range names {
		for _, dir := range dirs {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && l.outside(path) == nil {
				return path, nil
			}
		}
	}
	return "", domain.Unavailable.Errorf("%s was not found on PATH; install CPython 3.9 or later, or set MCP_SANDBOX_PYTHON", names[0])
}

func (l locator) searchPath() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || l.outside(dir) != nil
	})
}

func (l locator) outside(path string) error {
	if slices.ContainsFunc(l.roots, func(root string) bool { return root != "" && crosses(root, path, new(maxLinks)) }) {
		return domain.Unavailable.Errorf("that Python lies inside the root, which restricted Python may not see; " +
			"set MCP_SANDBOX_PYTHON to one outside it, or use run_command")
	}
	return nil
}

// crosses reports whether the way to a path leads through the root, even if a link there leads out again.
func crosses(root, path string, links *int) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		dir, err := filepath.EvalSymlinks(filepath.Dir(path))
		if err != nil {
			continue
		}
		if rest, err := filepath.Rel(root, filepath.Join(dir, filepath.Base(path))); err == nil && filepath.IsLocal(rest) {
			return true
		}
		if target, err := os.Readlink(path); err == nil {
			if !filepath.IsAbs(target) {
				target = filepath.Join(dir, target)
			}
			if *links--; *links < 0 || crosses(root, target, links) {
				return true
			}
		}
	}
	return false
}

// inspect works out the installation behind a found interpreter.
func (l locator) inspect(ctx context.Context, path string) (installation, error) {
	program, err := filepath.EvalSymlinks(path)
	if err == nil && isLauncher(program) {
		if path, err = l.ask(ctx, path); err == nil {
			program, err = filepath.EvalSymlinks(path)
		}
	}
	if err != nil {
		return installation{}, errNoStart(err)
	}
	found := installation{program: program, ownSite: true}
	if err := found.enterEnvironment(filepath.Dir(filepath.Dir(path))); err != nil {
		return installation{}, errNoStart(err)
	}
	// Not the whole prefix, which may be the user's home.
	found.readPaths = append([]string{found.program}, found.packages...)
	for _, dir := range []string{"lib", "lib64", "share/zoneinfo", "Python", "Python3", "Resources"} { // the last three are of a framework on macOS
		if dir = filepath.Join(filepath.Dir(filepath.Dir(found.program)), dir); exists(dir) {
			found.readPaths = append(found.readPaths, dir)
		}
	}
	for _, path := range append([]string{path}, found.readPaths...) {
		if err := l.outside(path); err != nil {
			return installation{}, err
		}
	}
	return found, nil
}

// enterEnvironment takes the packages and the base interpreter of the virtual environment at dir, if it is one.
func (i *installation) enterEnvironment(dir string) (err error) {
	if !exists(filepath.Join(dir, "pyvenv.cfg")) {
		return nil
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return err
	}
	text, err := os.ReadFile(filepath.Join(dir, "pyvenv.cfg"))
	if err != nil {
		return err
	}
	settings := map[string]string{}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, "=")
		settings[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	i.ownSite = strings.EqualFold(settings["include-system-site-packages"], "true")
	versions, _ := os.ReadDir(filepath.Join(dir, "lib")) // an environment need not have packages
	for _, version := range versions {
		packages := filepath.Join(dir, "lib", version.Name(), "site-packages")
		if !exists(packages) {
			continue
		}
		i.packages = append(i.packages, packages)
		if filepath.Dir(filepath.Dir(i.program)) == dir { // a copy, not a link
			i.program, err = filepath.EvalSymlinks(filepath.Join(settings["home"], version.Name()))
		}
	}
	return err
}

// isLauncher reports whether a program only chooses an interpreter, as the shims of pyenv, asdf and mise do, and Apple's.
func isLauncher(program string) bool {
	if runtime.GOOS == "darwin" && program == "/usr/bin/python3" {
		return true
	}
	file, err := os.Open(program)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 2))
	return string(head) == "#!" || !strings.HasPrefix(filepath.Base(program), "python")
}

// ask runs a launcher to learn what it launches. This is the one thing that runs unconfined, so it runs
// far from the root's version files and with no directory of the root on PATH.
func (l locator) ask(ctx context.Context, launcher string) (string, error) {
	cmd := exec.CommandContext(ctx, launcher, "-I", "-S", "-c", "import sys; print(sys.executable)")
	cmd.Dir, cmd.WaitDelay = string(filepath.Separator), startTimeout
	cmd.Env = append(cmd.Environ(), "PYENV_DIR=", "PATH="+strings.Join(l.searchPath(), string(filepath.ListSeparator)))
	out, err := cmd.Output()
	return string(bytes.TrimSpace(out)), err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func errNoStart(cause error) error {
	return domain.Unavailable.Wrapf(cause, "Python did not start; MCP_SANDBOX_PYTHON must name a working CPython 3.9 or later, "+
		"and MCP_SANDBOX_PYTHON_MEMORY_LIMIT leave it room")
}
