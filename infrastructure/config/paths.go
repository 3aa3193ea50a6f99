package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

func hostPath(whenEmpty string) syntax[string] {
	s := word()
	s.form = form{kind: "path", accepts: "a path", whenEmpty: whenEmpty}
	s.read = func(v value) (string, error) {
		if v.text == "" {
			return "", nil
		}
		return absolute(v.text, v.base)
	}
	return s
}

// program is a path, or a bare name to look for on PATH.
func program(whenEmpty string) syntax[string] {
	s := hostPath(whenEmpty)
	s.accepts = "a program's name or path"
	readPath := s.read
	s.read = func(v value) (string, error) {
		if filepath.Base(v.text) == v.text {
			return v.text, nil
		}
		return readPath(v)
	}
	return s
}

// absolute expands a leading ~, since MCP clients start servers without a shell, and starts a relative path at base.
func absolute(path, base string) (string, error) {
	if strings.ContainsFunc(path, unicode.IsControl) {
		return "", errors.New("it holds a control character")
	}
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", errors.New("the home directory, which ~ stands for, is not known")
		}
		path = home + rest
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	return filepath.Abs(path)
}

// canonical resolves the links in as much of an absolute path as exists.
func canonical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(canonical(parent), filepath.Base(path))
}

// beneath returns the way from dir to path. It compares directories by identity, so that neither links
// nor a file system that ignores case hide the relation.
func beneath(dir, path string) (string, bool) {
	top, err := os.Stat(dir)
	if err != nil {
		return "", false
	}
	for at, rest := path, "."; ; at, rest = filepath.Dir(at), filepath.Join(filepath.Base(at), rest) {
		if info, err := os.Stat(at); err == nil && os.SameFile(top, info) {
			return filepath.ToSlash(rest), true
		}
		if filepath.Dir(at) == at {
			return "", false
		}
	}
}
