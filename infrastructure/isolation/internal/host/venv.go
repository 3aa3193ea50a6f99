package host

import (
	"os"
	"path"
	"path/filepath"
	"strings"
)

// maxProjects is how many of the root's entries are looked at, since every start pays for it.
const maxProjects = 64

// GrantInterpreters grants the Pythons from which the virtual environments at or near the top of the root were made.
// A command can write where those point, so nothing is granted but an installation of Python.
func (l *Layout) GrantInterpreters() {
	venvs := []string{".venv", "venv", "env"}
	if top, err := os.Open(l.Root); err == nil {
		entries, _ := top.ReadDir(maxProjects)
		_ = top.Close()
		for _, entry := range entries {
			if entry.IsDir() {
				venvs = append(venvs, entry.Name(), entry.Name()+"/.venv", entry.Name()+"/venv")
			}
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
