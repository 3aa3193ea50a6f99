package wording

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Notices words what a command or job did besides its output, a sentence each.
func Notices(notices []domain.Notice) (sentences []string) {
	for _, n := range notices {
		sentences = append(sentences, notice(n))
	}
	return sentences
}

func notice(n domain.Notice) string {
	paths, breaches := somePaths(n.Paths), someBreaches(n.Breaches)
	names, all := some(n.Names, strings.Clone), "All that the command changed"
	if n.Partial {
		all += ", as far as it has a checkpoint,"
	}
	switch n.Kind {
	case domain.RevertedBreaches:
		if n.Partial {
			return "These break a rule, and those with a checkpoint were reverted: " + breaches + "."
		}
		return "Reverted, because they break a rule: " + breaches + "."
	case domain.RevertedForRemoval:
		return all + " was reverted, because it removed something and broke a rule: " + breaches + "."
	case domain.RevertedOverQuota:
		return all + " was reverted, because it took the root past its quota."
	case domain.RevertKept:
		return fmt.Sprintf("What the revert removed is kept in history as change %d.", n.Change)
	case domain.NotReverted:
		return "These have no checkpoint, so they stay as the command left them: " + paths + "."
	case domain.GitKeysReverted:
		return "In " + paths + " only harmless keys may change, so these were put back: " + names + "."
	case domain.BreachesLeft:
		return "These break a rule, and were not reverted since they may be your own edits: " + breaches + "."
	case domain.JobStopped:
		return "The job was stopped for that."
	case domain.RebuildableLeftOut:
		return "Changes in rebuildable directories (" + names + ") are left out of history; MCP_SANDBOX_REBUILDABLE names them."
	case domain.NotUndoable:
		return "These were unreadable or too large for history (MCP_SANDBOX_HISTORY_SIZE), so undo cannot restore them: " + paths + "."
	case domain.MadeListable:
		return "These directories were made listable again: " + paths + "."
	case domain.NotRecordedYet:
		return "The job's changes are not recorded yet: " + Explain(n.Err).Message
	case domain.PathsMasked:
		return masked(n)
	case domain.RootReadOnly:
		return "The root is read-only (MCP_SANDBOX_READ_ONLY)."
	case domain.WritesConfined:
		return "Only the existing directories of MCP_SANDBOX_WRITE_DIRS, or else MCP_SANDBOX_READ_DIRS, were writable."
	case domain.HostsRefused:
		return "The network refused " + some(n.Names, strconv.Quote) + "; MCP_SANDBOX_ALLOWED_DOMAINS lists the hosts that commands may reach."
	case domain.WritesHeld:
		return "Held, and not applied: " + breaches + ". The files change only when the user runs `mcp-sandbox approve` in a terminal of their own, which they should do before they commit."
	case domain.GitKeysHeld:
		return "In " + paths + " only harmless keys were applied; these wait for approval: " + names + "."
	case domain.HeldUnseen:
		return "The command could not read back what was held. If that is why it failed, run it again: it will see it then."
	case domain.StaleCommitRefused:
		return "git was kept from its index, because the checkout of " + paths + " is held and git would have committed the old file. Run that step as a new command, which will see the held version."
	case domain.WritesRefused:
		return "The policy refused writes to " + breaches + "; " + adviceFor(n.Breaches) + "."
	case domain.BreachesPending:
		return "These break a rule, and will be reverted if they are there when the job ends: " + breaches + "."
	case domain.ChangedMeanwhile:
		return "Someone else may have written these too while the command ran, so undo needs force for them: " + paths + "."
	case domain.LeftToOthers:
		return "Someone else has changed these since the command did, so they were not reverted: " + paths + "."
	case domain.RecordedEarlier:
		return fmt.Sprintf("Part of what the command did is change %d, since someone else then changed the same paths.", n.Change)
	case domain.SetIDDropped:
		return "A command cannot set the setuid or setgid bit of a file, so these do not have it: " + paths + "."
	case domain.SetAsideAs:
		return "So that nothing is lost, earlier content is set aside in the state directory: " + names + "."
	case domain.RunFailed:
		return Explain(n.Err).Error() + "."
	}
	return cmp.Or(machineNotice(n), Warning(n.Warning))
}

// TooLarge says that history could not keep a change.
func TooLarge(id domain.ChangeID) string {
	return fmt.Sprintf("Change %d is too large for history (MCP_SANDBOX_HISTORY_SIZE), so it cannot be undone.", id)
}

func somePaths(paths []domain.RelativePath) string {
	return some(paths, func(path domain.RelativePath) string { return strconv.Quote(path.String()) })
}

func someBreaches(breaches []domain.Breach) string {
	return some(breaches, func(b domain.Breach) string { return fmt.Sprintf("%q (%s)", b.Path, b.Rule) })
}

// some lists the first few items, and counts the rest.
func some[T any](items []T, word func(T) string) string { return first(10, items, word) }

func first[T any](most int, items []T, word func(T) string) string {
	var words []string
	for _, item := range items[:min(most, len(items))] {
		words = append(words, word(item))
	}
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), len(items)-most)
	}
	return strings.Join(words, ", ")
}
