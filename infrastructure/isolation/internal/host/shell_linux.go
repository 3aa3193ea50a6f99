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

// maxArgument is the longest argument that the kernel passes to a program.
const maxArgument = 128<<10 - 1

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
// without the shell, which would do the same and take as long again. A script too long to be an
// argument is returned as a file, to be put at the given path.
func (s Shell) Script(script string, dirs []string, spill string) (attempts []message.Attempt, spilled bool) {
	if len(script) > maxArgument {
		return []message.Attempt{s.attempt(`. "$0"`, spill)}, true
	}
	if !strings.ContainsFunc(script, isSpecial) {
		words := strings.Fields(script)
		if len(words) > 0 && !strings.Contains(words[0], "=") && !strings.Contains(shellWords, " "+words[0]+" ") {
			attempts = append(attempts, direct(words, dirs))
		}
	}
	return append(attempts, s.attempt(script)), false
}

// Program returns how to run a program. If it does not start, the shell tries, and says why not.
func (s Shell) Program(argv, dirs []string) []message.Attempt {
	return []message.Attempt{direct(argv, dirs), s.attempt(`exec "$0" "$@"`, argv...)}
}

func (s Shell) attempt(script string, args ...string) message.Attempt {
	argv := []string{path.Base(string(s)), "-c", "--", script}
	if argv[0] == "bash" {
		argv = slices.Insert(argv, 1, "--norc") // it reads ~/.bashrc when its input is a socket
	}
	return message.Attempt{Paths: []string{string(s)}, Argv: append(argv, args...)}
}

func direct(argv, dirs []string) message.Attempt {
	if strings.Contains(argv[0], "/") {
		return message.Attempt{Paths: argv[:1], Argv: argv}
	}
	paths := make([]string, len(dirs))
	for i, dir := range dirs {
		paths[i] = dir + "/" + argv[0]
	}
	return message.Attempt{Paths: paths, Argv: argv}
}

func isSpecial(r rune) bool {
	plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(" _-./,:=+@", r)
	return !plain
}
