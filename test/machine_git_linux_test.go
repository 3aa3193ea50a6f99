package test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func TestTheUsersGitSettingsResolveAsOnTheHost(t *testing.T) {
	inAllTiers(t, func(t *testing.T, tier string) {
		b := gitBox(t)
		b.Write("../home/work/identity", "[user]\nemail = ann@work.example\n[http]\nextraHeader = "+confinedCanary+"\n")
		b.Write("../home/branch", "[user]\nname = Ann on a branch\n").Write("../home/other", "[user]\nemail = wrong@example.com\n")
		b.Write("../home/.gitignore_here", "*.local\n").Write("x.local", "").Write("x.swp", "").Write("../home/patterns", "*.swp\n")
		onHost(t, b, `git config --global core.excludesFile '~/patterns'; git config --global pull.rebase true; git config --global alias.st status
			git config --global alias.deploy '!curl -u `+confinedCanary+`'; git config --global safe.directory /srv/shared
			git config --global "includeIf.gitdir:$PWD/.path" work/identity
			git config --global 'includeIf.gitdir:~/elsewhere/.path' '~/other'; git config --global 'includeIf.onbranch:topic.path' branch`)
		s := serveConfined(t, b, tier)

		const probe = "git config user.name; git config user.email; git config pull.rebase; git config safe.directory; git st --short"
		assert.Equal(t, "Ann\nann@work.example\ntrue\n/srv/shared\n?? x.local\n", s.succeeds(probe))
		onHost(t, b, "git switch -qc topic; git config core.excludesFile '~/.gitignore_here'")
		assert.Equal(t, onHost(t, b, probe), s.succeeds(probe))
		assert.Equal(t, "Ann on a branch <ann@work.example>\n", s.succeeds("git commit -q --allow-empty -m m && git log -1 --format='%an <%ae>'"))
		assert.NotContains(t, s.succeeds(`git config --list; cat "."/*`), confinedCanary)
	})
}

func TestARepositorysListOfPatternsCannotShowASecret(t *testing.T) {
	t.Parallel()
	b := gitBox(t).Write(".env.gitignore", confinedCanary).Write("../home/user_attributes.csv", confinedCanary)
	onHost(t, b, "git config core.excludesFile .env.gitignore; git config core.attributesFile '~/user_attributes.csv'")
	s := serveConfined(t, b, "namespaces")
	assert.NotContains(t, s.succeeds(`cat "."/*`), confinedCanary)
	assert.Empty(t, s.succeeds("git status --short"))
}

func TestGitNeverStagesAStandIn(t *testing.T) {
	t.Parallel()
	b := gitBox(t).Write(".env", "KEY="+confinedCanary).Write("my app/.env.local", "KEY="+confinedCanary)
	s := serveConfined(t, b, "namespaces")
	assert.Contains(t, s.succeeds("cat .env"), "stand-in")
	s.succeeds("git add -A")
	for _, name := range []string{".env", "'my app/.env.local'"} {
		result := s.run("git add -f " + name)
		assert.NotZero(t, result.Int("exit_code"))
		assert.Contains(t, result.Text, "cannot be staged")
	}
	assert.Equal(t, "a.txt\nb.txt\n", onHost(t, b, "git ls-files"))
	assert.Equal(t, "A=1\n", s.succeeds("cd $(mktemp -d) && git init -q && echo A=1 > .env && git add -f .env && git show :.env"))
	assert.Equal(t, "KEY="+confinedCanary, b.Read(".env"))
}

func TestGitPassesOverASecretThatCommandsMayRead(t *testing.T) {
	t.Parallel()
	b := gitBox(t).Write(".env.test", "A=1").Write(".aws/config", "B=2")
	s := serveConfined(t, b, "namespaces", "--command-secrets", ".env.test,.aws/config")
	for range 2 { // the first command finds its masks in another way
		assert.Equal(t, "A=1B=2a.txt\nb.txt\n", s.succeeds("cat .env.test .aws/config && git add -A && git ls-files"))
	}
}

func TestAnEditOfAStandInNeverReplacesTheSecret(t *testing.T) {
	t.Parallel()
	b := gitBox(t).Write(".env", "KEY="+confinedCanary)
	s := serveBrokered(t, b, "namespaces")
	assert.Contains(t, s.run("sed -i s/a/b/ .env").Notice, "stand-in")
	b.Run("approve", "--all", "--profile", "project")
	assert.Equal(t, "KEY="+confinedCanary, b.Read(".env"))
}

