package clients

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain/command"
)

// bytesPerToken is low enough for any text that a model reads well.
const bytesPerToken = 3

func (s Server) stdio() object {
	return object{"type": "stdio", "command": s.Argv[0], "args": s.Argv[1:]}
}

// addAdvice ends in the command, so that it can be copied.
func addAdvice(remark string, words ...[]string) string {
	return fmt.Sprintf("or, %s, run: %s", remark, command.Quote(slices.Concat(words...)))
}

// scope returns where a client's own command is to put the entry, given its word for this project alone.
func (s Server) scope(thisProject string) string {
	if s.FindsRoot {
		return "user"
	}
	return thisProject
}

func (s Server) reach() string {
	if s.FindsRoot {
		return "for every project"
	}
	return "in your project"
}

func coverAdvice(client, tools string) string {
	return fmt.Sprintf("its own tools go round the sandbox; to confine %s, add what 'mcp-sandbox client-config hook --client %s' prints", tools, client)
}

func claudeDesktop(s Server) Entry {
	return Entry{
		Where: DesktopSettings() + ", then restart Claude Desktop",
		Text:  indented(object{"mcpServers": object{s.Name: object{"command": s.Argv[0], "args": s.Argv[1:]}}}),
	}
}

func cursor(s Server) Entry {
	return Entry{
		Where:  "~/.cursor/mcp.json, or .cursor/mcp.json in your project",
		Text:   indented(object{"mcpServers": object{s.Name: s.stdio()}}),
		Advice: []string{"its own terminal and file tools go round the sandbox, and no hook covers them"},
	}
}

func vsCode(s Server) Entry {
	definition := s.stdio()
	text := indented(object{"servers": object{s.Name: definition}})
	definition["name"] = s.Name
	line, _ := json.Marshal(definition)
	return Entry{
		Where: ".vscode/mcp.json in your project, or the file that 'MCP: Open User Configuration' opens",
		Text:  text,
		Advice: []string{
			addAdvice("for every project", []string{"code", "--add-mcp", string(line)}),
			"its own terminal and file tools go round the sandbox; turn them off under Configure Tools in the chat",
		},
	}
}

func claudeCode(s Server) Entry {
	const usualTokens = 25000
	entry := Entry{
		Where: ".mcp.json in your project",
		Text:  indented(object{"mcpServers": object{s.Name: s.stdio()}}),
		Advice: []string{
			addAdvice(s.reach(), []string{"claude", "mcp", "add", "--scope", s.scope("local"), "--transport", "stdio", s.Name, "--"}, s.Argv),
			"for unattended use: claude -p PROMPT --allowedTools " + command.Quote([]string{"mcp__" + s.Name}),
			coverAdvice("claude-code", "them"),
			"or turn them off: claude --disallowedTools Bash Monitor PowerShell Read Grep Edit Write NotebookEdit",
		},
	}
	if tokens := s.resultSize() / bytesPerToken; tokens > usualTokens {
		entry.Advice = append(entry.Advice, fmt.Sprintf("for results of this size, start it with MAX_MCP_OUTPUT_TOKENS=%d", tokens))
	}
	return entry
}

func codex(s Server) Entry {
	// A JSON string or array is also a TOML one.
	name, _ := json.Marshal(s.Name)
	program, _ := json.Marshal(s.Argv[0])
	args, _ := json.Marshal(s.Argv[1:])
	if s.Name == "mcp-sandbox" {
		name = []byte(s.Name)
	}
	entry := Entry{
		Where: "~/.codex/config.toml",
		Text: fmt.Sprintf("[mcp_servers.%s]\ncommand = %s\nargs = %s\ntool_timeout_sec = %d\nenv_vars = [%s]\n",
			name, program, args, int64(s.timeout().Seconds()), strings.Join(s.variables(), ", ")),
		Advice: []string{
			addAdvice("for its command and args alone", []string{"codex", "mcp", "add", s.Name, "--"}, s.Argv),
			`for unattended use, add to the entry: default_tools_approval_mode = "approve"`,
			coverAdvice("codex", "its shell and its patches"),
			"or turn them off: codex --disable shell_tool --sandbox read-only",
		},
	}
	if s.MaxOutput > 0 {
		entry.Where = "~/.codex/config.toml, with its first line above every [section]"
		entry.Text = fmt.Sprintf("tool_output_token_limit = %d\n\n%s", s.resultSize()/bytesPerToken, entry.Text)
	}
	return entry
}

// variables lists, quoted, what the server reads from an environment that Codex would strip.
func (s Server) variables() (names []string) {
	for _, name := range s.Variables {
		names = append(names, strconv.Quote(name))
	}
	return names
}

func gemini(s Server) Entry {
	milliseconds := s.timeout().Milliseconds()
	settings := object{"mcpServers": object{s.Name: object{"command": s.Argv[0], "args": s.Argv[1:], "timeout": milliseconds}}}
	if s.MaxOutput > 0 {
		settings["tools"] = object{"truncateToolOutputThreshold": s.resultSize()}
	}
	add := []string{"gemini", "mcp", "add", "--scope", s.scope("project"), "--timeout", strconv.FormatInt(milliseconds, 10), s.Name, s.Argv[0], "--"}
	return Entry{
		Where: "~/.gemini/settings.json, or .gemini/settings.json in your project",
		Text:  indented(settings),
		Advice: []string{
			addAdvice(s.reach(), add, s.Argv[1:]),
			`it starts servers only in a folder that you have trusted; for unattended use, add to the entry: "trust": true`,
			coverAdvice("gemini", "its shell"),
			`or turn them off: {"tools": {"exclude": ["run_shell_command", ` + geminiFileTools + `]}}`,
		},
	}
}

func openCode(s Server) Entry {
	settings := object{"mcp": object{s.Name: object{"type": "local", "command": s.Argv, "timeout": s.timeout().Milliseconds()}}}
	if s.MaxOutput > 0 {
		settings["tool_output"] = object{"max_bytes": s.resultSize(), "max_lines": s.resultSize()}
	}
	return Entry{
		Where: "~/.config/opencode/opencode.json, or opencode.json in your project",
		Text:  indented(settings),
		Advice: []string{
			addAdvice("for its command alone", []string{"opencode", "mcp", "add", s.Name, "--"}, s.Argv),
			"unattended use needs nothing more",
			coverAdvice("opencode", "its shell"),
			`or turn them off: {"permission": {"bash": "deny", ` + openCodeFileTools + `}}`,
		},
	}
}

// The file tools that no hook covers, as each client's settings turn them off.
const (
	geminiFileTools   = `"read_file", "read_many_files", "grep_search", "replace", "write_file"`
	openCodeFileTools = `"read": "deny", "grep": "deny", "edit": "deny"`
)
