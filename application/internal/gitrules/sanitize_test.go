package gitrules

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain/gitconfig"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

const base = "# mine\n[core]\n\tbare = false\n\tpager = less ; why\n[user]\n\tname = Ada\n"

func TestHarmlessChangesAreKeptByteForByte(t *testing.T) {
	for _, after := range []string{
		base,
		base + "[remote \"origin\"]\r\n  URL=git@example.com:a/b.git # x\r\n",
		strings.Replace(base, "Ada", "Bob", 1),
		strings.Replace(base, "[user]\n\tname = Ada\n", "", 1),
	} {
		kept, dropped := Sanitize([]byte(base), []byte(after), nil)
		assert.Empty(t, dropped)
		assert.Equal(t, after, string(kept))
	}
}

func TestOtherChangesArePutBack(t *testing.T) {
	for after, key := range map[string]string{
		base + "[core]\nfsmonitor = x\n":                           "core.fsmonitor",
		base + "[user] [CORE] hooksPath=x":                         "core.hookspath",
		base + "[Filter.A]\nclean=x":                               "filter.a.clean",
		base + "[include]\npath=x":                                 "include.path",
		base + "[core]\nworktree=../..":                            "core.worktree",
		base + "[core]\npager = less":                              "core.pager",
		base + "[submodule \"a\"]\nupdate = !x":                    "submodule.a.update",
		base + "[remote \"a\"]\nurl = e\\\nxt::x":                  "remote.a.url",
		base + "[branch \"a\"]\nremote = ext::x":                   "branch.a.remote",
		base + "# \\\n[alias]\nst = !x":                            "alias.st",
		base + "[a \"\x1b\"]\nb":                                   `a.\x1b.b`,
		base + "[remote \"a.uploadpack\x00\"]\nurl = x":            unreadable,
		base + "[core":                                             unreadable,
		strings.Replace(base, "less", "x", 1):                      "core.pager",
		strings.Replace(base, "pager = less", "", 1):               "core.pager",
		base + strings.Repeat("#", gitconfig.MaxBytes) + "\n[a]\n": unreadable,
	} {
		kept, dropped := Sanitize([]byte(base), []byte(after), nil)
		assert.Equal(t, []string{key}, dropped)
		assert.Equal(t, base, string(kept))
	}
}

func TestAMixedChangeKeepsItsHarmlessPart(t *testing.T) {
	kept, dropped := Sanitize([]byte(base), []byte("[core]\nbare=false\neditor=x\n[user]\nname=Bob B"), nil)
	assert.Equal(t, []string{"core.editor", "core.pager"}, dropped)
	assert.Equal(t, strings.Replace(base, "\tname = Ada", "\n[user]\n\tname = \"Bob B\"", 1), string(kept))

	kept, dropped = Sanitize(nil, []byte(base), nil)
	assert.Equal(t, []string{"core.pager"}, dropped)
	assert.Equal(t, "[core]\n\tbare = false\n[user]\n\tname = Ada\n", string(kept))
}

func TestURLs(t *testing.T) {
	for _, url := range strings.Fields(`origin . ../a /a/b:c https://u:p@example.com/a file:///a git://example.com/a
		ssh://git@[::1]:22/a git@example.com:a/b`) {
		assert.True(t, harmlessURL(url), url)
	}
	for _, url := range []string{"", "ext::x", "fd::1", "helper://a", "https::x", "-x", "ssh://-oX/a", "ssh://a@-oX/a",
		"ssh://%2doX/a", "a`x`:b", "a:-x", "https://a\nb"} {
		assert.False(t, harmlessURL(url), url)
	}
}

