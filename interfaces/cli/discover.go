package cli

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/held"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/history"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/osfs"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

// upwards yields dir, with its links resolved, and then each directory above it.
func upwards(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		at := physical(dir)
		for yield(at) && filepath.Dir(at) != at {
			at = filepath.Dir(at)
		}
	}
}

func physical(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isWithin reports whether path is dir or lies beneath it.
func isWithin(dir, path string) bool {
	rest, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rest)
}

// tooWide reports whether dir is the top of a file system, or the home directory or one that holds it.
func tooWide(dir string) bool {
	home, err := os.UserHomeDir()
	return filepath.Dir(dir) == dir || err == nil && isWithin(dir, physical(home))
}

// workTreeAround finds the root for commands that are run in dir. One that was pinned for dir comes first.
func workTreeAround(dir string) config.RootFinder {
	return func(settings config.Config) (string, error) {
		for candidate := range upwards(dir) {
			if exists(pinPath(settings, candidate, dir)) {
				return candidate, nil
			}
		}
		for candidate := range upwards(dir) {
			if isWorkTree(candidate) && !tooWide(candidate) {
				return candidate, nil
			}
		}
		here := physical(dir)
		if tooWide(here) {
			return "", infrastructure.InvalidConfig.Errorf(
				"no root is set, and %s is too wide to be taken as one; change to a project's directory, or name one with --root", here)
		}
		return here, nil
	}
}

func isWorkTree(dir string) bool { return exists(filepath.Join(dir, ".git")) }

// clientRoot is workTreeAround for a client that was started in dir. It pins the work tree that it finds,
// since the model could otherwise move the root, and so escape the patterns, by making or removing a repository.
func clientRoot(dir string) config.RootFinder {
	return func(settings config.Config) (string, error) {
		root, err := workTreeAround(dir)(settings)
		if err == nil && isWorkTree(root) {
			_ = os.MkdirAll(pinPath(settings, root, dir), 0o700) // with no state to write in, no change can be made either
		}
		return root, err
	}
}

// pinPath names the entry in a root's state which says that it is the root for dir. It is empty if there is no place for state.
func pinPath(settings config.Config, root, dir string) string {
	state, err := settings.StatePath(root)
	if err != nil {
		return ""
	}
	own, _ := settings.StatePath(physical(dir)) // it fails only as the first does
	return filepath.Join(state, "clients", filepath.Base(own))
}

// nearestWithHistory finds the root whose changes the user means, and says which it is.
func nearestWithHistory(settings config.Config) (string, error) {
	for candidate := range upwards(".") {
		if hasHistory(settings, candidate) {
			note("the root is %s", candidate)
			return candidate, nil
		}
	}
	advice := "name one with --root"
	if usual, err := config.DefaultRoot(); err == nil && hasHistory(settings, usual) {
		advice = "for the default root, add --root " + usual
	}
	return "", infrastructure.InvalidConfig.Errorf("no root is set, and neither this directory nor one above it has history; %s", advice)
}

// profileAdvice recommends the project profile where the default one would hide much of a code checkout.
func profileAdvice(loaded *config.Loaded, root string) string {
	if loaded.Profile() != "default" || loaded.Config.AllowHidden {
		return ""
	}
	for _, marker := range []string{".git", ".hg", ".jj", "go.mod", "package.json", "pyproject.toml", "Cargo.toml", "pom.xml"} {
		if exists(filepath.Join(root, marker)) {
			return "This root looks like a code checkout, and the default profile hides dot files such as .git. Add --profile project."
		}
	}
	return ""
}

// quotaAdvice says so if the root is over its quota. It needs no open sandbox, and stops counting once it knows.
func quotaAdvice(settings config.Config, root string) (advice string) {
	if settings.Quota == 0 || settings.ReadOnly {
		return ""
	}
	var used int64
	_ = filepath.WalkDir(physical(root), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				used += info.Size()
			}
		}
		if used > settings.Quota {
			advice = wording.OverQuota(settings.Quota)
			return fs.SkipAll
		}
		return nil
	})
	return advice
}

// checkRoot returns the absolute path of the root if assembly.Open would accept it, without touching any state.
func checkRoot(settings config.Config) (string, error) {
	root, err := settings.RootPath()
	if err != nil {
		return "", err
	}
	paths, err := osfs.NewPathSandbox(root)
	if err != nil {
		return "", err
	}
	_, err = assembly.NewPolicy(settings, paths)
	return root, errors.Join(err, paths.Close())
}

// hasHistory reports whether changes to root were ever recorded, or are held.
func hasHistory(settings config.Config, root string) bool {
	state, err := settings.StatePath(root)
	return err == nil && (history.Exists(state) || held.Exists(state))
}