func TestACommitStoresLFSFilesAsPointers(t *testing.T) {
	inEachTier(t, func(t *testing.T, tier string) {
		b := gitBox(t)
		needSystemPrograms(t, b, "git-lfs")
		onHost(t, b, "git lfs install; git lfs track '*.bin'; echo one > a.bin; git add -A; git commit -qm lfs; echo two > a.bin")
		s := serveConfined(t, b, tier)
		assert.Equal(t, " M a.bin\n", s.succeeds("git status --short"))
		s.succeeds("echo new > b.bin && git add -A && git commit -qm more")
		assert.Equal(t, 2, strings.Count(onHost(t, b, "git show HEAD:a.bin HEAD:b.bin"), "oid sha256:"))
		assert.Equal(t, "new\n", onHost(t, b, "git lfs fsck >&2; rm b.bin; git checkout -q b.bin; cat b.bin"))

		onHost(t, b, "mkdir nested; cd nested; git init -q; git lfs track '*.bin'; echo one > c.bin; git add -A; git commit -qm lfs; echo two > c.bin; rm -r ../.git")
		assert.Equal(t, " M c.bin\n", s.succeeds("cd nested && git status --short"))
	})
}

func TestBlameFetchesInABloblessClone(t *testing.T) {
	t.Parallel()
	b := gitBox(t)
	onHost(t, b, `echo more >> a.txt; git commit -qam second; git config uploadpack.allowFilter true; git clone -q --bare . ../origin.git
		git -C ../origin.git config uploadpack.allowFilter true; rm -rf .git ./*; git clone -q --filter=blob:none "file://$(dirname "$PWD")/origin.git" .`)
	s := serveConfined(t, b, "namespaces", "--read-paths", b.Dir+"/origin.git")
	assert.Equal(t, 2, strings.Count(s.succeeds("git blame a.txt"), "(Ann"))
}

func TestNoEditorBlocksGit(t *testing.T) {
	t.Parallel()
	b := gitBox(t)
	onHost(t, b, "git config core.editor 'sleep 600;'; git switch -qc topic; echo t > a.txt; git commit -qam t; git switch -q main; echo m > a.txt; git commit -qam m; ! git merge topic")
	serveConfined(t, b, "namespaces").succeeds("echo both > a.txt && git add a.txt && git merge --continue")
	assert.Equal(t, "Merge branch 'topic'\n", onHost(t, b, "git log -1 --format=%s"))
}

func TestACommitThatWouldHaveBeenSignedSaysSo(t *testing.T) {
	inAllTiers(t, func(t *testing.T, tier string) {
		b := gitBox(t)
		s := serveConfined(t, b, tier)
		notice := func(script string) string {
			result := s.run(script)
			require.Zero(t, result.Int("exit_code"), result.Text)
			return result.Notice
		}
		const commit = "git commit -q --allow-empty -m m"
		assert.NotContains(t, notice(commit), "not signed")
		onHost(t, b, "git config --global commit.gpgsign true")
		assert.Contains(t, notice(commit), "not signed")
		assert.NotContains(t, notice("git switch -qc topic"), "not signed")
		onHost(t, b, "git config commit.gpgsign false")
		assert.NotContains(t, notice(commit), "not signed")
		onHost(t, b, "git config --global --unset commit.gpgsign; git config commit.gpgsign true")
		assert.Contains(t, notice(commit), "not signed")
		b.Write("../home/work", "[include]\npath = signing\n").Write("../home/signing", "[commit]\ngpgsign = true\n")
		onHost(t, b, `git config --unset commit.gpgsign; git config --global "includeIf.gitdir:$PWD/.path" work`)
		assert.Contains(t, notice(commit), "not signed")
	})
}

// workTreeBox has a linked work tree as its root, and the repository in "main" beside it.
func workTreeBox(t *testing.T) *harness.Box {
	b := gitBox(t)
	onHost(t, b, "mkdir ../main; mv .git ./* ../main; cd ../main; git worktree add -q -b topic ../box; git branch packed; git pack-refs --all")
	return b.Write("../main/untracked", confinedCanary).Write("../main/.git/private", confinedCanary)
}

