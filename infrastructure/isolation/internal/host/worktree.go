package host

import (
	"os"
	"path"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// WorkTree is what the root's .git file says, if it has one that leads out of it.
type WorkTree struct {
	Outside    bool               // it names a directory outside the root, as a submodule's does
	Linked     bool               // it names a work tree's folder in some repository
	Repository message.Repository // empty unless that folder names the root in turn
	gitDir     string             // as the file spells it
}

// FindWorkTree reads the root's .git. A repository is believed only if it points back, since whoever made the root
// chose what that file says.
func (d Dirs) FindWorkTree() WorkTree {
	d.OtherRoots = nil // the main work tree may well be one
	target, isPointer := strings.CutPrefix(ReadSmall(d.Root+"/.git"), "gitdir: ")
	w := WorkTree{gitDir: pointedAt(d.Root, target)}
	own, ok := d.Resolve(w.gitDir)
	w.Outside = isPointer && own != d.Root
	if w.Linked = w.Outside && path.Base(path.Dir(w.gitDir)) == "worktrees"; !w.Linked || !ok {
		return w
	}
	common, _ := d.Resolve(pointedAt(own, d.ReadSettings(own+"/commondir")))
	back := pointedAt(own, d.ReadSettings(own+"/gitdir"))
	top, _ := os.Stat(path.Dir(back))
	root, _ := os.Stat(d.Root)
	if path.Base(back) == ".git" && os.SameFile(top, root) && common+"/worktrees" == path.Dir(own) && exists(common+"/objects") {
		w.Repository = message.Repository{Dir: common, Own: own[len(common)+1:]}
	}
	return w
}

func pointedAt(dir, pointer string) string {
	if pointer = strings.TrimRight(pointer, "\r\n"); path.IsAbs(pointer) {
		return path.Clean(pointer)
	}
	return path.Join(dir, pointer)
}

// ReachRepository keeps the links on git's way from the root to its repository.
func (l *Layout) ReachRepository(w WorkTree) { l.reach(w.gitDir) }

// PrepareWriting makes the entries of the repository that are to be mounted, since what is missing can be neither
// frozen nor written. Git takes an empty one as none.
func (w WorkTree) PrepareWriting() error {
	own := path.Join(w.Repository.Dir, w.Repository.Own)
	for _, dir := range []string{w.Repository.Dir + "/logs", w.Repository.Dir + "/objects/info", own + "/modules"} {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
	}
	settings, err := os.OpenFile(own+"/config.worktree", os.O_RDONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	return settings.Close()
}
