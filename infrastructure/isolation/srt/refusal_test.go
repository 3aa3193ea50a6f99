//go:build unix

package srt

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

// standIn makes a package that passes for sandbox-runtime, and returns its program. wrap is its whole work, in JavaScript.
func standIn(t *testing.T, dir, version, wrap string) string {
	write(t, dir+"/package.json", fmt.Sprintf(`{"name": %q, "version": %q, "type": "module"}`, packageName, version), 0o644)
	write(t, dir+"/dist/index.js", `export const SandboxRuntimeConfigSchema = { parse: (settings) => settings };
		let config;
		export const SandboxManager = {
			updateConfig(settings) { config = settings; }, cleanupAfterCommand() {}, reset() {},
			checkDependencies: () => ({ errors: [], warnings: [] }),
			async wrapWithSandbox(command, shell) { `+wrap+` },
		};`, 0o644)
	write(t, dir+"/dist/cli.js", "", 0o755)
	return dir + "/dist/cli.js"
}

const unconfined = "return `${shell} -c \"${command}\"`"

func (f fixture) refusal() string {
	f.t.Helper()
	_, err := f.Start(f.t.Context(), port.Launch{Script: "touch " + quote(f.root+"/ran"), View: port.View{Writable: paths(".")}})
	require.ErrorIs(f.t, err, domain.Unavailable)
	assert.NoFileExists(f.t, f.root+"/ran")
	return domain.Explain(err).Message
}

func TestAStandInThatConfinesNothingIsRefusedBeforeAnyCommand(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "root", func(o *Options) { o.Program = standIn(t, t.TempDir(), version, unconfined) })
	refusal := f.refusal()
	for _, c := range canariesFor("/root", 1) {
		assert.Contains(t, refusal, c.deed)
	}
	_, err := f.Tier(t.Context())
	assert.ErrorIs(t, err, domain.Unavailable)
}

func TestOneRuleThatIsNotUpheldIsEnoughForARefusal(t *testing.T) {
	t.Parallel()
	installed, err := filepath.EvalSymlinks(need.Program(t, "srt"))
	require.NoError(t, err)
	library := filepath.Dir(installed)
	forgetful := fmt.Sprintf(`const { SandboxManager } = await import(%q);
		config.filesystem.denyWrite = [];
		config.filesystem.allowRead.push(%q);
		SandboxManager.updateConfig(config);
		return SandboxManager.wrapWithSandbox(command, shell);`, library+"/index.js", filepath.Dir(library))
	f := newFixture(t, "root", func(o *Options) { o.Program = standIn(t, t.TempDir(), version, forgetful) })
	assert.Contains(t, f.refusal(), "a test command could write a protected file. ")
}

func TestWhatCannotBeUsedIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	const line = "Install it with: npm install --global @anthropic-ai/sandbox-runtime@0.0.78"
	for _, c := range []struct {
		name   string
		adjust func(*Options)
		want   []string
	}{
		{"missing", func(o *Options) { o.Program = "no-such-srt" }, []string{"was not found", line}},
		{"another version", func(o *Options) { o.Program = standIn(t, t.TempDir(), "0.0.5", unconfined) }, []string{"0.0.5 is not supported", line}},
		{"another program", func(o *Options) { o.Program = "/bin/sh" }, []string{"not sandbox-runtime's own", line}},
		{"in the root", func(o *Options) { o.Program = standIn(t, o.Root, version, unconfined) }, []string{"outside the root", line}},
		{"linked into the root", func(o *Options) {
			o.Program = filepath.Join(t.TempDir(), "srt")
			require.NoError(t, os.Symlink(standIn(t, o.Root, version, unconfined), o.Program))
		}, []string{"outside the root"}},
		{"it crashes", func(o *Options) { o.Program = standIn(t, t.TempDir(), version, "process.exit(1)") }, []string{"gave no answer"}},
		{"its command line fails", func(o *Options) {
			o.Program = standIn(t, t.TempDir(), version, "return 'echo no room in /home/me >&2; exit 1'")
		}, []string{"could not confine it (no room in …)"}},
		{"it runs nothing", func(o *Options) {
			o.Program = standIn(t, t.TempDir(), version, "return 'echo "+saidStarted+" >&2'")
		}, []string{"could not do ordinary work"}},
		{"state in the root", func(o *Options) { o.StateDir = o.Root + "/state" }, []string{"state directory"}},
		{"state with brackets", func(o *Options) { o.StateDir += "[1]" }, []string{"MCP_SANDBOX_STATE_DIR"}},
		{"ports", func(o *Options) { o.HostPorts = []int{5432} }, []string{"MCP_SANDBOX_HOST_PORTS"}},
		{"read path with brackets", func(o *Options) { o.ReadPaths = []string{"/opt/[x]"} }, []string{"MCP_SANDBOX_READ_PATHS"}},
	} {
		refusal := newFixture(t, "root", c.adjust).refusal()
		for _, want := range c.want {
			assert.Contains(t, refusal, want, c.name)
		}
	}
}

func TestAutoHasNoTierWithoutTheProgram(t *testing.T) {
	assert.True(t, newFixture(t, "root", func(o *Options) { o.Tier = "auto" }).Supported())
	f := newFixture(t, "root", func(o *Options) { o.Tier, o.Program = "auto", "no-such-srt" })
	assert.False(t, f.Supported())
	_, err := f.Tier(t.Context())
	assert.ErrorContains(t, err, installLine)
}

func TestAViewThatCannotBeSpelledIsRefused(t *testing.T) {
	for want, a := range map[string]access{"WRITE_DIRS": {writable: []string{"out[1]"}}, "not UTF-8": {masked: []string{"\xff/.env"}}} {
		_, err := a.files("linux")
		assert.ErrorIs(t, err, domain.Unavailable)
		assert.ErrorContains(t, err, want)
	}
}
