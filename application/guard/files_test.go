package guard_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
)

func TestRefusalsChangeNothing(t *testing.T) {
	start := tree{
		"a.txt": "a", "b.txt": "b", "empty": "<dir>", "dir/c.txt": "c", "app/.env": "secret", "note.txt": "-> app/.env",
		"out": "-> /etc", "alias.txt": "-> a.txt", "pic.png": "\x89PNG\r\n\x1a\n\x00\x00", "tools/run.sh": "x",
	}
	noDelete := func(s *setup) { s.AllowDelete = false }
	noDirs := func(s *setup) { s.AllowDirectoryOps = false }
	noBinary := func(s *setup) { s.AllowBinary = false }
	for name, c := range map[string]struct {
		rules func(*setup)
		act   func(*world) error
		want  domain.Code
	}{
		"write through a link to a secret":  {project, func(w *world) error { return w.write("note.txt", "x") }, domain.Forbidden},
		"copy a link to a secret":           {project, func(w *world) error { return w.copy("note.txt", "n", false) }, domain.Forbidden},
		"write through a link to outside":   {project, func(w *world) error { return w.write("out/x", "x") }, domain.Forbidden},
		"move a directory with a secret":    {project, func(w *world) error { return w.move("app", "b", false) }, domain.Forbidden},
		"copy a directory with a secret":    {project, func(w *world) error { return w.copy("app", "b", false) }, domain.Forbidden},
		"delete a directory with a secret":  {project, func(w *world) error { return w.removeAll("app") }, domain.Forbidden},
		"move to a protected name":          {project, func(w *world) error { return w.move("dir", ".vscode", false) }, domain.Forbidden},
		"move a link to .git":               {project, func(w *world) error { return w.move("alias.txt", ".git", false) }, domain.Forbidden},
		"delete the root":                   {project, func(w *world) error { return w.removeAll(".") }, domain.Forbidden},
		"move the root":                     {project, func(w *world) error { return w.move(".", "x", false) }, domain.InvalidArgument},
		"copy onto itself":                  {project, func(w *world) error { return w.copy("a.txt", "alias.txt", true) }, domain.InvalidArgument},
		"move a link onto its target":       {project, func(w *world) error { return w.move("alias.txt", "a.txt", true) }, domain.InvalidArgument},
		"copy into itself":                  {project, func(w *world) error { return w.copy("dir", "dir/sub", false) }, domain.InvalidArgument},
		"move onto a file":                  {project, func(w *world) error { return w.move("a.txt", "b.txt", false) }, domain.AlreadyExists},
		"move a file onto a directory":      {project, func(w *world) error { return w.move("a.txt", "dir", true) }, domain.AlreadyExists},
		"write beneath a file":              {project, func(w *world) error { return w.write("a.txt/x", "x") }, domain.InvalidPath},
		"write a directory":                 {project, func(w *world) error { return w.write("dir", "x") }, domain.InvalidArgument},
		"create a bad name":                 {project, func(w *world) error { return w.write("new/con/x", "x") }, domain.InvalidPath},
		"delete what is missing":            {project, func(w *world) error { return w.remove("nothing") }, domain.FileNotFound},
		"delete with deletes off":           {noDelete, func(w *world) error { return w.remove("a.txt") }, domain.Forbidden},
		"overwriting move with deletes off": {noDelete, func(w *world) error { return w.move("a.txt", "b.txt", true) }, domain.Forbidden},
		"parents with directory ops off":    {noDirs, func(w *world) error { return w.write("new/x", "x") }, domain.Forbidden},
		"rmdir with directory ops off":      {noDirs, func(w *world) error { return w.removeAll("empty") }, domain.Forbidden},
		"write binary":                      {noBinary, func(w *world) error { return w.write("x", "\x00\x01\x02\xff\x00\x00\x00") }, domain.Forbidden},
		"move binary":                       {noBinary, func(w *world) error { return w.move("pic.png", "x", false) }, domain.Forbidden},
		"move over a blocked extension":     {func(s *setup) { s.BlockDangerous = true }, func(w *world) error { return w.move("tools", "t", false) }, domain.Forbidden},
		"write too much":                    {func(s *setup) { s.MaxFileSize = 2 }, func(w *world) error { return w.write("x", "123") }, domain.FileTooLarge},
		"copy past the quota":               {func(s *setup) { s.Quota = domain.NewQuota(20) }, func(w *world) error { return w.copy("dir", "d", false) }, domain.QuotaExceeded},
		"write when read-only":              {func(s *setup) { s.ReadOnly = true }, func(w *world) error { return w.write("x", "x") }, domain.Forbidden},
		"delete a full directory": {project, func(w *world) error {
			return w.update(func(tx *guard.Tx) error { return tx.RemoveDirectory(p("dir"), false) })
		}, domain.NotEmpty},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, start, c.rules)
			before := w.files.Dump()
			err := c.act(w)
			require.ErrorIs(t, err, c.want)
			assert.NotContains(t, err.Error(), ".env", "a refusal names no hidden path")
			assert.Equal(t, before, w.files.Dump())
			assert.Equal(t, err, w.audit.Events()[0].Err)
			assert.Empty(t, w.changes())
		})
	}
}

