package test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func hookSend(b *harness.Box, name, tool string, input any, flags ...string) harness.Output {
	event, _ := json.Marshal(harness.Args{
		"session_id": "s", "tool_use_id": "u", "hook_event_name": name, "tool_name": tool, "tool_input": input, "cwd": b.Root,
		"transcript_path": b.Path("../home/.claude/projects/this/s.jsonl"),
	})
	return b.RunWithInput(string(event), append([]string{"hook"}, flags...)...)
}

// Each of these clients stops a call on exit code 2 with a reason on stderr, which test/assistants shows.
func TestHookRefusesWhatItCannotConfineInEveryClient(t *testing.T) {
	b := cliBoxWithCommands(t)
	for _, c := range []struct{ client, event, shell string }{
		{"claude-code", "PreToolUse", "Monitor"}, {"codex", "PreToolUse", "Bash"}, {"gemini", "BeforeTool", "run_shell_command"},
	} {
		flag := "--client=" + c.client
		refuses := func(out harness.Output, reason string) {
			t.Helper()
			cliFails(t, out, 2, reason)
			assert.Empty(t, out.Stdout)
		}
		for _, event := range []string{"", "{bad", "[]", `{"tool_name": 1}`} {
			refuses(b.RunWithInput(event, "hook", flag), "not a "+c.event+" event")
		}
		refuses(hookSend(b, "Stop", c.shell, harness.Args{"command": "ls"}, flag), "the event is")
		refuses(hookSend(b, c.event, c.shell, "ls", flag), "not an object")
		refuses(hookSend(b, c.event, c.shell, harness.Args{"command": []string{"ls"}}, flag), "not a command line")
		refuses(hookSend(b, c.event, c.shell, harness.Args{"cmd": "ls"}, flag), "missing")
		for _, tool := range []string{"PowerShell", "Novel", "mcp__other__run", "mcp__mcp-sandbox__other__run"} {
			refuses(hookSend(b, c.event, tool, harness.Args{"command": "ls"}, flag), "cannot confine")
		}
		refuses(hookSend(b, c.event, "Novel", harness.Args{"steps": []harness.Args{{"Cmd": "ls"}}}, flag), "cannot confine")

		assert.Zero(t, hookSend(b, c.event, "Novel", harness.Args{"query": "command"}, flag))
		assert.Zero(t, hookSend(b, c.event, "mcp__mcp_sandbox__run_command", harness.Args{"command": "ls"}, flag))
		assert.Zero(t, hookSend(b, c.event, "mcp__other__run", harness.Args{"command": "ls"}, flag, "--server=other"))
		assert.Contains(t, hookSend(b, c.event, c.shell, harness.Args{"command": "touch x"}, flag).Stdout, " --job ")
	}
	cliFails(t, b.Run("hook", "--client=opencode"), 2, "go together")
	cliFails(t, b.Run("hook", "--client=opencode", "-l", "-c", "ls"), 2, "unknown")
}

func TestHookAnswersCodexInItsOwnWayUnderClaudeCodesEntry(t *testing.T) {
	b := cliBoxWithCommands(t)
	event := strings.Replace(hookEvent(b.Root, harness.Args{"command": "touch x"}), "{", `{"turn_id": "1",`, 1)
	assert.Equal(t, "allow", hookAnswerIn(t, b.RunWithInput(event, "hook")).PermissionDecision)
}

