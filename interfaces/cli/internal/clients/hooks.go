package clients

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain/command"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/cli/internal/hook"
)

// Hook returns the entry that has a client start argv for its own tools. patience is how long that may take to answer.
// For OpenCode it writes a file.
func Hook(client hook.Client, argv []string, patience time.Duration) (Entry, error) {
	// Should the program be moved or killed, any exit code but 2 would let the call through.
	line, wait := command.Quote(argv)+" || exit 2", 2*patience
	group := func(matcher string, timeout int64) []object {
		return []object{{"matcher": matcher, "hooks": []object{{"type": "command", "command": line, "timeout": timeout}}}}
	}
	seconds := int64(wait.Seconds())
	switch client {
	case hook.Codex:
		// So would a 2 that comes with no reason.
		line = command.Quote(argv) + ` || sh -c 'echo "Blocked by the mcp-sandbox hook." >&2; exit 2'`
		return Entry{
			Where: "~/.codex/hooks.json",
			Text:  indented(object{"hooks": object{client.Before(): group("*", seconds), hook.After: group("apply_patch", seconds)}}),
			Advice: []string{
				"Codex skips a new or changed hook, without a word, until you trust it: start codex, and trust both under /hooks",
				"only then start it with --sandbox danger-full-access: commands cannot be confined inside its own sandbox, and fail there",
			},
		}, nil
	case hook.Gemini:
		return Entry{
			Where:  "~/.gemini/settings.json",
			Text:   indented(object{"hooks": object{client.Before(): group("*", wait.Milliseconds())}}),
			Advice: []string{`its file tools still go round the sandbox; turn them off: {"tools": {"exclude": [` + geminiFileTools + `]}}`},
		}, Named(string(client)).checkLiteral(argv)
	case hook.OpenCode:
		return openCodeShell(argv)
	}
	return Entry{
		Where: "Claude Code's ~/.claude/settings.json, or .claude/settings.local.json in your project",
		Text:  indented(object{"hooks": object{client.Before(): group("*", seconds), hook.After: group("Edit|MultiEdit|NotebookEdit|Write", seconds)}}),
	}, nil
}

// openCodeShell writes a script, because OpenCode's shell takes no arguments, and because OpenCode falls back on the
// system's shell if its own is missing: the script stays, and fails, when this program is moved.
func openCodeShell(argv []string) (Entry, error) {
	script := "#!/bin/sh\n# OpenCode's shell. Without this file, OpenCode runs commands unconfined.\nexec " + command.Quote(argv) + " \"$@\"\n"
	settings, err := os.UserConfigDir()
	if err != nil {
		return Entry{}, fmt.Errorf("there is no place for OpenCode's shell: %w", err)
	}
	// A folder of this name is Protected, should it ever lie in a root.
	dir := filepath.Join(settings, "mcp-sandbox", ".opencode")
	path := filepath.Join(dir, fmt.Sprintf("confined-%.6x", sha256.Sum256([]byte(script))))
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(path, []byte(script), 0o700)); err != nil {
		return Entry{}, fmt.Errorf("OpenCode's shell cannot be written: %w", err)
	}
	return Entry{
		Where: "~/.config/opencode/opencode.json",
		Text:  indented(object{"shell": path}),
		Advice: []string{
			"that script has just been written; keep it, since OpenCode runs commands unconfined if it is missing",
			`its file tools still go round the sandbox; turn them off: {"permission": {` + openCodeFileTools + `}}`,
		},
	}, Named(string(hook.OpenCode)).checkLiteral([]string{path})
}
