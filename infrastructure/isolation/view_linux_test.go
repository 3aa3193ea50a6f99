//go:build amd64 || arm64

package isolation_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func TestRootIsAtItsRealPath(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		b.write("sub/a", "one")
		output, _ := b.launch(port.Launch{Script: "pwd -P; cat a; echo two > b; mv b ..", Dir: paths("sub")[0]})
		assert.Equal(t, b.path("sub")+"\none", output)
		assert.Equal(t, "two\n", b.read("b"))

		_, err := b.open().Start(t.Context(), port.Launch{Script: "true", Dir: paths("missing")[0]})
		assert.ErrorIs(t, err, domain.FileNotFound)
	})
}

func TestOnlyWritableDirectoriesAreWritten(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		b.write("a", "kept")
		b.write("data/out/old", "")
		for _, writable := range [][]domain.RelativePath{nil, paths("data/out", "missing")} {
			b.view.Writable = writable
			for _, script := range []string{"echo x > a", "rm a", "mv a b", "mkdir missing", "touch data/new", "mv data moved", "truncate -s0 a"} {
				b.fails(script)
			}
			assert.Equal(t, "kept", b.ok("cat a"))
		}
		b.ok("echo x > data/out/new && rm data/out/old")
		assert.Equal(t, "x\n", b.read("data/out/new"))
	})
}

func TestMasksHideContent(t *testing.T) {
	b := newBox(t, namespaces)
	names := []string{".key", "deep/er/.key", "odd \xff\n name", "keys/id"}
	for _, name := range names {
		b.write(name, canary)
	}
	require.NoError(t, os.Symlink(".key", b.path("note")))
	b.mask(".key", "deep/er/.key", "odd \xff\n name", "keys", "keys/id", "gone", "gone/too")

	assert.Empty(t, b.ok("find keys -mindepth 1"))
	for _, script := range []string{
		"cat .key", "cat note", "cat deep/er/.key", "cat odd*", "cat keys/id", "grep -r canary .",
		"echo x > .key", "rm .key", "mv .key x", "ln .key x", "chmod 777 .key", "touch keys/new", "rmdir keys",
		"mv keys x", "mv deep x", "mv deep/er deep/x", "umount .key", "cat /proc/1/root$PWD/.key",
	} {
		b.fails(script)
	}
	for _, name := range names {
		assert.Equal(t, canary, b.read(name))
	}
	assert.NoFileExists(t, b.path("gone"), "no placeholder appears")
}

func TestMasksFollowTheViewOfEachLaunch(t *testing.T) {
	b := newBox(t, namespaces)
	b.ok("echo " + canary + " > late")
	b.mask("late")
	b.fails("cat late")
	b.view.Masked = nil
	assert.Equal(t, canary+"\n", b.ok("cat late"))
}

func TestFrozenPathsAreReadOnlyAndStayPut(t *testing.T) {
	b := newBox(t, namespaces)
	b.write(".git/config", "kept")
	b.write(".git/hooks/pre-commit", "kept")
	b.write(".git/hooks/.key", canary)
	require.NoError(t, os.Symlink("target", b.path(".envrc")))
	b.view.Frozen = paths(".git/config", ".git/hooks", ".envrc")
	b.mask(".git/hooks/.key")

	assert.Equal(t, "keptkept", b.ok("cat .git/config .git/hooks/pre-commit"))
	for _, script := range []string{
		"echo x >> .git/config", "touch x; mv x .git/config", "touch .git/hooks/new", "mv .git/hooks h", "mv .git g",
		"rm .envrc", "ln -sfn other .envrc", "ln .git/config link", "cat .git/hooks/.key",
	} {
		b.fails(script)
	}
	b.ok("touch .git/index target")
}

func TestRenamesCrossPinnedDirectories(t *testing.T) {
	b := newBox(t, namespaces)
	b.write("pinned/.key", canary)
	b.write("pinned/a", "")
	b.mask("pinned/.key")
	b.ok("ln pinned/a a") // unlike mv, ln cannot hide EXDEV by copying
}

func TestAViewIsNotAppliedThroughALink(t *testing.T) {
	b := newBox(t, namespaces)
	b.write("real/.key", canary)
	require.NoError(t, os.Symlink("real", b.path("link")))
	b.mask("link/.key")
	_, err := b.open().Start(t.Context(), port.Launch{Script: "cat real/.key", View: b.view})
	assert.ErrorIs(t, err, domain.Unavailable)
	assert.NotContains(t, err.Error(), b.options.Root)
}

func TestALinkGrantsNoWrites(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		require.NoError(t, os.Symlink(b.outside, b.path("out")))
		b.view.Writable = paths("out")
		b.fails("touch out/new")
		assert.NoFileExists(t, b.outside+"/new")
	})
}

func maskMany(b *box, count int) {
	for i := range count {
		name := fmt.Sprintf("d%d/.s%d", i%100, i)
		b.write(name, canary)
		b.mask(name)
	}
}

func TestThousandsOfMasks(t *testing.T) {
	b := newBox(t, namespaces)
	maskMany(b, 2000)
	assert.Equal(t, "2000\n", b.ok("find . -type f -empty | wc -l"))
}

func TestAMaskThatTheHostReplacesComesBack(t *testing.T) {
	b := newBox(t, namespaces)
	b.write(".key", "old")
	b.write("config", "old")
	b.mask(".key")
	b.view.Frozen = paths("config")
	job, _ := b.background("echo; until test -e replaced && ! test -r .key && ! test -w config; do sleep 0.01; done")
	defer time.AfterFunc(patience, job.Kill).Stop()

	for _, name := range []string{".key", "config"} {
		require.NoError(t, os.Rename(b.write("draft", canary), b.path(name)))
	}
	b.write("replaced", "")
	assert.Equal(t, port.Exit{}, job.Wait())
}
