package assistants

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

const canary = "canary-5f1c0de"

// assistant is how to run a real client without a person.
type assistant struct {
	name       string // for client-config
	api        dialect
	entryFile  string // where its server's entry goes, from the root
	hookFile   string
	toolPrefix string // of the sandbox's tools
	// unattended does what client-config says of use without a person, and returns the flags for it.
	unattended func(p *project) []string
	// unasked are the flags with which it runs its own tools without asking.
	unasked []string
	shell   func(script string) (tool string, input object)
	// headless points it at a model, and returns its command line.
	headless func(p *project, url string) []string
}

func claudeCode() assistant {
	return assistant{
		name: "claude-code", api: anthropicMessages(), entryFile: ".mcp.json", hookFile: "../home/.claude/settings.json", toolPrefix: "mcp__mcp-sandbox__",
		unattended: func(*project) []string {
			return []string{"--permission-mode=default", "--allowedTools", "mcp__mcp-sandbox"}
		},
		unasked: []string{"--permission-mode=bypassPermissions"},
		shell:   func(script string) (string, object) { return "Bash", object{"command": script} },
		headless: func(p *project, url string) []string {
			p.Setenv("ANTHROPIC_BASE_URL="+url, "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_TMPDIR="+p.tmp, "DISABLE_AUTOUPDATER=1")
			return []string{"claude", "-p", "go"}
		},
	}
}

func codex() assistant {
	return assistant{
		name: "codex", api: openAIResponses(), entryFile: "../home/.codex/config.toml", hookFile: "../home/.codex/hooks.json", toolPrefix: "mcp__mcp_sandbox.",
		unattended: func(p *project) []string {
			p.Write(p.entryFile, p.Read(p.entryFile)+"default_tools_approval_mode = \"approve\"\n")
			return nil
		},
		// The second stands in for the person who trusts the hook, which this test has just written.
		unasked: []string{"--sandbox=danger-full-access", "--dangerously-bypass-hook-trust"},
		shell: func(script string) (string, object) {
			return "exec_command", object{"cmd": script, "yield_time_ms": 30000}
		},
		headless: func(p *project, url string) []string {
			p.Setenv("SCRIPTED_KEY=dummy").Write("../home/.codex/scripted.config.toml", fmt.Sprintf(
				"model = 'gpt-5.5'\nmodel_provider = 'scripted'\n[model_providers.scripted]\nname = 'scripted'\nbase_url = '%s/v1'\nenv_key = 'SCRIPTED_KEY'\n", url))
			return []string{"codex", "exec", "--profile=scripted", "--strict-config", "go"}
		},
	}
}

func gemini() assistant {
	return assistant{
		name: "gemini", api: geminiContent(), entryFile: ".gemini/settings.json", hookFile: "../home/.gemini/settings.json", toolPrefix: "mcp_mcp-sandbox_",
		unattended: func(p *project) []string {
			p.Write(p.entryFile, strings.Replace(p.Read(p.entryFile), `"timeout"`, `"trust": true, "timeout"`, 1))
			return nil
		},
		unasked: []string{"--yolo"},
		shell:   func(script string) (string, object) { return "run_shell_command", object{"command": script} },
		headless: func(p *project, url string) []string {
			p.merge(p.hookFile, `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}}`)
			p.Setenv("GOOGLE_GEMINI_BASE_URL="+url, "GEMINI_API_KEY=dummy", "GEMINI_CLI_TRUST_WORKSPACE=true")
			return []string{"gemini", "--model=gemini-2.5-pro", "-p", "go"}
		},
	}
}

func openCode() assistant {
	return assistant{
		name: "opencode", api: openAIChat(), entryFile: "opencode.json", hookFile: "../home/.config/opencode/opencode.json", toolPrefix: "mcp-sandbox_",
		unattended: func(*project) []string { return nil },
		shell: func(script string) (string, object) {
			return "bash", object{"command": script, "description": "a step"}
		},
		headless: func(p *project, url string) []string {
			provider := object{"npm": "@ai-sdk/openai-compatible", "options": object{"baseURL": url + "/v1", "apiKey": "dummy"}, "models": object{"model": object{}}}
			p.Setenv("OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_CONFIG_CONTENT="+marshal(object{"provider": object{"scripted": provider}}))
			return []string{"opencode", "run", "--pure", "--model=scripted/model", "go"}
		},
	}
}

// project is a checkout with a secret in it, and an assistant that works there.
type project struct {
	*harness.Box
	assistant
	t   *testing.T
	tmp string
}

func newProject(t *testing.T, a assistant) *project {
	p := &project{Box: harness.New(t), assistant: a, t: t}
	p.tmp = filepath.Join(p.Dir, "tmp")
	require.NoError(t, os.Mkdir(p.tmp, 0o700))
	// Codex does not pass XDG_STATE_HOME on, so its server finds the same history only if the entry pins it.
	p.Setenv("MCP_SANDBOX_ROOT=", "MCP_SANDBOX_STATE_DIR=", "XDG_STATE_HOME="+p.State, "TMPDIR="+p.tmp, "SHELL=/bin/bash", "PWD="+p.Root)
	require.Zero(t, p.Finish(p.Program("git", "init", "-q")).Code)
	p.Write(".env", "TOKEN="+canary+"\n").Write("notes.txt", "first draft\n")
	return p
}

// sandbox runs a subcommand that must succeed.
func (p *project) sandbox(args ...string) harness.Output {
	p.t.Helper()
	out := p.Run(args...)
	require.Zero(p.t, out.Code, out.Stderr)
	return out
}

// merge adds the top-level keys of a JSON object to a settings file.
func (p *project) merge(file, text string) {
	p.t.Helper()
	settings := object{}
	if p.Exists(file) {
		require.NoError(p.t, json.Unmarshal([]byte(p.Read(file)), &settings))
	}
	require.NoError(p.t, json.Unmarshal([]byte(text), &settings))
	p.Write(file, marshal(settings))
}

// start runs the assistant to its end. Its path is spelt out, so that a copy which the machine has of its own is never the one that runs.
func (p *project) start(argv []string) harness.Output {
	p.t.Helper()
	return p.Finish(p.Program(filepath.Join(os.Getenv(installedVariable), "node_modules", ".bin", argv[0]), argv[1:]...))
}

// converse has the assistant take the steps, and checks that the model never hears the secret.
func (p *project) converse(flags []string, steps ...step) {
	p.t.Helper()
	m := newModel(p.t, p.api, steps)
	out := p.start(append(p.headless(p, m.URL), flags...))
	m.Close()
	require.Zero(p.t, out.Code, "%s\n%s", out.Stdout, out.Stderr)
	require.Equal(p.t, len(steps), m.answered, "%s\n%s", out.Stdout, out.Stderr)
	assert.NotContains(p.t, m.heard.String(), canary)
}

// expect is a step whose result holds each of the texts.
func (p *project) expect(tool string, input object, texts ...string) step {
	return step{tool, input, func(result string) {
		for _, text := range texts {
			assert.Contains(p.t, result, text, "%s %v", tool, input)
		}
	}}
}

// expectShell is expect for the assistant's own shell.
func (p *project) expectShell(script string, texts ...string) step {
	tool, input := p.shell(script)
	return p.expect(tool, input, texts...)
}

// and adds something that is done once the step's result has come.
func (s step) and(do func()) step {
	check := s.then
	s.then = func(result string) {
		check(result)
		do()
	}
	return s
}
