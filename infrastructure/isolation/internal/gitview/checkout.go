//go:build unix

package gitview

import (
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// checkout is a work tree in the root, by host paths.
type checkout struct{ top, gitDir string }

// checkoutAt returns the one whose top is dir. In a submodule or a linked work tree, .git is a file that points at the directory.
func checkoutAt(dir string) checkout {
	target, ok := strings.CutPrefix(peek(dir+"/.git", 0, unix.PathMax), "gitdir: ")
	if !ok {
		return checkout{dir, dir + "/.git"}
	}
	return checkout{dir, path.Clean(within(dir, strings.TrimSpace(target)))}
}

// settingsFiles returns the repository's own, weakest first.
func (c checkout) settingsFiles() []string {
	common := c.gitDir
	if named := strings.TrimSpace(peek(c.gitDir+"/commondir", 0, unix.PathMax)); named != "" {
		common = within(c.gitDir, named)
	}
	return []string{common + "/config", c.gitDir + "/config.worktree"}
}

// checkouts returns those that a command is likely to use, and those with masks.
func (g *Git) checkouts(dir string, repositories []*repository) (found []checkout) {
	tops := map[string]bool{}
	for ; strings.HasPrefix(dir, g.dirs.Root) && dir != "/"; dir = path.Dir(dir) {
		if exists(dir + "/.git") {
			tops[dir], found = true, append(found, checkoutAt(dir))
		}
	}
	for _, r := range repositories {
		if top := path.Join(g.dirs.Root, r.dir); !tops[top] {
			found = append(found, checkoutAt(top))
		}
	}
	return found
}
