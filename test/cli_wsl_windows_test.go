package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func TestWindowsOffersTheEntryForWSL(t *testing.T) {
	b := harness.New(t).Write("my files/a.txt", "").Write("policy.yaml", "file_system: {allow_delete: no}")
	inWSL := func(name string) string {
		return "/mnt/" + strings.ToLower(b.Root[:1]) + filepath.ToSlash(b.Path(name)[2:])
	}
	assert.Contains(t, cliOK(t, b, "client-config", "claude-desktop").Stderr, "--wsl")
	assert.Contains(t, cliOK(t, b, "doctor", "--json").Stdout, "--wsl")

	printed := cliOK(t, b, "client-config", "claude-desktop", "--wsl", "--root", "my files", "--config", "policy.yaml", "--read-paths", b.Home, "--quota=5MB").Stdout
	entry := cliJSON[map[string]map[string]clientEntry](t, printed)["mcpServers"]["mcp-sandbox"]
	assert.Equal(t, clientEntry{Command: "wsl.exe", Args: []string{
		"--exec", "/usr/local/bin/mcp-sandbox", "serve", "--config=" + inWSL("policy.yaml"), "--root=" + inWSL("my files"), "--quota=5MB", "--read-paths=" + inWSL("../home"),
	}}, entry)

	assert.Contains(t, cliOK(t, b, "client-config", "codex", "--wsl=/opt/sandbox").Stdout, `"--exec","/opt/sandbox"`)
	cliFails(t, b.Run("client-config", "codex", "--wsl=sandbox"), 2, "cannot reach")
	cliFails(t, b.Run("client-config", "hook", "--wsl"), 2, "in WSL")
}

func TestEachBuildOfClaudeDesktopIsFound(t *testing.T) {
	b := harness.New(t)
	assert.Contains(t, cliOK(t, b, "client-config", "claude-desktop").Stderr, `%APPDATA%\Claude\claude_desktop_config.json`)

	require.NoError(t, os.MkdirAll(filepath.Join(b.Home, `AppData\Local\Packages\Claude_pzs8sxrjxfjjc`), 0o755))
	const packaged = `%LOCALAPPDATA%\Packages\Claude_pzs8sxrjxfjjc\LocalCache\Roaming\Claude\claude_desktop_config.json`
	assert.Contains(t, cliOK(t, b, "client-config", "claude-desktop").Stderr, packaged)
	assert.Contains(t, strings.Join(cliJSON[struct{ Advice []string }](t, cliOK(t, b, "doctor", "--json").Stdout).Advice, " "), packaged)
}