func TestAWorkTreeReadsItsRepository(t *testing.T) {
	inAllTiers(t, func(t *testing.T, tier string) {
		b := workTreeBox(t).Write("a.txt", "changed\n")
		before := b.Snapshot("../main")
		s := serveConfined(t, b, tier)
		assert.Equal(t, " M a.txt\nfirst\n", s.succeeds("git status --short; git log --format=%s"))
		refused := s.run("git commit -am m")
		assert.NotZero(t, refused.Int("exit_code"))
		assert.Contains(t, refused.Notice, "--worktree-git write")
		assert.NotContains(t, s.run("cat ../main/untracked ../main/.git/private").Text, confinedCanary)
		assert.Equal(t, before, b.Snapshot("../main"))

		onHost(t, b, "git commit -qam second; git pack-refs --all")
		assert.Equal(t, "second\nfirst\n", s.succeeds("git log --format=%s"))
		assert.Contains(t, serveConfined(t, b, tier, "--worktree-git", "off").run("git status").Notice, "--worktree-git read")
	})
}

func TestAWorkTreeMayWriteObjectsAndRefsOnly(t *testing.T) {
	t.Parallel()
	b := workTreeBox(t)
	s := serveConfined(t, b, "namespaces", "--worktree-git", "write")
	result := s.run("echo c > c.txt && git add -A && git commit -qm second && git branch loose && git update-ref -d refs/heads/loose && echo d > c.txt && git stash -q && git stash pop -q")
	require.Zero(t, result.Int("exit_code"), result.Text)
	assert.Contains(t, result.Notice, "Undo does not reach")
	assert.Equal(t, "second\nfirst\n", onHost(t, b, "git -C ../main log --format=%s topic"))

	before := b.Snapshot("../main")
	for _, script := range []string{
		"echo x > hooks/pre-commit", "echo x >> config", "git config core.fsmonitor x", "echo x > HEAD", "echo x > info/attributes", "mv refs x",
		"echo x > worktrees/box/commondir", "echo x > worktrees/box/config.worktree", "mkdir worktrees/box/modules/x", "echo / > objects/info/alternates",
		"ln -s ../config logs/link", "git pack-refs --all", "git branch -D packed", "mkdir lfs/objects",
	} {
		assert.NotZero(t, s.run("cd ../main/.git && "+script).Int("exit_code"), script)
	}
	assert.Equal(t, before, b.Snapshot("../main"))

	for _, tier := range []string{"landlock", runtimeTier} {
		assert.Contains(t, serveConfined(t, b, tier, "--worktree-git", "write").Fails("unavailable", "run_command", harness.Args{"command": "git add -A"}).Text, "set it to read")
	}
}

func TestAWorkTreeMayLieInItsBareRepository(t *testing.T) {
	t.Parallel()
	b := gitBox(t)
	onHost(t, b, "git clone -q --bare . ../bare; cd ../bare; git worktree add -q one main; git worktree add -q two; echo "+confinedCanary+" > two/.env")
	s := serveConfined(t, b, "namespaces", "--root", b.Dir+"/bare/one", "--worktree-git", "write")
	assert.Equal(t, "second\n", s.succeeds("echo c > c && ln -s c d && git add -A && git commit -qm second && git log -1 --format=%s"))
	assert.NotContains(t, s.run("cat ../two/.env").Text, confinedCanary)
}

func TestAWorkTreeThatIsNotPointedBackAtSeesNothing(t *testing.T) {
	t.Parallel()
	b := workTreeBox(t)
	require.NoError(t, os.WriteFile(b.Dir+"/main/.git/worktrees/box/gitdir", []byte(b.Dir+"/main/.git\n"), 0o644))
	s := serveConfined(t, b, "namespaces", "--worktree-git", "write")
	assert.Contains(t, s.Fails("unavailable", "run_command", harness.Args{"command": "git log"}).Text, "does not point back")
	assert.NotZero(t, s.run("cat ../main/.git/HEAD").Int("exit_code"))
	assert.Contains(t, b.Run("doctor", "--json", "--profile", "project").Stdout, "git worktree repair")
}

func TestARootBelowTheTopIsToldWhatWorks(t *testing.T) {
	t.Parallel()
	b := gitBox(t).Write("app/c.txt", "c\n")
	notice := serveConfined(t, b, "namespaces", "--root", b.Path("app")).run("git status").Notice
	assert.Contains(t, notice, `--root "`+b.Root+`"`)
	assert.Contains(t, notice, `--write-dirs "app,.git"`)

	s := serveConfined(t, b, "namespaces", "--write-dirs", "app,.git")
	s.succeeds("cd app && echo d > d.txt && git add -A && git commit -qm app")
	assert.NotZero(t, s.run("echo x > a.txt").Int("exit_code"))
}
