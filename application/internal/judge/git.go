package judge

import (
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitrules"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/ignore"
)

// WithGitFacts adds to an act what only the repositories on the disk can tell.
func (j Judge) WithGitFacts(act domain.Act) domain.Act {
	if act.Verb != domain.Reading {
		act.NamedByGit = j.Referents.Covers(act.Path, act.Kind)
		act.SubmoduleName = gitrules.SubmoduleName(j.Files, act.Path, act.Kind)
	}
	return act
}

// VetPlumbing returns what may stand when a command turns one of git's settings files or pointers from before,
// which is nil for a new one, into after. dropped names what may not. If it is empty, kept is after.
func (j Judge) VetPlumbing(path domain.RelativePath, before, after []byte) (kept []byte, dropped []string) {
	switch {
	case len(after) > gitrules.MaxSettings:
		return before, []string{"(the whole change: the file is too large)"}
	case domain.IsGitConfig(path):
		return gitrules.Sanitize(before, after, j.workTreeCheck(path.Parent()))
	case !gitrules.PointsInside(j.Files, path, after):
		return before, []string{"(a pointer to no repository in the root)"}
	case gitrules.IsDirectory(path.Folded()) && j.Referents.WouldActivate(path, after):
		return before, []string{"(a pointer that would bring files beside it into force as hooks or settings)"}
	}
	return after, nil
}

// IsHarmlessPlumbing reports whether all of such a change may stand.
func (j Judge) IsHarmlessPlumbing(path domain.RelativePath, before, after []byte) bool {
	_, dropped := j.VetPlumbing(path, before, after)
	return len(dropped) == 0
}

// CarrySettings is gitrules.Carry for the settings file at path.
func (j Judge) CarrySettings(path domain.RelativePath, actual, older, newer []byte) []byte {
	return gitrules.Carry(actual, older, newer, j.workTreeCheck(path.Parent()))
}

// workTreeCheck lets a submodule's repository name a work tree in which a command could write too.
func (j Judge) workTreeCheck(repository domain.RelativePath) gitrules.WorkTreeCheck {
	return func(value string) bool {
		tree, ok := gitrules.Target(j.Files, repository, value)
		return ok && gitrules.IsSubmodule(repository) && !gitrules.IsInternal(tree.Folded().Child("file")) &&
			j.Policy.Judge(j.WithGitFacts(domain.Act{Path: tree, Kind: domain.Directory})).Permits()
	}
}

// IgnoresAbove reads the ignore files that bind the root from above it.
func (j Judge) IgnoresAbove() ignore.Outer {
	if j.Outer == nil {
		return nil
	}
	return j.Outer.IgnoresAbove()
}

// Ignores returns what git ignores, for one pass over the root.
func (j Judge) Ignores() gitrules.Ignores {
	return gitrules.NewIgnores(j.Files, sync.OnceValue(j.IgnoresAbove))
}
