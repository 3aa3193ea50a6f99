//go:build linux

package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

type hookAnswer struct {
	HookEventName, PermissionDecision, PermissionDecisionReason string
	UpdatedInput                                                harness.Args
}

func hookEvent(cwd string, input harness.Args) string {
	event, _ := json.Marshal(harness.Args{"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": input, "cwd": cwd})
	return string(event)
}

func hookAnswerIn(t *testing.T, out harness.Output) hookAnswer {
	t.Helper()
	require.Zero(t, out.Code, out.Stderr)
	return cliJSON[map[string]hookAnswer](t, out.Stdout)["hookSpecificOutput"]
}

func hookAsk(t *testing.T, b *harness.Box, cwd string, input harness.Args, flags ...string) hookAnswer {
	t.Helper()
	return hookAnswerIn(t, b.RunWithInput(hookEvent(cwd, input), append([]string{"hook"}, flags...)...))
}

// run does what Claude Code does with an answer, in a shell whose directory and variables differ from the hook's.
func (a hookAnswer) run(b *harness.Box) harness.Output {
	cmd := b.Program("sh", "-c", a.UpdatedInput["command"].(string))
	cmd.Dir, cmd.Env = b.Home, append(cmd.Env, "MCP_SANDBOX_ROOT="+b.Home, "MCP_SANDBOX_SECRETS=!.env", "MCP_SANDBOX_READ_ONLY=true")
	return b.Finish(cmd)
}

func TestHookAllowsOnlyTheFastRouteAndKeepsTheInput(t *testing.T) {
	b := cliBoxWithCommands(t)
	for script, permission := range map[string]string{"ls": "allow", "grep -n a b | head": "allow", "ls; touch x": "", "if (": ""} {
		input := harness.Args{"command": script, "description": "look", "timeout": 5000.0, "future": harness.Args{"a": true}}
		answer := hookAsk(t, b, b.Root, input)
		assert.Equal(t, "PreToolUse", answer.HookEventName)
		assert.Equal(t, permission, answer.PermissionDecision, script)
		assert.Contains(t, answer.UpdatedInput["command"], harness.Binary(t)+" exec ")

		want := maps.Clone(input)
		want["command"], want["timeout"] = answer.UpdatedInput["command"], 10000
		assert.Equal(t, hookEvent("", want), hookEvent("", answer.UpdatedInput))
	}
	assert.Empty(t, b.Snapshot("."))
	assert.False(t, b.Exists(".mcp-quota.json"))
}

func TestHookWrapsWithTheSameSettingsSafelyQuoted(t *testing.T) {
	const dir = `it's a "$(dir)"`
	b := cliBoxWithCommands(t).Write(".git/HEAD", "").Write(".env", "SECRET").Write(".editorconfig", "dot\n").
		Write(dir+"/a.key", "SECRET").Write(dir+"/a.log", "SECRET").Write("policy.yaml", "file_system: {secrets: ['*.key']}").
		Setenv("MCP_SANDBOX_ROOT=", "MCP_SANDBOX_BLOCKED_EXTENSIONS=log")
	script := "cat ../.editorconfig ../.env a.key a.log 2>/dev/null | grep -v '^#'\nprintf '%s' \"it's\" '$HOME `id` \\ é!' | tee out.txt # done'"

	out := hookAsk(t, b, b.Path(dir), harness.Args{"command": script}, "--config", "policy.yaml").run(b)
	require.Zero(t, out.Code, out.Stderr)
	assert.Equal(t, "dot\nit's$HOME `id` \\ é!", out.Stdout)
	cliOK(t, b, "undo")
	assert.False(t, b.Exists(dir+"/out.txt"))
}