func TestGitCannotBePointedAtUnprotectedSettings(t *testing.T) {
	w := newWorld(t, tree{"evil/sub/config": "x", "link": "-> evil", "box/modules": "-> ../evil", "repo/.git/HEAD": ""}, project)
	for _, to := range []string{".git", ".GIT", "repo/.git/modules", ".config"} {
		assert.ErrorIs(t, w.move("link", to, false), domain.Forbidden, to)
	}
	assert.ErrorIs(t, w.copy("box", ".git", false), domain.Forbidden)
	assert.ErrorIs(t, w.write("HEAD", "ref: refs/heads/main"), domain.Forbidden)
	w.run(func() { w.files.PutLink("repo/.git/modules", "../../evil") })
	assert.NotContains(t, w.files.Dump(), "repo/.git/modules")
}

func TestDeleteAndMoveActOnTheLink(t *testing.T) {
	w := newWorld(t, tree{"dir/a": "a", "l1": "-> dir", "l2": "-> /outside", "l3": "-> dir/a"})
	require.NoError(t, w.removeAll("l1/"))
	require.NoError(t, w.remove("l2"))
	require.NoError(t, w.move("l3", "l4", false))
	assert.Equal(t, tree{"dir": "<dir>", "dir/a": "a", "l4": "-> dir/a"}, w.files.Dump())
}

func TestWriteKeepsModeAndLeavesOtherHardLinksAlone(t *testing.T) {
	w := newWorld(t, tree{"run": "old", "log": "1"})
	require.NoError(t, w.files.Chmod(p("run"), 0o750))
	require.NoError(t, errors.Join(w.files.HardLink(p("run"), p("run2")), w.files.HardLink(p("log"), p("log2"))))
	require.NoError(t, w.write("run", "new"))
	require.NoError(t, w.update(func(tx *guard.Tx) error { return tx.Append(p("log"), []byte("2")) }))
	assert.Equal(t, tree{"run": "[750] new", "run2": "[750] old", "log": "12", "log2": "1"}, w.files.Dump())
}

func TestReadOnlyFileIsNotReplaced(t *testing.T) {
	w := newWorld(t, tree{"a": "a"})
	require.NoError(t, w.files.Chmod(p("a"), 0o444))
	assert.ErrorIs(t, w.write("a", "b"), domain.PermissionDenied)
}

func TestExistingOddNameStaysUsable(t *testing.T) {
	w := newWorld(t, tree{"what?/a:b": "old"})
	require.NoError(t, w.write("what?/a:b", "new"))
	require.NoError(t, w.write("what?/plain", "x"))
	assert.Equal(t, tree{"what?": "<dir>", "what?/a:b": "new", "what?/plain": "x"}, w.files.Dump())
}

func TestLookAlikeNames(t *testing.T) {
	const nfc, nfd = "caf\u00e9", "cafe\u0301"
	w := newWorld(t, tree{nfd + "/9\u202fAM": "old"})
	require.NoError(t, w.write(nfc+"/9 AM", "new"))
	require.NoError(t, w.write(nfc+"/other", "x"))
	assert.Equal(t, tree{nfd: "<dir>", nfd + "/9\u202fAM": "new", nfd + "/other": "x"}, w.files.Dump())

	require.NoError(t, w.move(nfd, nfc, false))
	assert.Contains(t, w.files.Dump(), nfc+"/other")
}

func TestNotFoundSuggestsOnlyReadableNames(t *testing.T) {
	w := newWorld(t, tree{"docs/readme.md": "", ".env": ""}, project)
	_, err := w.read("dosc/readme.md")
	require.ErrorIs(t, err, domain.FileNotFound)
	assert.Contains(t, err.Error(), `did you mean "docs/readme.md"`)

	_, err = w.read("env")
	require.ErrorIs(t, err, domain.FileNotFound)
	assert.NotContains(t, err.Error(), ".env")
}

func TestListingCountsWhatItHides(t *testing.T) {
	w := newWorld(t, tree{"a": "", ".b": "", "id_rsa": "", domain.QuotaFile: "[]"})
	require.NoError(t, w.Read(w.ctx, "list", func(view *guard.View) error {
		listing, err := view.List(p("."))
		require.Len(t, listing.Entries, 1)
		assert.Equal(t, 2, listing.Withheld)
		return err
	}))
	content, err := w.read(domain.QuotaFile)
	require.NoError(t, err)
	assert.Equal(t, "[]", content)
}

