package guard

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// The first release gave its callers finished sentences. They are frozen here for the deprecated names
// that still promise them. What users see is worded in interfaces/internal/wording.

func withAdvice(err error) error {
	known, ok := errors.AsType[*domain.Error](err)
	if !ok || known.Remedy == domain.NoRemedy {
		return err
	}
	advised := domain.Rephrase(err, "%s", advise(known.Message, known.Rule, known.Remedy, known.Detail))
	advised.Remedy = domain.NoRemedy // so that the advice is not given twice
	return advised
}

func explainWithAdvice(err error) *domain.Error { return domain.Explain(withAdvice(err)) }

func legacyWarning(warning domain.Warning) string {
	message := advise(warning.Message, warning.Rule, warning.Remedy, "")
	if warning.Rule != domain.NoRule {
		message = "allowed only because MCP_SANDBOX_STRICT is off: " + message
	}
	if len(warning.Notices) > 0 {
		message += ": " + strings.Join(legacyNotes(warning.Notices), " ")
	}
	return message
}

var ruleAdvice = map[domain.Rule]string{
	domain.PrivateRule:      "no setting opens it",
	domain.SecretRule:       "a !pattern in MCP_SANDBOX_SECRETS would open it",
	domain.ProtectedRule:    "a !pattern in MCP_SANDBOX_PROTECTED lifts a built-in protection",
	domain.HiddenRule:       "MCP_SANDBOX_ALLOW_HIDDEN=true would allow it",
	domain.ExtensionRule:    "see MCP_SANDBOX_ALLOWED_EXTENSIONS, MCP_SANDBOX_BLOCKED_EXTENSIONS and MCP_SANDBOX_BLOCK_DANGEROUS",
	domain.ReadDirsRule:     "MCP_SANDBOX_READ_DIRS lists them",
	domain.WriteDirsRule:    "MCP_SANDBOX_WRITE_DIRS lists them, or else MCP_SANDBOX_READ_DIRS",
	domain.ReadOnlyRule:     "MCP_SANDBOX_READ_ONLY=false or another profile would allow changes",
	domain.DeleteRule:       "MCP_SANDBOX_ALLOW_DELETE=true would allow it",
	domain.DirectoryOpsRule: "MCP_SANDBOX_ALLOW_DIRECTORY_OPS=true would allow it",
	domain.BinaryRule:       "MCP_SANDBOX_ALLOW_BINARY=true would allow it",
	domain.SizeRule:         "raise MCP_SANDBOX_MAX_FILE_SIZE",
	domain.QuotaRule:        "delete something, or raise MCP_SANDBOX_QUOTA",
}

// remedyAdvice has {} where an error's Detail goes.
var remedyAdvice = map[domain.Remedy]string{
	domain.UseProjectProfile:  "MCP_SANDBOX_ALLOW_HIDDEN=true would allow it. " + checkoutAdvice,
	domain.AllowCommands:      "MCP_SANDBOX_ALLOW_COMMANDS=true would allow them",
	domain.AllowFallback:      "fast_path.fallback_to_sandbox: true would run it confined",
	domain.AllowPython:        "MCP_SANDBOX_ALLOW_PYTHON=true would allow it",
	domain.AllowResolvers:     "pass the code itself, or set resolver.enabled",
	domain.AcceptGaps:         "--isolation landlock accepts these gaps: {}",
	domain.MoveStateOut:       "set MCP_SANDBOX_STATE_DIR and MCP_SANDBOX_AUDIT_LOG outside it",
	domain.RaiseHistorySize:   "MCP_SANDBOX_HISTORY_SIZE sets how much history keeps",
	domain.RaiseRateLimit:     "wait a moment, or raise MCP_SANDBOX_RATE_LIMIT",
	domain.RaiseTimeout:       "pass a longer timeout (up to {}, MCP_SANDBOX_MAX_TIMEOUT) or run it in the background",
	domain.RaiseMaxTimeout:    "MCP_SANDBOX_MAX_TIMEOUT sets the ceiling",
	domain.RaisePythonTimeout: "code_execution.max_execution_time_sec sets that, or else MCP_SANDBOX_MAX_TIMEOUT",
	domain.DeleteAsDirectory:  "use delete_directory",
	domain.DeleteAsFile:       "use delete_file",
	domain.WriteWhole:         "or else replace it with write_file",
	domain.AppendInstead:      "or else use append_file",
	domain.ReviewHeld:         "see `mcp-sandbox approve`",
	domain.AllowCompare:       "see MCP_SANDBOX_WRITE_TRACKING",
	domain.UndoAsOwner:        "see `mcp-sandbox undo`",
	domain.RestartServer:      "start the server again",
	domain.AskForDigest:       "get_file_info gives them",
}

const checkoutAdvice = "This root is a code checkout, for which --profile project is made"

func advise(message string, rule domain.Rule, remedy domain.Remedy, detail string) string {
	advice := strings.Replace(remedyAdvice[remedy], "{}", detail, 1)
	if remedy == domain.ChangeRule {
		advice = ruleAdvice[rule]
	}
	if advice == "" {
		return message
	}
	return message + "; " + advice
}

func legacyNotes(notices []domain.Notice) (sentences []string) {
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
		return "The job's changes are not recorded yet: " + explainWithAdvice(n.Err).Message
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
	case domain.WritesHeld:
		return "Held for `mcp-sandbox approve`, and not applied: " + breaches + "."
	case domain.GitKeysHeld:
		return "In " + paths + " these keys are held: " + names + "."
	case domain.HeldUnseen, domain.StaleCommitRefused:
		return "The command could not see what is held; a new command will."
	case domain.WritesRefused:
		return "These writes were refused: " + breaches + "."
	case domain.BreachesPending:
		return "These will be reverted when the job ends: " + breaches + "."
	case domain.ChangedMeanwhile, domain.LeftToOthers:
		return "Someone else changed these too: " + paths + "."
	case domain.RecordedEarlier:
		return fmt.Sprintf("Part of it is change %d.", n.Change)
	case domain.SetIDDropped:
		return "These have no setuid or setgid bit: " + paths + "."
	case domain.SetAsideAs:
		return "Set aside in the state directory: " + names + "."
	case domain.PathsOutside, domain.HostPortsClosed:
		return "Commands do not reach these of the host's: " + names + "."
	case domain.PortsUnpublished:
		return "These ports are not published: " + names + "."
	case domain.StandInDropped:
		return "These writes were dropped: " + paths + "."
	case domain.CommitUnsigned:
		return "The commit was not signed."
	case domain.RepositoryHidden, domain.RepositoryReadOnly, domain.RepositoryBeyondUndo, domain.WorkTreeUnproven, domain.BelowRepository:
		return "The repository is outside the root."
	case domain.RunFailed:
		return explainWithAdvice(n.Err).Error() + "."
	}
	return legacyWarning(n.Warning)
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
