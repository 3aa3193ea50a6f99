// Package wording puts the core's data into the sentences that the MCP server, the command line and the
// library have in common. The core says what happened; here are the variables, flags and tools that help.
package wording

import (
	"errors"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Error returns err with advice at the end of its message. Its code, its rule and its cause stay.
func Error(err error) error {
	known, ok := errors.AsType[*domain.Error](err)
	if !ok || known.Remedy == domain.NoRemedy {
		return err
	}
	message := advise(known.Message, known.Rule, known.Remedy, known.Detail)
	if figures, ok := errors.AsType[*domain.QuotaError](err); ok && figures.Used > figures.Limit {
		message = known.Message + ". " + OverQuota(figures.Limit)
	}
	advised := domain.Rephrase(err, "%s", message)
	advised.Remedy = domain.NoRemedy // so that the advice is not given twice
	return advised
}

// OverQuota is the advice for a root that holds more than its quota.
func OverQuota(limit int64) string {
	return "The root is already over its quota of " + domain.FormatSize(limit) + ", so nothing can be added. " +
		"For a folder of the user's own files, --profile documents has no quota; or raise MCP_SANDBOX_QUOTA."
}

// Explain is domain.Explain with advice.
func Explain(err error) *domain.Error { return domain.Explain(Error(err)) }

// Warning words a warning.
func Warning(warning domain.Warning) string {
	message := advise(warning.Message, warning.Rule, warning.Remedy, "")
	if warning.Rule != domain.NoRule {
		message = "allowed only because MCP_SANDBOX_STRICT is off: " + message
	}
	if len(warning.Notices) > 0 {
		message += ": " + strings.Join(Notices(warning.Notices), " ")
	}
	return message
}

var ruleAdvice = map[domain.Rule]string{
	domain.PrivateRule:      "no setting opens it",
	domain.SecretRule:       "to open it, remove its pattern from MCP_SANDBOX_SECRETS, or for a built-in one add a !pattern there",
	domain.ProtectedRule:    "a !pattern in MCP_SANDBOX_PROTECTED lifts a built-in protection",
	domain.HiddenRule:       "MCP_SANDBOX_ALLOW_HIDDEN=true would allow it",
	domain.ExtensionRule:    "see MCP_SANDBOX_ALLOWED_EXTENSIONS, MCP_SANDBOX_BLOCKED_EXTENSIONS and MCP_SANDBOX_BLOCK_DANGEROUS",
	domain.ReadDirsRule:     "MCP_SANDBOX_READ_DIRS lists the readable directories",
	domain.WriteDirsRule:    "MCP_SANDBOX_WRITE_DIRS, or else MCP_SANDBOX_READ_DIRS, lists the writable directories",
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
	domain.ReviewHeld:         "the user can make room with `mcp-sandbox approve`",
	domain.AllowCompare:       "MCP_SANDBOX_WRITE_TRACKING=auto would compare the root before and after instead",
	domain.UndoAsOwner:        "the user can do that with `mcp-sandbox undo`",
	domain.RestartServer:      "start the server again",
	domain.AcceptGaps:         "--isolation landlock accepts these gaps: {}",
	domain.MoveStateOut:       "set MCP_SANDBOX_STATE_DIR and MCP_SANDBOX_AUDIT_LOG outside it",
	domain.RaiseHistorySize:   "MCP_SANDBOX_HISTORY_SIZE sets how much history keeps",
	domain.RaiseRateLimit:     "wait a moment, or raise MCP_SANDBOX_RATE_LIMIT",
	domain.RaiseTimeout:       "pass a longer timeout (up to {}, MCP_SANDBOX_MAX_TIMEOUT) or run it in the background",
	domain.RaiseMaxTimeout:    "MCP_SANDBOX_MAX_TIMEOUT sets the ceiling",
	domain.RaisePythonTimeout: "code_execution.max_execution_time_sec sets that, or else MCP_SANDBOX_MAX_TIMEOUT",
	domain.DeleteAsDirectory:  "use delete_directory",
	domain.DeleteAsFile:       "use delete_file",
	domain.ReadAsFile:         "use read_file",
	domain.ReadAsDocument:     "read_document gives its text",
	domain.WriteWhole:         "or else replace it with write_file",
	domain.AppendInstead:      "or else use append_file",
	domain.AskForDigest:       "get_file_info gives them",
}

const checkoutAdvice = "This root is a code checkout, for which --profile project is made"

func advise(message string, rule domain.Rule, remedy domain.Remedy, detail string) string {
	switch remedy {
	case domain.NoRemedy:
		return message
	case domain.ChangeRule:
		return message + "; " + ruleAdvice[rule]
	}
	return message + "; " + strings.Replace(remedyAdvice[remedy], "{}", detail, 1)
}