func TestHookHoldsFileToolsToThePolicy(t *testing.T) {
	b := harness.New(t).Setenv("MCP_SANDBOX_ROOT=", "CLAUDE_CONFIG_DIR=").Write("a.txt", "").Write(".env", "").Write("../docs/a.txt", "")
	b.Setenv("MCP_SANDBOX_READ_PATHS="+b.Path("../docs")).Symlink(b.Root, "../shortcut").Symlink("../home", "out")
	b.Symlink(b.Path(".env"), "../docs/in").Symlink(b.Path(".env"), "../home/.claude/plans/in").Symlink(b.Path(".envrc"), "../home/.claude/plans/dangling")
	const allowed, outside = "", "outside the root"
	for _, c := range []struct{ path, read, write string }{
		{b.Path("a.txt"), allowed, allowed},
		{"a.txt", allowed, allowed},
		{b.Path("../shortcut/new/a.txt"), allowed, allowed},
		{b.Path("../shortcut/.env"), "secret", "secret"},
		{b.Path(".claude/settings.json"), allowed, "protected"},
		{b.Path("out/a"), "forbidden", "forbidden"},
		{b.Root + "/out/../a.txt", "plain absolute path", "plain absolute path"},
		{b.Path(".env") + " ", "plain absolute path", "plain absolute path"},
		{b.Path("../docs/a.txt"), allowed, outside},
		{b.Path("../docs/in"), "secret", "secret"},
		{"~/.claude/settings.json", outside, outside},
		{"~/.claude/skills/a/SKILL.md", allowed, outside},
		{"~/.claude/projects/this/s/tool-results/a.txt", allowed, outside},
		{"~/.claude/projects/that/s.jsonl", outside, outside},
		{"~/.claude/projects/this/memory/a.md", allowed, allowed},
		{"~/.claude/projects/that/memory/a.md", outside, outside},
		{"~/.claude/plans/in", "secret", "secret"},
		{"~/.claude/plans/dangling", outside, outside},
	} {
		for tool, reason := range map[string]string{"Read": c.read, "Artifact": c.read, "Write": c.write, "Edit": c.write} {
			if out := hookSend(b, "PreToolUse", tool, harness.Args{"file_path": c.path}); reason == allowed {
				assert.Zero(t, out, "%s %s", tool, c.path)
			} else {
				assert.Equal(t, 2, out.Code, "%s %s", tool, c.path)
				assert.Contains(t, out.Stderr, reason, "%s %s", tool, c.path)
			}
		}
	}
	skill := b.Write("../home/.claude/skills/mine/.env", "").Path("../home/.claude/skills/mine")
	cliFails(t, hookSend(b, "PreToolUse", "Read", harness.Args{"file_path": skill + "/.env"}, "--root", skill), 2, "secret")
	cliFails(t, hookSend(b, "PreToolUse", "Read", harness.Args{}), 2, "file_path is missing")
	cliFails(t, hookSend(b, "PreToolUse", "Grep", harness.Args{"pattern": "a", "path": b.Dir}, "--read-paths", b.Dir), 2, outside)
	cliFails(t, hookSend(b, "PreToolUse", "Grep", harness.Args{"pattern": "a", "glob": "{a"}), 2, "braces")
	assert.Equal(t, "*.go !**/.env", hookAnswerIn(t, hookSend(b, "PreToolUse", "Grep", harness.Args{"pattern": "a", "glob": "*.go"})).UpdatedInput["glob"])
}

func TestHookedEditsEnterHistoryOnce(t *testing.T) {
	for _, tracking := range []string{"broker", "compare"} {
		t.Run(tracking+" beside a job", func(t *testing.T) {
			b := cliBoxWithCommands(t).Setenv("MCP_SANDBOX_WRITE_TRACKING="+tracking).Write("a.txt", "old\r\n")
			b.Serve().OK("run_command", harness.Args{"command": "touch started; sleep 600", "background": true})
			require.Eventually(t, func() bool { return b.Exists("started") }, harness.Patience, time.Millisecond)
			input := harness.Args{"file_path": b.Path("a.txt"), "content": "new"}
			require.Zero(t, hookSend(b, "PreToolUse", "Write", input).Code)
			require.NoError(t, os.WriteFile(b.Path("a.txt"), []byte("new"), 0o644))
			require.Zero(t, hookSend(b, "PostToolUse", "Write", input).Code)
			cliOK(t, b, "undo", "--since", "1", "--path", "a.txt")
			assert.Equal(t, "old\r\n", b.Read("a.txt"))
			cliFails(t, hookSend(b, "PostToolUse", "Write", input), 2, "not in history")
		})
	}
}

func TestHookSearchesNoRootByWayOfAReadPath(t *testing.T) {
	b := harness.New(t).Write("../docs/second/.env", "SECRET").Write("../docs/plain/a.txt", "")
	for _, flag := range []string{"--more-roots", "--read-root"} {
		grep := func(path string) harness.Output {
			return hookSend(b, "PreToolUse", "Grep", harness.Args{"pattern": "a", "path": b.Path(path)}, "--read-paths", b.Path("../docs"), flag, b.Path("../docs/second"))
		}
		cliFails(t, grep("../docs"), 2, "outside the root")
		assert.Zero(t, grep("../docs/plain"))
		assert.Contains(t, grep("../docs/second").Stdout, "!**/.env")
	}
}
