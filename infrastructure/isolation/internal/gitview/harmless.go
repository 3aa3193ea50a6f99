//go:build unix

package gitview

import (
	"path"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain/gitconfig"
)

// The user's settings that carry over. They name no program and hold no credential.
const (
	harmlessSections = " add advice apply author blame color column committer feature grep i18n index pull rebase rerere stash status versionsort "
	harmlessKeys     = " user.name user.email user.useconfigonly init.defaultbranch safe.directory safe.barerepository" +
		" core.abbrev core.autocrlf core.checkstat core.commentchar core.eol core.filemode core.ignorecase core.precomposeunicode" +
		" core.quotepath core.safecrlf core.symlinks core.trustctime core.whitespace" +
		" branch.autosetupmerge branch.autosetuprebase branch.sort checkout.defaultremote commit.cleanup commit.verbose tag.sort" +
		" diff.algorithm diff.colormoved diff.context diff.indentheuristic diff.mnemonicprefix diff.noprefix diff.renamelimit diff.renames diff.submodule" +
		" merge.autostash merge.conflictstyle merge.ff merge.log merge.renamelimit merge.renames merge.renormalize" +
		" fetch.prune fetch.prunetags push.autosetupremote push.default push.followtags submodule.recurse" +
		" log.abbrevcommit log.date log.decorate log.follow log.mailmap format.pretty format.signoff" +
		" lfs.fetchexclude lfs.fetchinclude "
)

func isHarmless(s gitconfig.Setting) bool {
	section, subsection, name := gitconfig.Split(s.Key)
	switch section {
	case "alias": // one for the shell, or with settings or an address of its own, may hold a token
		return !strings.HasPrefix(s.Value, "!") && !strings.Contains(s.Value, "-c ") && !strings.Contains(s.Value, "://")
	case "filter": // with this much of a filter that commands lack, git fails, and does not store the raw file
		return name == "required" || subsection == ".lfs" && isLFS(s.Value)
	case "url": // a mirror
		return name == "insteadof" && strings.HasPrefix(subsection, ".http") && !strings.ContainsAny(subsection, "@?") &&
			(!strings.Contains(s.Value, "@") || strings.HasPrefix(strings.TrimPrefix(s.Value, "ssh://"), "git@"))
	}
	return subsection == "" && strings.Contains(harmlessSections, " "+section+" ") || strings.Contains(harmlessKeys, " "+s.Key+" ")
}

// isLFS reports whether a filter's command is one that `git lfs install` writes.
func isLFS(command string) bool {
	words := strings.Fields(strings.Replace(command, "git lfs ", "git-lfs ", 1))
	if len(words) < 2 || path.Base(words[0]) != "git-lfs" {
		return false
	}
	for _, word := range words[1:] {
		if !strings.Contains(" clean smudge filter-process --skip -- %f ", " "+word+" ") {
			return false
		}
	}
	return true
}