func TestHookHonoursTimeoutAndBackground(t *testing.T) {
	b := cliBoxWithCommands(t)
	code := func(input harness.Args, flags ...string) int {
		return hookAsk(t, b, b.Root, input, flags...).run(b).Code
	}
	assert.Equal(t, 124, code(harness.Args{"command": "sleep 600", "timeout": 100}))
	assert.Equal(t, 124, code(harness.Args{"command": "sleep 600", "timeout": 1e30}, "--max-timeout=0.1"))
	assert.Zero(t, code(harness.Args{"command": "sleep 0.1", "timeout": 120000}, "--timeout=1ms"))
	assert.Zero(t, code(harness.Args{"command": "sleep 0.1", "run_in_background": true}, "--max-timeout=1ms"))
}

func TestHookTimeoutsAgreeWithTheClients(t *testing.T) {
	b := cliBoxWithCommands(t)
	check := func(ours string, theirs float64, flags ...string) {
		t.Helper()
		input := hookAsk(t, b, b.Root, harness.Args{"command": "ls"}, flags...).UpdatedInput
		assert.Contains(t, input["command"], " --timeout="+ours+" ")
		assert.Equal(t, theirs, input["timeout"])
	}
	check("2m", 125000)
	check("30s", 35000, "--timeout=30s")
	check("1m", 65000, "--max-timeout=1m")
	b.Setenv("BASH_DEFAULT_TIMEOUT_MS=240000")
	check("4m", 245000)
}

// The client may put the line in brackets of its own, which the script must not be able to close.
func TestHookShowsTheCommandsToTheClientAndRunsThemOnlyConfined(t *testing.T) {
	b := cliBoxWithCommands(t)
	line := hookAsk(t, b, b.Root, harness.Args{"command": `echo "$(git push)" && r\m "a b" > log`}).UpdatedInput["command"].(string)
	assert.True(t, strings.HasSuffix(line, `; exit 125; git push; echo '"$(git push)"'; rm 'a b' > log`), line)

	outside := b.Path("../outside")
	for _, script := range []string{"touch %s", "} | touch %s; {", ") | touch %s; (", `echo '\'; touch %s; echo \''\'`, "echo `touch %s` > '$(touch %[1]s)'", "'; touch %s; '"} {
		line := hookAsk(t, b, b.Root, harness.Args{"command": fmt.Sprintf(script, outside)}).UpdatedInput["command"].(string)
		for _, brackets := range []string{"%s", "{ %s\n}", "( %s )"} {
			b.Finish(b.Program("bash", "-c", fmt.Sprintf(brackets, line)))
			assert.NoFileExists(t, outside, line)
		}
	}
}

func TestHookBlocksOnEveryFailure(t *testing.T) {
	b := cliBoxWithCommands(t)
	for event, reason := range map[string]string{
		"":                     "not a PreToolUse event",
		"{bad":                 "not a PreToolUse event",
		"null":                 "no tool_name",
		`{"tool_name":"Bash"}`: "cwd",
		hookEvent(b.Root, nil): "command",
		hookEvent(b.Root, harness.Args{"command": 5}):                              "command",
		hookEvent(b.Root, harness.Args{"command": "ls\x00"}):                       "command",
		hookEvent(b.Root, harness.Args{"command": strings.Repeat("x", 1<<16)}):     "longer than",
		hookEvent(b.Root, harness.Args{"command": "ls", "timeout": "soon"}):        "timeout",
		hookEvent(b.Root, harness.Args{"command": "ls", "run_in_background": "1"}): "run_in_background",
		hookEvent(b.Root+"-other", harness.Args{"command": "ls"}):                  "outside the root",
	} {
		cliFails(t, b.RunWithInput(event, "hook"), 2, reason)
	}
	event := hookEvent(b.Root, harness.Args{"command": "touch x"})
	for flag, reason := range map[string]string{
		"--quota=lots":                          "MCP_SANDBOX_QUOTA",
		"--nonsense":                            "unknown flag",
		"extra":                                 "too many",
		"--allow-commands=false":                "MCP_SANDBOX_ALLOW_COMMANDS",
		"--fast-path-fallback-to-sandbox=false": "allowlist",
	} {
		cliFails(t, b.RunWithInput(event, "hook", flag), 2, reason)
	}
	cliFails(t, b.Setenv("MCP_SANDBOX_ROOT=").RunWithInput(hookEvent(b.Home, harness.Args{"command": "ls"}), "hook"), 2, "too wide")
}