func git(t *testing.T, dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(need.Program(t, "git"), args...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
	return cmd
}

func TestWhatEverydayGitWritesIsKept(t *testing.T) {
	dir := t.TempDir()
	for _, line := range []string{
		"init a", "-C a config user.name Ada", "-C a config user.email ada@example.com", "-C a commit --allow-empty -m x",
		"clone --no-tags a b", "-C b remote add up https://example.com/a.git", "-C b checkout --track -b topic",
		"-C b worktree add ../c", "-C b -c protocol.file.allow=always submodule add ../a sub",
	} {
		out, err := git(t, dir, strings.Fields(line)...).CombinedOutput()
		require.NoError(t, err, "%s: %s", line, out)
	}
	for _, repository := range []string{"a", "b"} {
		config, err := os.ReadFile(filepath.Join(dir, repository, ".git", "config"))
		require.NoError(t, err)
		_, dropped := Sanitize(nil, config, nil)
		assert.Empty(t, dropped)
	}
}

// generate joins well-formed lines and, more rarely, the characters on which parsers disagree.
func generate(random *rand.Rand) []byte {
	lines := []string{"[core]", "[User]", "[remote \"A.\\\"b\"]", "[remote.A]", "[a.B \t\"c\"]", "[ \"\"]", "\n", "\r\n",
		"name = a b\n", "URL=ext::x\n", "url = \"a#\\n\" ;c\n", "pager=x\\\n", "bare\n", "name=", "email = \\\r\n"}
	noise := []string{" ", "\t", "\r", "\n", "\\", "\"", "\"\"", "#", ";", "=", "[", "]", ".", "a", "1", "-", "\v", "\xff", "\\t"}
	var file []byte
	if random.IntN(8) == 0 {
		file = []byte("\xef\xbb\xbf")
	}
	for range random.IntN(12) {
		from := lines
		if random.IntN(4) == 0 {
			from = noise
		}
		file = append(file, from[random.IntN(len(from))]...)
	}
	return file
}

func TestParsingAgreesWithGit(t *testing.T) {
	// Git before 2.45 turns unquoted white space within a value into spaces.
	blur := strings.NewReplacer("\t", " ", "\r", " ").Replace
	random, dir, accepted := rand.New(rand.NewPCG(1, 1)), t.TempDir(), 0
	for range 300 {
		file := generate(random)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "file"), file, 0o600))
		want, err := git(t, dir, "config", "--file", "file", "--list", "--null").Output()
		entries, ok := gitconfig.Parse(file)
		require.Equal(t, err == nil, ok, "%q", file)
		if !ok {
			continue
		}
		var got bytes.Buffer
		for _, e := range entries {
			got.WriteString(e.Key)
			if !e.Bare {
				got.WriteString("\n" + e.Value)
			}
			got.WriteByte(0)
		}
		require.Equal(t, blur(string(want)), blur(got.String()), "%q", file)
		accepted++
	}
	assert.Greater(t, accepted, 90)
}

func checkInvariants(t *testing.T, before, after []byte) {
	kept, dropped := Sanitize(before, after, nil)
	if len(dropped) == 0 {
		require.Equal(t, after, kept)
	}
	old, oldOK := gitconfig.Parse(before)
	changed, changedOK := gitconfig.Parse(after)
	if !oldOK || !changedOK {
		require.Equal(t, string(before), string(kept))
		return
	}
	entries, ok := gitconfig.Parse(kept)
	require.True(t, ok, "%q to %q gave %q", before, after, kept)
	free, guarded := partition(entries, nil)
	_, wantGuarded := partition(old, nil)
	wantFree, _ := partition(changed, nil)
	require.Equal(t, wantGuarded, guarded, "%q to %q gave %q", before, after, kept)
	require.Empty(t, differingKeys(wantFree, free), "%q to %q gave %q", before, after, kept)
}

func TestOnlyHarmlessSettingsEverChange(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		checkInvariants(t, generate(random), generate(random))
	}
}

func FuzzSanitize(f *testing.F) {
	f.Add([]byte(base), []byte(base+"[remote \"a\"]\nurl=ext::x\nfetch=\"a\\\n\""))
	f.Add([]byte("[core]pager=a\\"), []byte("[user]name=b"))
	f.Fuzz(checkInvariants)
}
