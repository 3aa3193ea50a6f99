package command

import (
	"slices"
	"strings"
)

// readOnly reports whether a program is known to write no file and start no other program.
func readOnly(program string, words []word) bool {
	switch program {
	case "ls", "cat", "head", "tail", "wc", "grep", "egrep", "fgrep", "ps", "pgrep", "echo", "cut", "diff", "cmp",
		"comm", "tr", "nl", "tac", "rev", "paste", "fold", "column", "jq", "cd", "pwd", "true", "false", "basename",
		"dirname", "realpath", "readlink", "stat", "du", "df", "which", "md5sum", "sha1sum", "sha256sum", "seq",
		"od", "uname", "whoami", "id", "sleep":
		return true
	}
	// For the rest it depends on the options, and a file named like one could be what a pattern matches.
	args := make([]string, len(words))
	for i, w := range words {
		if w.unknown || w.glob && (program == "uniq" || strings.IndexAny(w.text, "-*?[") == 0) {
			return false
		}
		args[i] = w.text
	}
	switch program {
	case "git":
		return gitReadOnly(args)
	case "find":
		return !hasAny(args, "-delete", "-exec", "-execdir", "-ok", "-okdir", "-fls", "-fprint", "-fprint0", "-fprintf")
	case "sort":
		return !hasOption(args, "oT", "--output", "--compress-program", "--temporary-directory")
	case "uniq":
		return uniqOperands(args) < 2
	case "rg":
		return !hasOption(args, "z", "--pre", "--hostname-bin", "--search-zip")
	case "lsof":
		return !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-D") })
	case "printf", "test", "[":
		return !hasOption(args, "v") // bash evaluates the name after -v, subscript and all
	}
	return false
}

// uniqOperands counts uniq's operands, the second of which is its output.
func uniqOperands(args []string) (count int) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return count + len(args) - i - 1
		case arg == "-f" || arg == "-s" || arg == "-w":
			i++
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			count++
		}
	}
	return count
}

func gitReadOnly(args []string) bool {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		switch {
		case args[0] == "-C" && len(args) > 1:
			args = args[2:]
		case hasAny(args[:1], "--no-pager", "-P", "--no-optional-locks", "--version"):
			args = args[1:]
		default:
			return false
		}
	}
	if len(args) == 0 {
		return true
	}
	subcommand, args := args[0], args[1:]
	if hasOption(args, "O", "--output", "--ext-diff", "--textconv", "--filters", "--open-files-in-pager", "--help") {
		return false
	}
	switch subcommand {
	case "status", "log", "show", "diff", "blame", "grep", "shortlog", "describe", "ls-files", "ls-tree", "cat-file",
		"rev-parse", "rev-list", "merge-base", "name-rev", "show-ref", "for-each-ref", "check-ignore", "check-attr",
		"diff-tree", "diff-files", "diff-index", "count-objects", "version":
		return true
	case "branch", "tag":
		return onlyLists(args)
	case "remote":
		return len(args) == 0 || args[0] == "get-url" || len(args) == 1 && hasAny(args, "-v", "--verbose")
	case "reflog":
		return len(args) == 0 || args[0] == "show"
	case "stash", "worktree":
		return len(args) > 0 && hasAny(args[:1], "list", "show")
	case "config":
		return len(args) > 0 && hasAny(args[:1], "--get", "--get-all", "--get-regexp", "--list", "-l", "get", "list")
	}
	return false
}

// onlyLists reports whether git branch or git tag lists. Without --list, an operand is a name to create.
func onlyLists(args []string) bool {
	listing := hasAny(args, "-l", "--list", "--contains", "--merged", "--no-merged", "--points-at")
	for _, arg := range args {
		switch name, _, valued := strings.Cut(arg, "="); name {
		case "-l", "--list", "--contains", "--merged", "--no-merged", "--points-at", "-a", "--all", "-r", "--remotes",
			"-v", "-vv", "-av", "-avv", "--verbose", "--show-current", "--no-color", "--color", "-n":
		case "--sort", "--format":
			if !valued {
				return false
			}
		default:
			if !listing || strings.HasPrefix(arg, "-") {
				return false
			}
		}
	}
	return true
}

// isText reports whether an argument is known not to name a file, however much it looks like a path.
func isText(program string, args []word, i int) bool {
	switch program {
	case "echo", "printf", "tr":
		return !args[i].glob
	case "grep", "egrep", "fgrep", "rg":
		return args[i].exact() && isPattern(args, i)
	}
	return false
}

// isPattern reports whether args[i] is a search's first operand, and no option supplies the pattern instead.
func isPattern(args []word, i int) bool {
	if slices.IndexFunc(args, func(w word) bool { return !strings.HasPrefix(w.text, "-") }) != i {
		return false
	}
	return !slices.ContainsFunc(args, func(w word) bool {
		return strings.HasPrefix(w.text, "--") || hasOption([]string{w.text}, "ef")
	})
}

// takesClusters reports whether a program reads -ab as the flags -a and -b.
func takesClusters(program string) bool {
	switch program {
	case "find", "ps", "test", "[", "echo", "go", "tsc":
		return false
	}
	return true
}

func hasAny(args []string, names ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(names, arg) })
}

// hasOption reports whether any argument could be one of the short letters or the long options.
func hasOption(args []string, letters string, long ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		if strings.HasPrefix(arg, "--") {
			return slices.ContainsFunc(long, func(option string) bool { return abbreviates(arg, option) })
		}
		return strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, letters)
	})
}

// abbreviates reports whether arg is the long option, or a prefix that getopt would take for it.
func abbreviates(arg, option string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return len(name) > len("--") && strings.HasPrefix(option, name)
}
