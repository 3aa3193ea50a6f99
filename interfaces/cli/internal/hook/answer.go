package hook

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
)

const (
	// maxLine keeps the wrapped command within the 128 KB that Linux allows one argument.
	maxLine = 120 << 10
	// maxExclusions keeps a search's arguments within what a program may be given.
	maxExclusions = 2000
	// grace lets the sandbox end a command, record it and say why, before the client gives up on it.
	grace = 5 * time.Second
)

// Answer is what a hook prints, as JSON.
type Answer struct {
	Output output `json:"hookSpecificOutput"`
}

type output struct {
	Event      string `json:"hookEventName"`
	Permission string `json:"permissionDecision,omitempty"`
	Reason     string `json:"permissionDecisionReason,omitempty"`
	Updated    input  `json:"updatedInput,omitempty"`
	Merged     input  `json:"tool_input,omitempty"`
}

// UsualTimeout returns the time that Claude Code gives a command which asks for none.
func UsualTimeout() time.Duration {
	milliseconds, _ := strconv.ParseUint(os.Getenv("BASH_DEFAULT_TIMEOUT_MS"), 10, 32)
	return cmp.Or(time.Duration(milliseconds)*time.Millisecond, 2*time.Minute)
}

// Confine answers that the client is to run argv in place of the script. timeout is the one that argv keeps, if any.
func (c *Call) Confine(argv []string, timeout time.Duration, decision command.Decision) (Answer, error) {
	line := wrap(argv, c.Shell.Script)
	if len(line) > maxLine {
		return Answer{}, fmt.Errorf("the command, once wrapped, is longer than %s; put it in a file and run that", domain.FormatSize(maxLine))
	}
	c.input.set("command", line)
	if timeout > 0 {
		c.input.set("timeout", (timeout + grace).Milliseconds())
	}
	out := output{Event: c.Client.Before(), Updated: c.input}
	switch {
	case c.Client == Gemini:
		out.Updated, out.Merged = nil, c.input
	case c.Client == Codex:
		out.Permission = "allow" // on any other word it runs the original; it still applies its own rules and approvals
	case decision.Route == command.Fast:
		out.Permission, out.Reason = "allow", "mcp-sandbox runs this command on a read-only root: "+decision.Reason
	}
	// With no permission named, the client's own mode decides whether to ask.
	return Answer{out}, nil
}

// wrap returns a command line that becomes argv. A client holds its user's rules against that line and not the original, so the
// script's commands follow, where the client sees them and no shell reaches them. They are quoted words, which can close no bracket.
func wrap(argv []string, script string) string {
	parts := []string{"exec " + quote(argv...), "exit 125"}
	for _, simple := range command.SimpleCommands(script) {
		part := quote(simple.Words...)
		for _, file := range simple.Inputs {
			part += " < " + quote(file)
		}
		for _, file := range simple.Outputs {
			part += " > " + quote(file)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

// quote writes a quotation mark without a backslash, at which Codex would give up on the line and apply no rule.
func quote(words ...string) string { return strings.ReplaceAll(command.Quote(words), `'\''`, `'"'"'`) }

// Exclude answers that a search is to leave out these paths beneath its directory.
func (c *Call) Exclude(withheld []domain.RelativePath) (Answer, error) {
	var globs string
	if err := c.input.get("glob", &globs, "text"); err != nil {
		return Answer{}, err
	}
	switch {
	case len(withheld) > maxExclusions:
		return Answer{}, fmt.Errorf("the search would have to leave out %d paths, and the limit is %d; search a smaller directory", len(withheld), maxExclusions)
	case strings.LastIndex(globs, "{") > strings.LastIndex(globs, "}") || strings.Count(globs, "{") != strings.Count(globs, "}"):
		return Answer{}, fmt.Errorf("the braces in the glob %q do not match", globs)
	}
	// The last glob that matches decides, so the model's own cannot bring a path back.
	for _, path := range withheld {
		globs += " !**/" + globFor(path.String())
	}
	c.input.set("glob", strings.TrimSpace(globs))
	return Answer{output{Event: c.Client.Before(), Updated: c.input}}, nil
}

// globFor puts a ? for each byte that would split a glob or mean something in it.
func globFor(name string) string {
	var glob strings.Builder
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		if r == utf8.RuneError || r == ' ' || !unicode.IsPrint(r) || strings.ContainsRune(`*[]{}\,`, r) {
			glob.WriteString(strings.Repeat("?", size))
		} else {
			glob.WriteRune(r)
		}
		name = name[size:]
	}
	return glob.String()
}
