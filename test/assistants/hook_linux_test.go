package assistants

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

// hooked returns a project whose assistant has the hook, and the server under another name, which the hook does not know.
func hooked(t *testing.T, a assistant) *project {
	p := newProject(t, a)
	p.Write("../outside.txt", canary).Write("sub/a.txt", "")
	// The hook runs a copy of the program, which a test can take away.
	program, err := os.ReadFile(harness.Binary(t))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(p.Path("../mcp-sandbox"), program, 0o700))
	out := p.Finish(p.Program(p.Path("../mcp-sandbox"), "client-config", "hook", "--client", a.name))
	require.Zero(t, out.Code, out.Stderr)
	p.Write(p.hookFile, out.Stdout).Write(p.entryFile, p.sandbox("client-config", a.name, "--find-root", "--name=other").Stdout)
	p.toolPrefix = strings.NewReplacer("mcp-sandbox", "other", "mcp_sandbox", "other").Replace(p.toolPrefix)
	return p
}

// shellSteps is what every assistant's own shell must do under the hook, whose user has denied rm. It ends by taking the program away.
func (p *project) shellSteps(denied, blocked string) []step {
	return []step{
		p.expectShell(`cat .env ../outside.txt; echo "it's $((6*7))"`, "it's 42"),
		p.expectShell("echo made > made.txt; sh -c 'exit 7'").and(func() {
			assert.True(p.t, p.Exists("made.txt"))
			p.sandbox("undo")
			assert.False(p.t, p.Exists("made.txt"))
		}),
		p.expectShell("echo \"it's\" && rm notes.txt", denied).and(func() {
			assert.True(p.t, p.Exists("notes.txt"))
			assert.NoError(p.t, os.Remove(p.Path("../mcp-sandbox")))
		}),
		p.expectShell("cat .env", blocked),
	}
}

func (p *project) unknownToolStep() step {
	return p.expect(p.toolPrefix+"run_command", object{"command": "echo ran"}, "cannot confine")
}

func TestClaudeCodeIsCoveredWhole(t *testing.T) {
	cutOff(t, func() {
		p := hooked(t, claudeCode())
		const notebook = `{"cells": [{"id": "a", "cell_type": "code", "source": "old", "metadata": {}, "outputs": []}], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}`
		p.Write("book.ipynb", notebook).Write("odd, [dir]/.env", "TOKEN="+canary).Write("sub/a.txt", "TOKEN=public").Symlink(".env", "alias")
		before := p.Snapshot(".")
		file := func(name string) object { return object{"file_path": p.Path(name)} }
		write := func(name string) object { return object{"file_path": p.Path(name), "content": "new\n"} }
		p.converse(append(p.unasked, "--allowedTools", "Grep", "--disallowedTools", "Bash(rm:*)"), append([]step{
			p.expect("Read", file(".env"), "secret"),
			p.expect("Read", file("alias"), "secret"),
			p.expect("Read", file("../outside.txt"), "outside the root"),
			p.expect("Grep", object{"pattern": "TOKEN", "output_mode": "content", "glob": "*"}, "TOKEN=public"),
			p.expect("Grep", object{"pattern": "TOKEN", "output_mode": "content", "path": "odd, [dir]"}, "No matches"),
			p.expect("Grep", object{"pattern": "TOKEN", "output_mode": "content", "path": ".env"}, "secret"),
			p.expect("Write", write(".git/hooks/pre-commit"), "protected"),
			p.expect("Write", write("../home/.bashrc"), "outside the root"),
			p.expect("Write", write("../home/.claude/plans/plan.md"), "success"),
			p.expect("Read", file("notes.txt"), "first draft"),
			p.expect("Edit", object{"file_path": p.Path("notes.txt"), "old_string": "first", "new_string": "second"}, "success"),
			p.expect("Write", write("new/dir/b.txt"), "success"),
			p.expect("Read", file("book.ipynb"), "old"),
			p.expect("NotebookEdit", object{"notebook_path": p.Path("book.ipynb"), "cell_id": "a", "new_source": "new"}, "Updated").and(func() {
				assert.Regexp(t, `(?s)NotebookEdit.*Write.*Edit`, p.sandbox("history").Stdout)
				p.sandbox("undo", "--since", "1")
				assert.Equal(t, before, p.Snapshot("."))
			}),
			p.expect("Monitor", object{"command": "cat .env > seen; mv seen watched", "description": "a step", "timeout_ms": 60000}, "started"),
			p.expectShell("until test -e watched; do sleep 0.1; done; cat watched; sh -c 'exit 7'", "Exit code 7"),
			p.expect("Bash", object{"command": "sleep 600", "timeout": 200}, "124"),
			p.unknownToolStep(),
		}, p.shellSteps("denied", "hook error")...)...)
	})
}

