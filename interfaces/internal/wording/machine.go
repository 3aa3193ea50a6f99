package wording

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// machineNotice words what a command met of the machine around the root. It returns "" for any other notice.
func machineNotice(n domain.Notice) string {
	names, list := some(n.Names, strings.Clone), strings.Join(n.Names, ",")
	switch n.Kind {
	case domain.PathsOutside:
		return "Commands do not see " + some(n.Names, strconv.Quote) + ", outside the root; MCP_SANDBOX_READ_PATHS lists the paths that they may read."
	case domain.HostPortsClosed:
		return "Commands have a loopback of their own, and do not reach what listens on the host's port " + names + "; MCP_SANDBOX_HOST_PORTS=" + list + " would let them."
	case domain.PortsUnpublished:
		return "A job listens on port " + names + ", which only other commands can reach; MCP_SANDBOX_PUBLISH_PORTS=" + list + " would let the user open it."
	case domain.CommitUnsigned:
		return "The commit was not signed, though git's settings ask for that: commands have no signing key. The user can sign it with `git commit --amend --no-edit -S`."
	case domain.RepositoryHidden:
		return "The root is a linked work tree, and git does not see its repository; --worktree-git read shows it, and write lets git commit."
	case domain.RepositoryReadOnly:
		return "The root is a linked work tree, and its repository is read-only; --worktree-git write lets git stage and commit."
	case domain.RepositoryBeyondUndo:
		return "Undo does not reach this work tree's repository, which is outside the root: commits, refs and the index stay as git leaves them."
	case domain.WorkTreeUnproven:
		return "The root's .git names a repository that does not point back at it, so git does not see it; the user can run `git worktree repair` in the root."
	case domain.BelowRepository:
		return fmt.Sprintf("The root is below the top of its repository, so git finds none. With --root %q git works, and --write-dirs %q then keeps changes to this folder.", n.Names[0], n.Names[1]+",.git")
	case domain.CachesOff:
		return "Commands do not see what " + names + " has downloaded on this machine; --host-caches " + list + " shows it."
	case domain.CachesReadOnly:
		return "The downloads of " + names + " cannot be shown copy-on-write here, so a tool that writes to its cache, or has a network, starts with an empty one."
	case domain.StandInDropped:
		return "The write to " + somePaths(n.Paths) + " was dropped: the command had read only a stand-in, so it would have erased the real values. Ask the user to edit the file, or append to it."
	case domain.SecretsStoodIn:
		return "Commands read a stand-in for " + somePaths(n.Paths) + ". If the project needs the real values, --command-secrets " + strconv.Quote(n.Paths[0].String()) + " gives them, and the assistant can then print them."
	}
	return ""
}

// masked words the paths that a command complained of, with the settings behind them.
func masked(n domain.Notice) string {
	sentence := "The policy hides these from commands, or makes them read-only: " + someBreaches(n.Breaches) + "; " + adviceFor(n.Breaches)
	if slices.ContainsFunc(n.Breaches, func(b domain.Breach) bool { return b.Rule == domain.SecretRule }) {
		sentence += "; MCP_SANDBOX_COMMAND_SECRETS lists secrets that only commands may read"
	}
	if n.Checkout {
		sentence += ". " + checkoutAdvice
	}
	return sentence + "."
}

func adviceFor(breaches []domain.Breach) string {
	var advice []string
	for _, b := range breaches {
		if !slices.Contains(advice, ruleAdvice[b.Rule]) {
			advice = append(advice, ruleAdvice[b.Rule])
		}
	}
	return strings.Join(advice, "; ")
}
