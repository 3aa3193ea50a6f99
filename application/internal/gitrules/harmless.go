package gitrules

import (
	"strings"
	"unicode"

	"github.com/mcpsandbox/mcp-sandbox/domain/gitconfig"
)

// isHarmless reports whether a setting is known not to make git run a program or use another directory.
// core.worktree could aim a checkout anywhere, so it is harmless only where the caller says so.
func isHarmless(s gitconfig.Setting, workTree WorkTreeCheck) bool {
	section, subsection, name := gitconfig.Split(s.Key)
	if subsection != "" {
		section += ".*"
	}
	switch section + "." + name {
	case "core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase",
		"core.precomposeunicode", "core.symlinks", "core.autocrlf", "core.eol", "core.safecrlf", "core.quotepath",
		"core.abbrev", "core.whitespace", "core.sparsecheckout", "core.sparsecheckoutcone",
		"index.sparse", "extensions.worktreeconfig", "extensions.objectformat", "extensions.relativeworktrees", "worktree.guessremote", "worktree.userelativepaths",
		"user.name", "user.email", "user.useconfigonly", "author.name", "author.email", "committer.name", "committer.email",
		"init.defaultbranch", "pull.rebase", "pull.ff", "push.default", "push.autosetupremote", "push.followtags",
		"fetch.prune", "merge.ff", "merge.conflictstyle", "rebase.autostash", "rebase.autosquash", "rerere.enabled",
		"commit.gpgsign", "tag.gpgsign", "color.ui", "gc.auto", "diff.renames", "diff.algorithm",
		"lfs.repositoryformatversion", "branch.autosetupmerge", "branch.autosetuprebase",
		"remote.*.fetch", "remote.*.tagopt", "remote.*.prune", "remote.*.promisor", "remote.*.partialclonefilter",
		"branch.*.merge", "branch.*.rebase", "branch.*.description", "branch.*.vscode-merge-base",
		"submodule.active", "submodule.*.active", "submodule.*.branch", "submodule.*.ignore", "submodule.*.shallow":
		return !strings.HasPrefix(s.Value, "-") || name == "tagopt" || name == "whitespace" || name == "description"
	case "remote.*.url", "remote.*.pushurl", "submodule.*.url", "remote.pushdefault", "branch.*.remote", "branch.*.pushremote":
		return harmlessURL(s.Value)
	case "submodule.*.update":
		return s.Value == "checkout" || s.Value == "rebase" || s.Value == "merge" || s.Value == "none"
	case "core.worktree":
		return workTree != nil && workTree(s.Value)
	case "extensions.refstorage":
		return s.Value == "files" || s.Value == "reftable"
	}
	return section == "advice"
}

// harmlessURL accepts a remote's name, a path, and git's own transports. Any other scheme names a helper program.
func harmlessURL(url string) bool {
	if url == "" || url[0] == '-' || strings.ContainsFunc(url, unicode.IsControl) {
		return false
	}
	prefix, rest, found := strings.Cut(url, ":")
	switch {
	case !found || strings.Contains(prefix, "/"):
		return true
	case !strings.HasPrefix(rest, "//"):
		return plainHost(prefix) && !strings.HasPrefix(rest, ":") && !strings.HasPrefix(rest, "-")
	case prefix == "ssh" || prefix == "git":
		host, _, _ := strings.Cut(rest[2:], "/")
		return plainHost(host)
	}
	return prefix == "https" || prefix == "http" || prefix == "file"
}

// plainHost refuses what ssh could take for an option, or hand to a shell through ProxyCommand.
func plainHost(host string) bool {
	for i := range len(host) {
		c := host[i]
		startsName := i == 0 || host[i-1] == '@' || host[i-1] == '['
		if c == '-' && startsName || !isAlphanumeric(c) && strings.IndexByte("-._@:[]", c) < 0 {
			return false
		}
	}
	return host != ""
}

func isAlphanumeric(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' }
