package host

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Every start pays for looking, so it is bounded by the root's entries, and the folders among them.
const (
	maxEntries  = 2000
	maxProjects = 200
)

// GrantInterpreters grants the Pythons from which the virtual environments at or near the top of the root were made.
// A command can write where those point, so nothing is granted but an installation of Python.
func (l *Layout) GrantInterpreters() {
	venvs := []string{".venv", "venv", "env"}
	if top, err := os.Open(l.Root); err == nil {
		entries, _ := top.ReadDir(maxEntries)
		_ = top.Close()
		dirs := slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return !entry.IsDir() })
		for _, dir := range dirs[:min(len(dirs), maxProjects)] {
			venvs = append(venvs, dir.Name(), dir.Name()+"/.venv", dir.Name()+"/venv")
		}
	}
	for _, venv := range venvs {
		home := baseOf(path.Join(l.Root, venv))
		if home == "" {
			continue
		}
		l.grantPython(home + "/python3")
		for _, name := range []string{"python", "python3"} {
			target, _ := os.Readlink(path.Join(l.Root, venv, "bin", name))
			l.grantPython(target)
		}
	}
}

// baseOf returns the directory of the Python that a virtual environment says it was made from.
func baseOf(venv string) string {
	for line := range strings.Lines(ReadSmall(path.Join(venv, "pyvenv.cfg"))) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func (l *Layout) grantPython(program string) {
	resolved, ok := l.Resolve(program)
	prefix := path.Dir(path.Dir(resolved))
	if !ok || !strings.HasPrefix(path.Base(resolved), "python") || path.Base(path.Dir(resolved)) != "bin" || l.isPersonal(prefix) {
		return
	}
	if landmarks, _ := filepath.Glob(EscapeGlob(prefix) + "/lib*/python3.*/os.py"); len(landmarks) == 0 {
		return
	}
	l.Grant(program)
	for _, name := range []string{"lib", "lib64", "include"} {
		l.grantPart(path.Join(prefix, name))
	}
}