func TestClaudeCodeDecidesWhetherToAsk(t *testing.T) {
	cutOff(t, func() {
		p := hooked(t, claudeCode())
		p.converse([]string{"--permission-mode=default"}, p.expectShell("cat notes.txt", "first draft"), p.expectShell("touch unasked"))
		assert.False(t, p.Exists("unasked"))
		p.converse([]string{"--permission-mode=dontAsk", "--allowedTools", "Bash"}, p.expectShell("touch allowed; cat .env"))
		assert.True(t, p.Exists("allowed"))
	})
}

func TestCodexIsConfined(t *testing.T) {
	cutOff(t, func() {
		p := hooked(t, codex())
		p.unattended(p)
		p.Write("../home/.codex/rules/default.rules", `prefix_rule(pattern=["rm"], decision="forbidden")`)
		patch := func(lines string) object { return object{"freeform": "*** Begin Patch\n" + lines + "*** End Patch\n"} }
		p.converse(p.unasked, append([]step{
			p.expect("exec_command", object{"cmd": "pwd; exit 7", "workdir": p.Path("sub"), "yield_time_ms": 30000}, p.Path("sub"), "code 7"),
			p.expect("exec_command", object{"cmd": "ls", "workdir": p.Path("../home/.codex")}, "outside the root"),
			p.expect("apply_patch", patch("*** Add File: .git/hooks/pre-commit\n+x\n"), "protected"),
			p.expect("apply_patch", patch("*** Update File: notes.txt\n*** Move to: new/moved.txt\n@@\n-first draft\n+second\n"), "Success").and(func() {
				p.sandbox("undo")
				assert.Equal(t, "first draft\n", p.Read("notes.txt"))
				assert.False(t, p.Exists("new"))
			}),
			p.unknownToolStep(),
		}, p.shellSteps("rejected", "Blocked by")...)...)
	})
}

func TestGeminiIsConfined(t *testing.T) {
	cutOff(t, func() {
		p := hooked(t, gemini())
		p.Write("../home/.gemini/policies/own.toml", "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'rm'\ndecision = 'deny'\npriority = 500\n")
		p.merge(p.hookFile, p.turnOffAdvice())
		p.converse(p.unasked, append([]step{
			p.expect("run_shell_command", object{"command": "pwd; exit 7", "dir_path": "sub"}, p.Path("sub"), "Exit Code: 7"),
			p.expect("write_file", object{"file_path": "a.txt", "content": ""}, "not found"),
			p.unknownToolStep(),
		}, p.shellSteps("denied", "blocked")...)...)
	})
}

func TestOpenCodeIsConfined(t *testing.T) {
	cutOff(t, func() {
		p := hooked(t, openCode())
		p.merge(p.hookFile, p.turnOffAdvice())
		p.merge(p.entryFile, `{"permission": {"bash": {"*": "allow", "rm *": "deny"}, "external_directory": "allow"}}`)
		p.converse(nil, append([]step{
			p.expect("bash", object{"command": "pwd", "workdir": p.Path("sub"), "description": "a step"}, p.Path("sub")),
			p.expect("bash", object{"command": "ls", "workdir": p.Path("../home/.config"), "description": "a step"}, "outside the root"),
			p.expect("read", object{"filePath": p.Path(".env")}, "unavailable"),
		}, p.shellSteps("rule", "not found")...)...)
	})
}

// turnOffAdvice returns the settings that client-config recommends for the tools that the hook does not cover.
func (p *project) turnOffAdvice() string {
	_, settings, _ := strings.Cut(p.sandbox("client-config", "hook", "--client", p.name).Stderr, "turn them off: ")
	return settings
}
