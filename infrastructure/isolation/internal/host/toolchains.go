package host

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/hostpath"
)

// What marks the directory above a bin directory as one toolchain's own, and so fit to be shown whole:
// Go, a Python environment, conda, Homebrew, Node, a JDK, and a version manager.
var markers = []string{"pkg/tool", "pyvenv.cfg", "conda-meta", "Cellar", "include/node", "lib/modules", "shims"}

// The directories in which version managers keep one toolchain a folder.
var collections = []string{"/versions/", "/installs/", "/candidates/", "/toolchains/", "/node-versions/", "/uv/python/", "/.rubies/"}

// What programs load from beside their bin directory, where that is shared with other things.
var companions = []string{"lib", "lib64", "libexec", "include"}

// Search is the server's PATH as a confined process gets it.
type Search struct {
	Trusted []string // entries that no command can write to
	All     []string // with those that lie in the root
	Env     []string // what tells version managers, which would look in HOME, where they are
}

// GrantToolchains grants the directories of a PATH, and what their programs need beside them.
func (l *Layout) GrantToolchains(list string) Search {
	var s Search
	for dir := range strings.SplitSeq(list+":/usr/local/bin:/usr/bin:/bin", ":") {
		if dir = path.Clean(dir); slices.Contains(s.All, dir) {
			continue
		}
		resolved, ok := l.reach(dir)
		if resolved == l.Root {
			s.All = append(s.All, dir)
		}
		if !ok || l.isPersonal(resolved) {
			continue
		}
		s.All, s.Trusted = append(s.All, dir), append(s.Trusted, dir)
		if !hostpath.Within(resolved, "/usr") || hostpath.Within(resolved, "/usr/local") {
			l.grantPrograms(resolved)
			l.grantLinked(resolved)
		}
		s.Env = slices.Concat(s.Env, l.grantManager(resolved),
			l.grantInstalled(resolved, "rustup", "RUSTUP_HOME", ".rustup"),
			l.grantInstalled(resolved, "uv", "UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"))
	}
	for _, name := range []string{"GOROOT", "JAVA_HOME"} {
		if resolved, ok := l.reach(os.Getenv(name)); ok && l.shows(resolved) {
			s.Env = append(s.Env, name+"="+os.Getenv(name))
		}
	}
	return s
}

// isPersonal reports whether a directory holds much more than programs.
func (l *Layout) isPersonal(dir string) bool {
	shared := []string{l.Home + "/.local/share", l.Home + "/.config", "/root", "/home", "/etc", "/var/tmp", "/tmp", "/run", "/opt"}
	return path.Dir(dir) == "/home" || slices.ContainsFunc(shared, func(s string) bool { return hostpath.Within(s, dir) })
}

// grantPrograms grants a directory of programs, with its toolchain.
func (l *Layout) grantPrograms(dir string) {
	if l.shows(dir) {
		return
	}
	l.add(dir)
	prefix := path.Dir(dir)
	if !slices.Contains([]string{"bin", "sbin", "shims"}, path.Base(dir)) || prefix == l.Home {
		return
	}
	if !l.isPersonal(prefix) && isToolchain(prefix) {
		l.add(prefix)
		l.grantBaseInterpreter(prefix)
		return
	}
	for _, name := range companions {
		l.grantPart(path.Join(prefix, name))
	}
}

func (l *Layout) grantPart(name string) {
	if resolved, ok := l.reach(name); ok && !l.isPersonal(resolved) {
		l.add(resolved)
	}
}

func isToolchain(prefix string) bool {
	return path.Dir(prefix) == "/opt" ||
		slices.ContainsFunc(collections, func(c string) bool { return strings.Contains(prefix, c) }) ||
		slices.ContainsFunc(markers, func(m string) bool { return exists(path.Join(prefix, m)) })
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// grantLinked follows the links among programs, which is how pipx, uv and npm install them.
func (l *Layout) grantLinked(dir string) {
	programs, _ := os.ReadDir(dir)
	for _, program := range programs {
		if program.Type() != os.ModeSymlink {
			continue
		}
		name := path.Join(dir, program.Name())
		if target, _ := os.Readlink(name); !strings.Contains(target, "/") {
			continue
		}
		resolved, ok := l.reach(name)
		if !ok || l.shows(resolved) {
			continue
		}
		if info, err := os.Stat(resolved); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
			continue
		}
		if path.Base(path.Dir(resolved)) == "bin" {
			l.grantPrograms(path.Dir(resolved))
		}
		l.add(resolved)
	}
}

// grantBaseInterpreter grants the Python that a virtual environment was made from.
func (l *Layout) grantBaseInterpreter(prefix string) {
	if resolved, ok := l.reach(baseOf(prefix)); ok && !l.isPersonal(resolved) {
		l.grantPrograms(resolved)
	}
}

// grantInstalled grants what a program in dir has installed elsewhere, and returns the variable that points there.
func (l *Layout) grantInstalled(dir, program, variable, usual string) []string {
	installed := cmp.Or(os.Getenv(variable), path.Join(l.Home, usual))
	if !exists(path.Join(dir, program)) || !exists(installed) {
		return nil
	}
	l.grantPart(installed)
	return []string{variable + "=" + installed}
}

// grantManager grants what the shims in dir dispatch to, and returns the variable that points there.
func (l *Layout) grantManager(dir string) []string {
	prefix := path.Dir(dir)
	switch name := strings.TrimPrefix(path.Base(prefix), "."); {
	case name == "volta":
		l.grantPart(prefix + "/tools")
		return []string{"VOLTA_HOME=" + prefix}
	case path.Base(dir) != "shims":
		return nil
	case name == "asdf" || name == "mise":
		return []string{strings.ToUpper(name) + "_DATA_DIR=" + prefix}
	case strings.HasSuffix(name, "env"): // pyenv, rbenv and their kin
		return []string{strings.ToUpper(name) + "_ROOT=" + prefix}
	}
	return nil
}

// Find returns the first executable of that name in dirs, or "".
func Find(name string, dirs []string) string {
	for _, dir := range dirs {
		if info, err := os.Stat(dir + "/" + name); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return dir + "/" + name
		}
	}
	return ""
}
