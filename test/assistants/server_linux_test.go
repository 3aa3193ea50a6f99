package assistants

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestClaudeCodeUsesTheServer(t *testing.T) {
	cutOff(t, func() { useTheServer(newProject(t, claudeCode())) })
}
func TestCodexUsesTheServer(t *testing.T) { cutOff(t, func() { useTheServer(newProject(t, codex())) }) }
func TestGeminiUsesTheServer(t *testing.T) {
	cutOff(t, func() { useTheServer(newProject(t, gemini())) })
}
func TestOpenCodeUsesTheServer(t *testing.T) {
	cutOff(t, func() { useTheServer(newProject(t, openCode())) })
}

func useTheServer(p *project) {
	var long strings.Builder
	for line := range 30000 {
		fmt.Fprintf(&long, "line %d\n", line)
	}
	p.Write("long.txt", long.String()).Write(p.entryFile, p.sandbox("client-config", p.name, "--find-root").Stdout)
	call := func(tool string, input object, texts ...string) step {
		return p.expect(p.toolPrefix+tool, input, texts...)
	}
	p.converse(p.unattended(p),
		call("read_file", object{"path": "notes.txt"}, "first draft"),
		call("edit_file", object{"path": "notes.txt", "edits": []object{{"oldText": "first", "newText": "second"}}}, "+second draft").
			and(func() { assert.Equal(p.t, "second draft\n", p.Read("notes.txt")) }),
		call("read_file", object{"path": "long.txt"}, "line 0\n", "To continue, call read_file").whole(p.t),
		call("run_command", object{"command": "cat long.txt; exit 7"}, "line 0\n", "line 29999", "Exit code 7").whole(p.t),
		call("read_file", object{"path": ".env"}, "forbidden"),
		call("undo", object{}, "notes.txt"),
	)
	assert.Equal(p.t, "first draft\n", p.Read("notes.txt"))
	assert.Contains(p.t, p.sandbox("history").Stdout, "edit_file", "the command line finds the server's history")
}

// whole checks that the assistant has not cut a result again.
func (s step) whole(t *testing.T) step {
	check := s.then
	s.then = func(result string) {
		check(result)
		assert.NotRegexp(t, `(?i)truncated|too large|saved to`, result)
	}
	return s
}

func TestEntriesRaiseTheClientsLimitToALargerResult(t *testing.T) {
	cutOff(t, func() {
		for _, a := range []assistant{codex(), gemini(), openCode()} {
			p := newProject(t, a)
			p.Write(p.entryFile, p.sandbox("client-config", p.name, "--find-root", "--max-output=64KB").Stdout)
			p.converse(p.unattended(p), p.expect(p.toolPrefix+"run_command", object{"command": "printf '%061000d' 0; exit 7"}, strings.Repeat("0", 61000), "Exit code 7").whole(t))
		}
	})
}

func TestTheCommandsThatAddAServerWork(t *testing.T) {
	cutOff(t, func() {
		for file, a := range map[string]assistant{
			"../home/.claude.json": claudeCode(), "../home/.codex/config.toml": codex(), "../home/.gemini/settings.json": gemini(), "../home/.config/opencode/opencode.jsonc": openCode(),
		} {
			p := newProject(t, a)
			_, line, _ := strings.Cut(p.sandbox("client-config", p.name, "--find-root").Stderr, ", run: ")
			line, _, _ = strings.Cut(line, "\n")
			out := p.Finish(p.Program("sh", "-c", os.Getenv(installedVariable)+"/node_modules/.bin/"+line))
			assert.Zero(t, out.Code, "%s: %s", line, out.Stderr)
			assert.Regexp(t, `"serve",\s*"--[^\]]*"--find-root"\s*\]`, p.Read(file), line)
		}
	})
}
