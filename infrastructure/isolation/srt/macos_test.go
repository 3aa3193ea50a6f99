//go:build unix

package srt

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

var update = flag.Bool("update", false, "rewrite the golden settings")

var macRoots = map[string]string{
	"plain":    "/Users/ada/project",
	"spaces":   "/Users/ada/Library/Mobile Documents/My \"Project\" (old)",
	"brackets": "/Users/ada/[2026] plans",
	"globs":    "/Users/ada/what? **{a,b}",
}

const macScratch = "/Users/ada/Library/Application Support/mcp-sandbox/project-0123/scratch"

func macSettings(t *testing.T, root string) settings {
	files, err := access{
		reads:  slices.Concat(systemPaths["darwin"], []string{"/bin", "/sbin", "/usr", "/Users/ada/.pyenv", macScratch + "/run-1/files"}),
		writes: []string{macScratch + "/home", macScratch + "/run-1/tmp"},
		root:   root, writable: []string{"."},
		frozen: []string{".git/config", ".git/hooks", ".vscode"}, masked: []string{".env", "app/[id]/key.json", "notes/pass*word.txt"},
		secretNames: []string{".ssh", "/.env", "/.env.*.local", "*.pem", "vault/"}, protectedNames: []string{".envrc", "/.claude"},
	}.files("darwin")
	require.NoError(t, err)
	return settings{Network: networkSettings{HTTPProxyPort: 50123, SocksProxyPort: 50123}, Filesystem: files}
}

func TestTheSettingsForMacOSAreTheGoldenOnes(t *testing.T) {
	for name, root := range macRoots {
		made, err := json.MarshalIndent(macSettings(t, root), "", "  ")
		require.NoError(t, err)
		file := "testdata/macos-" + name + ".json"
		if *update {
			write(t, file, string(made)+"\n", 0o644)
		}
		golden, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.JSONEq(t, string(golden), string(made), "run make generate, and read what changes in %s", file)
	}
}

// onMacOS has the real library, told that it is on macOS, validate requests and write their profiles.
func onMacOS(t *testing.T, requests ...map[string]any) (replies []struct{ Line, Error string }) {
	installed, err := locate(Options{Program: need.Program(t, "srt")})
	require.NoError(t, err)
	var input bytes.Buffer
	for _, request := range requests {
		request["shell"], request["command"] = "/bin/sh", "true"
		require.NoError(t, json.NewEncoder(&input).Encode(request))
	}
	script := "Object.defineProperty(process, 'platform', { value: 'darwin' });\n" + libraryScript
	node := exec.Command(installed.node, "--input-type=module", "--eval", script, installed.dir, t.TempDir())
	node.Stdin, node.Stderr, node.Dir = &input, os.Stderr, t.TempDir()
	output, err := node.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal([]byte("["+strings.ReplaceAll(strings.TrimSpace(string(output)), "\n", ",")+"]"), &replies))
	require.Len(t, replies, len(requests))
	return replies
}

// permits evaluates a profile for one operation on a file as Seatbelt is documented to: the last rule that matches decides.
func permits(t *testing.T, profile, operation, file string) (allowed bool) {
	var verb string
	for line := range strings.Lines(profile) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "(allow ") || strings.HasPrefix(line, "(deny ") {
			words := strings.Fields(strings.Trim(line, "()"))
			if verb = ""; slices.Contains(words, operation) && !strings.Contains(line, "literal") {
				verb = words[0]
			}
			if verb != "" && strings.HasSuffix(line, ")") {
				allowed = verb == "allow"
			}
			continue
		}
		kind, quoted, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(line, "("), ")"), " ")
		if verb == "" || kind == "with" || kind == ";" || kind == "" {
			continue
		}
		value, err := strconv.Unquote(quoted)
		require.NoError(t, err, line)
		if kind == "literal" && file == value || kind == "regex" && regexp.MustCompilePOSIX(value).MatchString(file) || kind == "subpath" && strings.HasPrefix(file+"/", strings.TrimSuffix(value, "/")+"/") {
			allowed = verb == "allow"
		}
	}
	return allowed
}

func TestSandboxRuntimeAcceptsTheGoldenSettingsAndMakesTheRightProfileOfThem(t *testing.T) {
	t.Parallel()
	var requests []map[string]any
	var roots []string
	for name, root := range macRoots {
		golden, err := os.ReadFile("testdata/macos-" + name + ".json")
		require.NoError(t, err)
		requests, roots = append(requests, map[string]any{"settings": json.RawMessage(golden), "home": speller{root}.home()}), append(roots, root)
	}
	invalid := macSettings(t, "/Users/ada/project")
	invalid.Filesystem.DenyRead = []string{"/Users/*/"}
	replies := onMacOS(t, append(requests, map[string]any{"settings": invalid})...)
	assert.Contains(t, replies[len(roots)].Error, "ends in a separator", "the validator can refuse")

	for n, root := range roots {
		require.Empty(t, replies[n].Error)
		profile := replies[n].Line
		require.Contains(t, profile, "/usr/bin/sandbox-exec")
		assert.Equal(t, []string{`(allow network-outbound (remote ip "localhost:50123"))`}, regexp.MustCompile(`.*network-outbound.*|.*network\*.*`).FindAllString(profile, -1))
		lookAlike := strings.NewReplacer("[2026]", "2", "?", "x", "**", "y").Replace(root)
		want := map[string]string{
			lookAlike + "/a": "", root + "2/a": "", "/Users/ada/.ssh/id_rsa": "", "/System/Volumes/Data/Users/ada/a": "", "/private/tmp/claude/a": "", "/dev/ttys001": "",
			"/usr/bin/git": "r", "/Users/ada/.pyenv/shims/python": "r",
		}
		for name, rights := range map[string]string{
			"a": "rw", "src/a.go": "rw", ".git/index": "rw", ".env.example": "rw", "app/i/key.json": "rw", "vault": "rw", "node_modules/p/.env": "rw",
			".git/config": "r", ".git/hooks/pre-commit": "r", ".vscode/tasks.json": "r", "new/.envrc": "r", ".claude/debug/a": "r", "app/[id]/page.js": "r",
			".env": "", ".env.test.local": "", "app/[id]/key.json": "", "notes/pass*word.txt": "", "new/.ssh/key": "", "new/a.pem": "", "a/vault/b": "",
		} {
			want[root+"/"+name] = rights
		}
		for _, dir := range []string{root, root + "/.git", root + "/app/[id]", macScratch + "/home"} {
			assert.False(t, permits(t, profile, "file-write-unlink", dir), "moving %s", dir)
		}
		assert.True(t, permits(t, profile, "file-write-unlink", root+"/src"))
		for file, rights := range want {
			assert.Equal(t, strings.Contains(rights, "r"), permits(t, profile, "file-read*", file), "reading %s", file)
			assert.Equal(t, strings.Contains(rights, "w"), permits(t, profile, "file-write*", file), "writing %s", file)
		}
	}
}

func TestWithoutAProxyTheProfileHasNoNetwork(t *testing.T) {
	t.Parallel()
	offline := macSettings(t, macRoots["plain"])
	offline.Network = networkSettings{}
	profile := onMacOS(t, map[string]any{"settings": offline})[0].Line
	assert.Contains(t, profile, "(deny default")
	assert.NotContains(t, profile, "(allow network")
}
