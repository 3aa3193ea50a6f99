//go:build unix

package srt

import (
	"path"
	"strings"
)

// sandbox-runtime takes any path with a bracket, a star or a question mark for a pattern, and has no way to escape one.

// isPlain reports whether a path is taken literally, and reaches a Seatbelt profile unchanged.
func isPlain(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || strings.ContainsRune("*?[]", r) })
}

// asPattern returns a pattern that matches the path. It may match a few more, so it is fit only for denying.
func asPattern(name string) string {
	var pattern strings.Builder
	for _, r := range name {
		switch {
		case r == '[':
			pattern.WriteString("[[]")
		case r == '*', r < ' ':
			pattern.WriteByte('?')
		default:
			pattern.WriteRune(r)
		}
	}
	return pattern.String()
}

// speller spells the paths in one root.
type speller struct{ root string }

// home returns what ~ must stand for, if anything. A path is tested for pattern characters before its ~ is
// expanded, so this is the one exact way to name a root that has some.
func (s speller) home() string {
	if isPlain(s.root) {
		return ""
	}
	return s.root
}

// exact spells a plain path that is relative to the root.
func (s speller) exact(name string) string {
	if s.home() != "" {
		return path.Join("~", name)
	}
	return path.Join(s.root, name)
}

// denied spells any path that is relative to the root, for a list of what is denied.
func (s speller) denied(name string) string {
	if isPlain(name) {
		return s.exact(name)
	}
	return asPattern(path.Join(s.root, name))
}

// matching turns a gitignore pattern for a name, at the top if it starts with a slash, into one of sandbox-runtime.
func (s speller) matching(pattern string) string {
	pattern, atTop := strings.CutPrefix(pattern, "/")
	if strings.HasSuffix(pattern, "/") {
		pattern += "*" // a file of that name is not meant
	}
	if !atTop {
		pattern = "**/" + pattern
	}
	if isPlain(pattern) {
		return s.exact(pattern)
	}
	return asPattern(s.root) + "/" + pattern
}

// firstOddDirectory returns the outermost directory above a relative path whose name is not plain, or "".
func firstOddDirectory(name string) (odd string) {
	for dir := path.Dir(name); !isPlain(dir); dir = path.Dir(dir) {
		odd = dir
	}
	return odd
}
