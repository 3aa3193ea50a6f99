package guard_test

import (
	"crypto/sha256"
	"io/fs"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
)

func (w *world) view(use func(*guard.View)) {
	require.NoError(w.t, w.Read(w.ctx, "test", func(view *guard.View) error {
		use(view)
		return nil
	}))
}

func TestEveryWayIntoAViewIsJudged(t *testing.T) {
	const binary = "\x00\x01\x02\xff\x00\x00\x00"
	w := newWorld(t, tree{
		".env": "the largest file by far", ".ssh/.gitignore": "x", ".ssh/.git/info/exclude": "x", "note": "-> .env", ".hidden": "-> a", "a": "a", "blob": binary,
	}, func(s *setup) {
		s.AllowBinary, s.MaxFileSize, s.AllowDirectoryOps, s.Quota = false, 100, false, domain.NewQuota(80)
	})
	secret, dir := p(".env"), p(".ssh")
	w.view(func(v *guard.View) {
		for name, c := range map[string]struct {
			err  error
			rule domain.Rule
		}{
			"Probe":                     {errorOf(v.Probe(secret)), domain.SecretRule},
			"Probe through a link":      {errorOf(v.Probe(p("note"))), domain.SecretRule},
			"Probe by a hidden link":    {errorOf(v.Probe(p(".hidden"))), domain.HiddenRule},
			"Lstat":                     {errorOf(v.Lstat(secret)), domain.SecretRule},
			"Stat":                      {errorOf(v.Stat(secret)), domain.SecretRule},
			"Open":                      {errorOf(v.Open(secret)), domain.SecretRule},
			"Open a binary file":        {errorOf(v.Open(p("blob"))), domain.BinaryRule},
			"OpenListed":                {errorOf(v.OpenListed(domain.Entry{Path: secret})), domain.SecretRule},
			"OpenListed, binary":        {errorOf(v.OpenListed(domain.Entry{Path: p("blob")})), domain.BinaryRule},
			"List":                      {errorOf(v.List(dir)), domain.SecretRule},
			"Names":                     {errorOf(v.Names(domain.Entry{Path: dir})), domain.SecretRule},
			"CheckBase64":               {v.CheckBase64(p("a")), domain.BinaryRule},
			"CheckWrite":                {v.CheckWrite(secret, 0), domain.SecretRule},
			"CheckWrite of a directory": {v.CheckWrite(dir, 0), domain.SecretRule},
			"CheckWrite over binary":    {v.CheckWrite(p("blob"), 0), domain.BinaryRule},
			"CheckWrite, too large":     {v.CheckWrite(p("a"), 101), domain.SizeRule},
			"CheckWrite, over quota":    {v.CheckWrite(p("a"), 99), domain.QuotaRule},
			"CheckWrite with a parent":  {v.CheckWrite(p("new/a"), 0), domain.DirectoryOpsRule},
		} {
			if assert.Error(t, c.err, name) {
				assert.Equal(t, c.rule, domain.Explain(c.err).Rule, name)
			}
		}
		assert.Empty(t, v.IgnoreFile(dir))
		assert.Empty(t, v.ExcludeFile(dir))
		_, ok := v.Content(secret, sha256.Sum256([]byte("the largest file by far")), 100)
		assert.False(t, ok)

		names, err := v.Names(domain.Entry{})
		require.NoError(t, err)
		assert.Equal(t, 3, names.Withheld)
		_, largest, err := v.Usage(1)
		require.NoError(t, err)
		assert.Equal(t, p("blob"), largest[0].Path)
	})
}

func TestAListedEntryIsJudgedThoughBinaryFilesAreOn(t *testing.T) {
	newWorld(t, tree{".env": "secret"}).view(func(v *guard.View) {
		assert.ErrorIs(t, errorOf(v.OpenListed(domain.Entry{Path: p(".env")})), domain.Forbidden)
	})
}

func TestASpecialFileIsRefusedUnderTheNameThatWasGiven(t *testing.T) {
	w := newWorld(t, tree{"link": "-> pipe"})
	w.files.PutSpecial("pipe")
	w.view(func(v *guard.View) {
		assert.ErrorContains(t, errorOf(v.Open(p("link"))), `forbidden: "link" is a FIFO`)
		assert.ErrorContains(t, v.CheckWrite(p("link"), 0), `forbidden: "link" is a FIFO`)
	})
}

