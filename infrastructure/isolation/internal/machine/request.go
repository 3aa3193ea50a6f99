//go:build unix

package machine

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// Places are where a process finds what is its own.
type Places struct{ Private, Home, Tmp string }

// CheckCommand fails if no kernel could be given the launch's command.
func CheckCommand(launch port.Launch) error {
	hasNUL := func(s string) bool { return strings.Contains(s, "\x00") }
	if hasNUL(launch.Script) || slices.ContainsFunc(launch.Argv, hasNUL) {
		return domain.InvalidArgument.Errorf("a command cannot hold a NUL character; pass such bytes on its standard input")
	}
	return nil
}

// NamesGit reports whether the launch's command seems to run git.
func NamesGit(launch port.Launch) bool {
	return command.NamesGit(launch.Script + " " + strings.Join(launch.Argv, " "))
}

// CheckWorkTree refuses git what the settings promise it and the tier cannot give. Other commands need no repository.
func (m *Machine) CheckWorkTree(launch port.Launch, canWriteRepository bool) error {
	switch {
	case !m.WorkTree.Linked || !m.options.ShowsRepository || !NamesGit(launch):
		return nil
	case m.WorkTree.Repository.Dir == "":
		return domain.Unavailable.Errorf("the root's .git file names a repository that does not point back at this work tree, so git is not shown it; " +
			"if the work tree was moved or copied, its owner can run `git worktree repair` in it and start the server again")
	case m.options.WritesRepository && len(launch.View.Writable) > 0 && !canWriteRepository:
		return domain.Unavailable.Errorf("MCP_SANDBOX_WORKTREE_GIT=write needs the namespaces tier and Landlock together, to keep git from the repository's hooks and settings; set it to read")
	}
	return nil
}

// Request spells out a launch. furnished is the variables of a command, from Furnish.
func (m *Machine) Request(launch port.Launch, places Places, furnished host.Env) *message.Request {
	r := &message.Request{Private: places.Private}
	// A file in the root must not stand in for a program that was let through as read-only.
	dirs := m.search.Trusted
	if launch.Sealed == nil && len(launch.View.Writable) > 0 {
		dirs = m.search.All
	}

	env := host.Env{}
	if launch.Sealed != nil {
		r.Dir, places.Home, dirs = places.Tmp, places.Tmp, []string{"/usr/bin", "/bin"}
		env.Set(launch.Sealed.Env...)
	} else {
		r.Dir = path.Join(m.options.Root, launch.Dir.String())
		setView(r, launch.View)
		maps.Copy(env, furnished)
	}
	env.Set("HOME="+places.Home, "TMPDIR="+places.Tmp, "PWD="+r.Dir, "PATH="+strings.Join(dirs, ":"))
	r.Env = env.List()

	if len(launch.Argv) > 0 {
		r.Command = m.Shell.Program(launch.Argv, dirs)
	} else {
		r.Command = m.Shell.Script(launch.Script, dirs)
	}
	return r
}

func setView(r *message.Request, view port.View) {
	r.Writable, r.Frozen = outermost(view.Writable), outermost(view.Frozen)
	r.Unstaged = outermost(view.Unstaged)
	for _, name := range outermost(view.Masked) {
		r.Masks = append(r.Masks, message.Mask{Path: name})
	}
}

// outermost returns, in order, the paths that lie within no other.
func outermost(paths []domain.RelativePath) (names []string) {
	var last domain.RelativePath
	for _, p := range slices.SortedFunc(slices.Values(paths), domain.RelativePath.Compare) {
		if len(names) == 0 || !p.Within(last) {
			names, last = append(names, p.String()), p
		}
	}
	return names
}
