package host

import (
	"path"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// shellWords are the builtins and keywords of bash, and so of sh: a program of that name is not what it runs.
const shellWords = " . : alias bg bind break builtin caller case cd chdir command compgen complete compopt continue" +
	" coproc declare dirs disown do done echo elif else enable esac eval exec exit export false fc fg fi for function" +
	" getopts hash help history if in jobs kill let local logout mapfile popd printf pushd pwd read readarray readonly" +
	" return select set shift shopt source suspend test then time times trap true type typeset ulimit umask unalias" +
	" unset until wait while "

// Shell is the path of bash, or else of sh.
type Shell string

// FindShell looks in the given directories.
func FindShell(dirs []string) Shell {
	if bash := Find("bash", dirs); bash != "" {
		return Shell(bash)
	}
	return "/bin/sh"
}

// Script returns how to run a command line. One that is only a program and plain words is first tried
// without the shell, which would do the same and take as long again.
func (s Shell) Script(script string, dirs []string) message.Command {
	command := s.command(script)
	if !strings.ContainsFunc(script, isSpecial) {
		words := strings.Fields(script)
		if len(words) > 0 && !strings.Contains(words[0], "=") && !strings.Contains(shellWords, " "+words[0]+" ") {
			command.Paths, command.Argv = candidates(words[0], dirs), words
		}
	}
	return command
}

// Program returns how to run a program. If it does not start, the shell tries, and says why not.
func (s Shell) Program(argv, dirs []string) message.Command {
	command := s.command(`exec "$0" "$@"`, argv...)
	command.Paths, command.Argv = candidates(argv[0], dirs), argv
	return command
}

func (s Shell) command(script string, args ...string) message.Command {
	argv := []string{path.Base(string(s)), "-c", "--", script}
	if argv[0] == "bash" {
		argv = slices.Insert(argv, 1, "--norc") // it reads ~/.bashrc when its input is a socket
	}
	return message.Command{Shell: string(s), ShellArgv: append(argv, args...)}
}

func candidates(name string, dirs []string) []string {
	if strings.Contains(name, "/") {
		return []string{name}
	}
	paths := make([]string, len(dirs))
	for i, dir := range dirs {
		paths[i] = dir + "/" + name
	}
	return paths
}

func isSpecial(r rune) bool {
	plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(" _-./,:=+@", r)
	return !plain
}
