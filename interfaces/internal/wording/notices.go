package wording

import (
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
	paths := some(n.Paths, func(path domain.RelativePath) string { return strconv.Quote(path.String()) })
	breaches := some(n.Breaches, func(b domain.Breach) string { return fmt.Sprintf("%q (%s)", b.Path, b.Rule) })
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
		return "These were unreadable or too large for the checkpoint (MCP_SANDBOX_HISTORY_SIZE), so undo cannot restore them: " + paths + "."
	case domain.MadeListable:
		return "These directories were made listable again: " + paths + "."
	case domain.NotRecordedYet:
		return "The job's changes are not recorded yet: " + Explain(n.Err).Message
	case domain.PathsMasked:
		sentence := fmt.Sprintf("The policy masked some paths or made them read-only (%s), which may be why the command failed.", n.Masks)
		if n.Checkout {
			sentence += " " + checkoutAdvice + "."
		}
		return sentence
	case domain.RootReadOnly:
		return "The root is read-only (MCP_SANDBOX_READ_ONLY)."
	case domain.WritesConfined:
		return "Only the existing directories of MCP_SANDBOX_WRITE_DIRS, or else MCP_SANDBOX_READ_DIRS, were writable."
	case domain.HostsRefused:
		return "The network refused " + some(n.Names, strconv.Quote) + "; MCP_SANDBOX_ALLOWED_DOMAINS lists the hosts that commands may reach."
	case domain.RunFailed:
		return Explain(n.Err).Error() + "."
	}
	return Warning(n.Warning)
}

// some lists the first few items, and counts the rest.
func some[T any](items []T, word func(T) string) string {
	const most = 10
	var words []string
	for _, item := range items[:min(most, len(items))] {
		words = append(words, word(item))
	}
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), len(items)-most)
	}
	return strings.Join(words, ", ")
}