func TestHistoryHidesWhatAStricterPolicyMayNotRead(t *testing.T) {
	w := newWorld(t, tree{"old": "old"}, project)
	w.run(func() {
		w.files.Put(".notes", "hidden")
		w.files.Put("a", "a")
	})
	require.NoError(t, w.move("old", ".moved", false))
	require.NoError(t, w.move(".moved", "back", false))
	require.Equal(t, "./work", w.changes()[2].Detail)

	strict := w.sibling()
	seen := strict.changes()
	require.Len(t, seen, 1, "a move is hidden with either of its ends")
	assert.Empty(t, seen[0].Detail, "a command line names what it wrote")
	assert.Equal(t, 1, seen[0].Withheld)
	require.Len(t, seen[0].Steps, 1)
	assert.Equal(t, p("a"), seen[0].Steps[0].Path)
	strict.view(func(v *guard.View) {
		change, err := v.Change(1)
		require.NoError(t, err)
		assert.Equal(t, seen[0], change)
		assert.ErrorIs(t, errorOf(v.Change(2)), domain.FileNotFound)
	})
	assert.ErrorIs(t, strict.undo(guard.UndoRequest{ID: 1}), domain.Forbidden)
}

func TestNewContentDoesNotInheritSetuid(t *testing.T) {
	w := newWorld(t, tree{"written": "old", "copied": "old", "a": "new"})
	for _, name := range []string{"written", "copied"} {
		require.NoError(t, w.files.Chmod(p(name), 0o755|fs.ModeSetuid|fs.ModeSetgid))
	}
	require.NoError(t, w.copy("written", "fresh", false))
	require.NoError(t, w.write("written", "new"))
	require.NoError(t, w.copy("a", "copied", true))
	for _, name := range []string{"written", "copied", "fresh"} {
		entry, err := w.files.Stat(p(name))
		require.NoError(t, err)
		assert.Equal(t, fs.FileMode(0o755), entry.Mode, name)
	}
}

// syncWatcher notes the directories that have changed since they were last synced.
type syncWatcher struct {
	port.FileSystem
	port.Journal
	unsynced map[domain.RelativePath]bool
	atCommit []domain.RelativePath
	commits  int
}

func (s *syncWatcher) Mkdir(path domain.RelativePath) error {
	s.unsynced[path.Parent()] = true
	return s.FileSystem.Mkdir(path)
}

func (s *syncWatcher) Rename(from, to domain.RelativePath) error {
	s.unsynced[from.Parent()], s.unsynced[to.Parent()] = true, true
	return s.FileSystem.Rename(from, to)
}

func (s *syncWatcher) Replace(from, to domain.RelativePath) error {
	s.unsynced[to.Parent()] = true
	return s.FileSystem.Replace(from, to)
}

func (s *syncWatcher) SyncDir(dir domain.RelativePath) error {
	delete(s.unsynced, dir)
	return s.FileSystem.SyncDir(dir)
}

func (s *syncWatcher) MarkCommitted() error {
	s.atCommit, s.commits = slices.AppendSeq(s.atCommit, maps.Keys(s.unsynced)), s.commits+1
	return s.Journal.MarkCommitted()
}

func TestEveryChangedDirectoryIsSyncedBeforeAChangeStands(t *testing.T) {
	for _, capacity := range []int64{0, 1 << 20} {
		watcher := &syncWatcher{unsynced: map[domain.RelativePath]bool{}}
		g := open(t, domain.Rules{AllowDelete: true, AllowDirectoryOps: true}, func(c *guard.Config) {
			watcher.FileSystem, watcher.Journal = c.Ports.Files, c.Ports.Journal
			c.Ports.Files, c.Ports.Journal, c.Ports.History = watcher, watcher, memory.NewHistory(capacity)
		})
		changes := []func(*guard.Tx) error{
			func(tx *guard.Tx) error { return tx.Write(p("x/y/a"), []byte("new"), guard.WriteOptions{}) },
			func(tx *guard.Tx) error { return tx.Write(p("x/y/a"), []byte("replaced"), guard.WriteOptions{}) },
			func(tx *guard.Tx) error { return tx.Move(p("x/y/a"), p("b"), false) },
			func(tx *guard.Tx) error { return tx.RemoveDirectory(p("x/y"), false) },
		}
		for _, change := range changes {
			require.NoError(t, errorOf(g.Update(t.Context(), "test", change)))
		}
		assert.Equal(t, len(changes), watcher.commits)
		assert.Empty(t, watcher.atCommit)
	}
}
