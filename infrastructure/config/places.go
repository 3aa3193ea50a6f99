package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"
)

const (
	defaultRoot     = "~/mcp-sandbox"
	stateFolderName = "mcp-sandbox"
)

// RootPath returns the root as configured, made absolute. It creates the default root if that is missing.
func (c Config) RootPath() (string, error) {
	root, err := absolute(cmp.Or(c.Root, defaultRoot), "")
	if usual, _ := DefaultRoot(); err == nil && root == usual {
		err = os.MkdirAll(root, 0o700)
	}
	if err != nil {
		return "", invalid("%s%s is %s: %v; it accepts a directory", prefix, rootName, quote(cmp.Or(c.Root, defaultRoot)), err)
	}
	return root, nil
}

// DefaultRoot returns the path of the root that is used when none is set.
func DefaultRoot() (string, error) { return absolute(defaultRoot, "") }

// StatePath returns the folder that holds the history and audit log of a root. It creates nothing.
func (c Config) StatePath(root string) (string, error) {
	base, err := c.stateBase()
	if err != nil {
		return "", err
	}
	return filepath.Join(canonical(base), stateName(trueCase(canonical(root)))), nil
}

func (c Config) stateBase() (string, error) {
	base, err := userStateBase()
	if c.StateDir != "" {
		base, err = absolute(c.StateDir, "")
	}
	if err != nil {
		return "", invalid("there is no place for history: %v; name a directory with %sSTATE_DIR", err, prefix)
	}
	return base, nil
}

func userStateBase() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, stateFolderName), nil
	}
	var dir string
	var err error
	switch runtime.GOOS {
	case "windows":
		dir, err = os.UserCacheDir() // %LocalAppData%, which does not roam
	case "darwin":
		dir, err = os.UserConfigDir() // Application Support, which is never purged
	default:
		dir, err = os.UserHomeDir()
		dir = filepath.Join(dir, ".local", "state")
	}
	if err != nil {
		return "", errors.New("the home directory is not known")
	}
	return filepath.Join(dir, stateFolderName), nil
}

// trueCase gives all spellings of a path on a macOS volume that ignores case one form, so that they share
// a lock and a history. On Windows, canonical has already done so.
func trueCase(path string) string {
	if runtime.GOOS != "darwin" {
		return path
	}
	lower := strings.ToLower(path)
	if rest, same := beneath(path, lower); same && rest == "." {
		return lower
	}
	return path
}

// stateName is the root's name, for people, and a hash of its path.
func stateName(root string) string {
	const longest = 32
	label := []rune(strings.Map(func(r rune) rune {
		if r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, filepath.Base(root)))
	sum := sha256.Sum256([]byte(root))
	return fmt.Sprintf("%s-%x", string(label[:min(longest, len(label))]), sum[:8])
}
