//go:build amd64 || arm64

package isolation_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newGitBox(t *testing.T, tier string) *box {
	b := newBox(t, tier)
	b.need("git")
	b.write(b.home+"/.gitconfig", "[include]\npath = .identity\n[credential]\nhelper = "+canary+"\n[core]\npager = less\n")
	b.write(b.home+"/.identity", "[user]\nname = \"Ann \\\"A\\\" #1\"\nemail = ann@example.com\n")
	return b
}

func TestGitKnowsOnlyTheUsersIdentity(t *testing.T) {
	for _, tier := range []string{namespaces, landlock} {
		t.Run(tier, func(t *testing.T) {
			b := newGitBox(t, tier)
			b.write(b.home+"/.config/git/ignore", "*.swp")
			b.write("a.swp", "")
			b.write(".mcp-quota.json", "[]")
			const commit = "git add -A; git commit -q --allow-empty -m m; git log -1 --format='%an <%ae>'"

			assert.Equal(t, "Ann \"A\" #1 <ann@example.com>\n", b.ok("git init -q;"+commit+"; git ls-files"))
			assert.Equal(t, "Bo <ann@example.com>\n", b.ok("git config user.name Bo;"+commit))
			assert.NotContains(t, b.ok("git config --list"), canary)
		})
	}
}

func TestGitNeverStagesAMask(t *testing.T) {
	for _, dir := range []string{".", "nested"} {
		t.Run(dir, func(t *testing.T) {
			b := newGitBox(t, namespaces)
			in := func(script string) string { return b.ok("set -e; cd " + dir + ";" + script) }
			for _, name := range []string{".env", "src/.env", "src/a", ".aws/sub/config"} {
				b.write(dir+"/"+name, "committed\n")
			}
			in("chmod -x src/.env; ln -s sub .aws/link; git init -q; git add -A; git commit -qm first")
			for _, name := range []string{".env", ".aws/sub/config", ".aws/credentials", ".env.local", "odd [name] ", ".ssh/id"} {
				b.write(dir+"/"+name, canary)
			}
			for _, name := range []string{".env", "src/.env", ".aws", ".env.local", "odd [name] ", ".ssh"} {
				b.mask(dir + "/" + name)
			}

			assert.Equal(t, strings.Repeat("committed\n", 3), in("git status --porcelain; cat .env src/.env .aws/link/config"))
			assert.Equal(t, "b\nsrc/a\n", in("git mv src/a b; git add -A; git commit -qm second; git diff --name-only --no-renames HEAD~"))
			assert.Equal(t, " M b\n", in("echo more >> b; git stash -q; git status --porcelain; git stash pop -q; git status --porcelain"))
			assert.Equal(t, canary, b.read(dir+"/.env"))
		})
	}
}

func TestANewRepositoryLeavesOutMasks(t *testing.T) {
	b := newGitBox(t, namespaces)
	b.write("app/.env", canary)
	b.write("app/a", "")
	b.mask("app/.env")
	assert.Equal(t, "a\n", b.ok("cd app && git init -q && git add -A && git ls-files"))
}

func TestAMaskFollowsTheIndex(t *testing.T) {
	b := newGitBox(t, namespaces)
	b.write(".env", "one")
	b.ok("git init -q; git add .env")
	b.mask(".env")
	assert.Equal(t, "one", b.ok("cat .env"))

	b.ok("git update-index --cacheinfo 100644,$(printf two | git hash-object -w --stdin),.env")
	assert.Equal(t, "two", b.ok("cat .env"))

	require.NoError(t, os.RemoveAll(b.path(".git/objects")))
	b.isolator = nil
	assert.Equal(t, "two", b.ok("cat .env"), "git is not asked again while the index is unchanged, even by a new process")

	b.mask(".git")
	assert.Contains(t, b.ok("cat .env"), "stand-in") // nothing is taken from a repository that is masked itself
}

func TestARepositorysSettingsRunNothingUnconfined(t *testing.T) {
	b := newGitBox(t, namespaces)
	b.write(".env", "staged")
	b.ok("git init -q; git add .env; git config core.fsmonitor 'touch ran ../outside/ran; false'")
	b.mask(".env")
	b.view.Writable = nil

	assert.Equal(t, "A  .env\n", b.ok("git status --porcelain"))
	assert.NoFileExists(t, b.path("ran"))
	assert.NoFileExists(t, b.outside+"/ran")
}