func TestRefusalInACheckoutRecommendsTheProfile(t *testing.T) {
	_, err := newWorld(t, tree{".git/HEAD": "", ".gitignore": ""}).read(".gitignore")
	assert.ErrorContains(t, err, "--profile project")
}

func TestPermissiveModeWarns(t *testing.T) {
	w := newWorld(t, nil, func(s *setup) { s.WriteDirs, s.Strict = paths("out"), false })
	require.NoError(t, w.write("a", "a"))
	require.Len(t, w.warnings, 1)
	assert.Contains(t, w.warnings[0], "MCP_SANDBOX_WRITE_DIRS")
}

func TestWriteDirectoryIsMadeOnDemandAndUndone(t *testing.T) {
	w := newWorld(t, nil, func(s *setup) { s.WriteDirs = paths("data/out") })
	require.NoError(t, w.write("data/out/a", "a"))
	require.NoError(t, w.undo(guard.UndoRequest{}))
	assert.Empty(t, w.files.Dump())
}

func TestQuotaIsExactUnderConcurrentWrites(t *testing.T) {
	w := newWorld(t, nil, func(s *setup) { s.Quota = domain.NewQuota(100) })
	var landed atomic.Int32
	var writers sync.WaitGroup
	for i := range 10 {
		writers.Go(func() {
			if w.write(fmt.Sprint(i), strings.Repeat("x", 50)) == nil {
				landed.Add(1)
			}
		})
	}
	writers.Wait()
	assert.EqualValues(t, 2, landed.Load())
}

func TestRootOverQuotaCanShrink(t *testing.T) {
	w := newWorld(t, tree{"a": "12345", "b": "12345"}, func(s *setup) { s.Quota = domain.NewQuota(3) })
	require.ErrorIs(t, w.write("c", "1"), domain.QuotaExceeded)
	require.NoError(t, w.write("a", "1234"))
	require.NoError(t, w.move("a", "c", false))
	require.NoError(t, w.remove("b"))
}

func TestFailedUseCaseLeavesNoTrace(t *testing.T) {
	start := tree{"a": "a", "dir": "<dir>", "dir/b": "b", "log": "1"}
	w := newWorld(t, start)
	failure := errors.New("changed my mind")
	require.ErrorIs(t, w.update(func(tx *guard.Tx) error {
		require.NoError(t, errors.Join(
			tx.Write(p("dir/b"), []byte("B"), guard.WriteOptions{}), tx.Move(p("dir"), p("x/y"), false),
			tx.Append(p("log"), []byte("2")), tx.Remove(p("a")), tx.Copy(p("x"), p("a"), false), tx.RemoveDirectory(p("x"), true),
		))
		return failure
	}), failure)
	assert.Equal(t, start, w.files.Dump())
}

func TestSaveFromOutsideDuringAnEditIsNotLost(t *testing.T) {
	w := newWorld(t, tree{"a": "old"})
	require.ErrorIs(t, w.update(func(tx *guard.Tx) error {
		file, err := tx.Open(p("a"))
		require.NoError(t, errors.Join(err, file.Close()))
		w.files.Put("a", "the owner's")
		return tx.Write(p("a"), []byte("edited"), guard.WriteOptions{})
	}), domain.Conflict)
	assert.Equal(t, tree{"a": "the owner's"}, w.files.Dump())
}

// savingHistory lets the owner save a file just after history has read it.
type savingHistory struct {
	*memory.History
	afterPut func(size int64)
}

func (h savingHistory) Put(content io.Reader, size int64) (domain.Digest, error) {
	defer h.afterPut(size)
	return h.History.Put(content, size)
}

func TestLargeOverwriteKeepsExactlyWhatItDisplaced(t *testing.T) {
	old, saved := strings.Repeat("o", 40<<10), strings.Repeat("s", 41<<10)
	for _, want := range []string{old, saved} {
		w := newWorld(t, tree{"a": old})
		w.Guard = guard.New(w.Policy(), w.Limits(), nil, guard.Ports{
			Files: w.files, Index: memory.NewIndex(w.files), Report: memory.NewQuotaReport(), Journal: w.journal, Audit: w.audit,
			History: savingHistory{w.history, func(size int64) {
				if want == saved && size == int64(len(old)) {
					w.files.Put("a", saved)
				}
			}},
		})
		require.NoError(t, w.write("a", "new"))
		require.NoError(t, w.undo(guard.UndoRequest{}))
		assert.True(t, w.files.Dump()["a"] == want)
	}
}
