package domain

import (
	"strings"
	"unicode"
)

// Extension is a file name's ending, in any case: "txt", "tar.gz". The zero Extension is having none.
type Extension struct{ suffix string } // folded, with its leading dot

// NewExtension parses "txt", ".TXT", "*.txt", "tar.gz", or "none" for no extension. It fails with InvalidArgument.
func NewExtension(raw string) (Extension, error) {
	bare := fold(strings.TrimSpace(raw))
	if bare == "none" {
		return Extension{}, nil
	}
	bare = strings.TrimPrefix(strings.TrimPrefix(bare, "*."), ".")
	if bare == "" || strings.Trim(bare, ".") != bare || strings.ContainsAny(bare, `/\*?;,`) || strings.ContainsFunc(bare, unicode.IsSpace) {
		return Extension{}, InvalidArgument.Errorf("%q is not an extension; write it like txt, .tar.gz or none", raw)
	}
	return Extension{"." + bare}, nil
}

// String returns the extension without its dot, or "none".
func (e Extension) String() string {
	if e.suffix == "" {
		return "none"
	}
	return e.suffix[1:]
}

// Matches reports whether a file name has this extension. A dot name such as ".sh" counts both as
// having none and as ending in its own name.
func (e Extension) Matches(name string) bool {
	// Windows drops trailing dots and spaces, so "a.exe." is a program there.
	name = strings.TrimRight(fold(name), ". ")
	if e.suffix == "" {
		return !strings.Contains(strings.TrimLeft(name, "."), ".")
	}
	return strings.HasSuffix(name, e.suffix)
}