func TestHookAuditsARefusal(t *testing.T) {
	b := cliBoxWithCommands(t).Setenv("MCP_SANDBOX_AUDIT_LOG=../audit.log")
	cliFails(t, b.RunWithInput(hookEvent(b.Root, harness.Args{"command": "touch x"}), "hook", "--fast-path-fallback-to-sandbox=false"), 2)
	cliFails(t, b.RunWithInput(hookEvent(b.Home, harness.Args{"command": "ls"}), "hook"), 2)
	assert.Regexp(t, `"operation":"hook".*touch x.*forbidden.*\n.*"operation":"hook".*forbidden`, b.Read("../audit.log"))
}

func TestHookEntryWorksAndFailsClosed(t *testing.T) {
	b := cliBoxWithCommands(t).Setenv("MCP_SANDBOX_ROOT=")
	groups := cliJSON[map[string]map[string][]struct {
		Matcher string
		Hooks   []struct{ Type, Command string }
	}](t, cliOK(t, b, "client-config", "hook").Stdout)["hooks"]["PreToolUse"]
	require.Len(t, groups, 1)
	assert.Equal(t, "*", groups[0].Matcher)
	assert.Equal(t, "command", groups[0].Hooks[0].Type)

	run := func(line string) harness.Output {
		cmd := b.Program("sh", "-c", line)
		cmd.Stdin = strings.NewReader(hookEvent(b.Root, harness.Args{"command": "pwd"}))
		return b.Finish(cmd)
	}
	line := groups[0].Hooks[0].Command
	assert.Equal(t, b.Root+"\n", hookAnswerIn(t, run(line)).run(b).Stdout)
	assert.Equal(t, 2, run(strings.Replace(line, harness.Binary(t), b.Path("moved"), 1)).Code)
}

func TestHookPinsTheDirectoryThatItVetted(t *testing.T) {
	b := cliBoxWithCommands(t).Write("first/name", "first").Write("second/name", "second").Symlink("first", "here")
	b.Symlink(b.Root, "../shortcut")
	answer := hookAsk(t, b, b.Path("../shortcut/here"), harness.Args{"command": "cat name"})
	require.NoError(t, os.Remove(b.Path("here")))
	b.Symlink("second", "here")
	assert.Equal(t, "first", answer.run(b).Stdout)
}

func TestAClientKeepsItsRootWhenARepositoryComesOrGoes(t *testing.T) {
	b := harness.New(t).Setenv("MCP_SANDBOX_ROOT=", "MCP_SANDBOX_SECRETS=sub/keys").Write("../home/.git/HEAD", "").
		Write(".git/HEAD", "").Write("a.txt", "").Write("sub/keys", "SECRET").Write("nested/.git/HEAD", "").Write("served/keep", "")
	read := func(cwd, path string) harness.Output {
		event, _ := json.Marshal(harness.Args{"tool_name": "Read", "tool_input": harness.Args{"file_path": b.Path(path)}, "cwd": b.Path(cwd)})
		return b.RunWithInput(string(event), "hook")
	}
	cliFails(t, read("sub", "sub/keys"), 2, "secret")
	b.Write("sub/.git/HEAD", "")
	cliFails(t, read("sub", "sub/keys"), 2, "secret")

	cliFails(t, read("nested", "a.txt"), 2, "outside the root")
	require.NoError(t, os.RemoveAll(b.Path("nested/.git")))
	cliFails(t, read("nested", "a.txt"), 2, "outside the root")

	for range 2 {
		cmd := b.Command("--find-root")
		cmd.Dir = b.Path("served")
		assert.Equal(t, b.Root, b.Connect(cmd).OK("list_allowed_directories", nil).Lines()[0])
		b.Write("served/.git/HEAD", "")
	}
}
