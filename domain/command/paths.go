package command

import (
	"path"
	"slices"
	"strings"
)

const maxDirectories = 32

// argumentPaths checks an argument that may be a path, or may hold one as an option's value.
func (in *inspection) argumentPaths(arg word) {
	in.path(arg)
	value := ""
	if _, after, ok := strings.Cut(arg.text, "="); ok {
		value = in.router.expandTilde(after)
	} else if strings.HasPrefix(arg.text, "-") {
		value = strings.TrimLeftFunc(arg.text[1:], isLetter)
	}
	if value != "" && value != "/" { // a lone slash is a delimiter, as in cut -d/
		in.path(word{text: value, glob: arg.glob})
	}
}

// path checks a name as it is written. Where links lead is the kernel's concern.
func (in *inspection) path(name word) {
	if name.unknown || name.glob && mayClimb(name.text) {
		in.fail("an argument is not known until the command runs")
		return
	}
	for _, dir := range in.dirs {
		full := resolve(dir, name.text)
		parts := components(full)
		for _, blocked := range in.router.blockedPaths {
			if within(parts, blocked, name.glob) {
				in.fail("an argument is a blocked path")
			}
		}
		standard := full == "/dev/null" || full == "/dev/stdin"
		if in.router.projectOnly && !standard && !within(parts, components(in.router.root), false) {
			in.fail("an argument is a path outside the root")
		}
	}
}

func (in *inspection) changeDirectory(args []word) {
	if len(args) != 1 || !args[0].exact() || strings.HasPrefix(args[0].text, "-") || len(in.dirs) > maxDirectories {
		in.fail("where cd leads is not known until the command runs")
		return
	}
	for _, dir := range in.dirs {
		if next := resolve(dir, args[0].text); !slices.Contains(in.dirs, next) {
			in.dirs = append(in.dirs, next)
		}
	}
}

// mayClimb reports whether a pattern can match "..", as ".*" does in some shells.
func mayClimb(pattern string) bool {
	return slices.ContainsFunc(components(pattern), func(part string) bool {
		return part != ".." && part[0] == '.' && mayMatch(part, "..")
	})
}

// mayMatch errs towards yes, since the shell's bracket expressions are richer than path.Match's.
func mayMatch(pattern, name string) bool {
	if before, _, ok := strings.Cut(pattern, "["); ok {
		pattern = before + "*"
	}
	matched, err := path.Match(pattern, name)
	return matched || err != nil
}

func within(parts, dir []string, glob bool) bool {
	return len(parts) >= len(dir) && slices.EqualFunc(parts[:len(dir)], dir, func(part, name string) bool {
		hidden := name[0] == '.' && part[0] != '.' // no wildcard matches a leading dot
		return part == name || glob && !hidden && mayMatch(part, name)
	})
}

func resolve(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

func components(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
}
