package test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

// rootsBox has two more folders beside its root, one with a comma in its name.
func rootsBox(t *testing.T) (b *harness.Box, flags []string) {
	b = harness.New(t).Write("a.txt", "first").Write("trip/photo.jpg", "photo").Write("trip/.DS_Store", "x").
		Write("../second/a.txt", "second").Write("../Old, shared/a.txt", "shared")
	return b, []string{b.Root, b.Path("../second"), "--read-root", b.Path("../Old, shared")}
}

func TestEachRootHasItsOwnPolicyAndHistory(t *testing.T) {
	b, flags := rootsBox(t)
	s := b.Serve(flags...)
	second, shared := b.Path("../second/a.txt"), b.Path("../Old, shared/a.txt")
	for path, want := range map[string]string{"a.txt": "first", b.Path("a.txt"): "first", second: "second", shared: "shared"} {
		assert.Equal(t, want, s.OK("read_file", harness.Args{"path": path}).Text)
	}
	assert.Equal(t, []string{b.Root, b.Path("../second"), b.Path("../Old, shared")}, s.OK("list_allowed_directories", nil).Lines())
	assert.Equal(t, second, s.OK("search_files", harness.Args{"pattern": "*.txt", "path": b.Path("../second")}).Text)
	assert.Equal(t, second+":1:second", s.OK("search_content", harness.Args{"pattern": "sec", "path": b.Path("../second")}).Text)
	assert.Equal(t, "==> "+shared+" <==\nshared\n==> a.txt <==\nfirst\n", s.OK("read_multiple_files", harness.Args{"paths": []string{shared, "a.txt"}}).Text)
	s.Fails("forbidden", "write_file", harness.Args{"path": shared, "content": "x"})
	s.Fails("forbidden", "move_file", harness.Args{"source": shared, "destination": "taken.txt"})
	s.Fails("forbidden", "read_file", harness.Args{"path": b.Path("../home/x")})
	s.Fails("invalid_argument", "delete_file", harness.Args{"paths": []string{"a.txt", second}})

	assert.Equal(t, 1, s.OK("copy_file", harness.Args{"source": shared, "destination": "taken.txt"}).Int("change_id"))
	assert.Equal(t, 1, historyWrite(s, second, "changed").Int("change_id"))
	assert.Contains(t, s.OK("history", harness.Args{"id": 1, "path": b.Path("../second")}).Text, "+changed")
	s.OK("undo", nil)
	assert.Equal(t, "secondshared", b.Read("../second/a.txt")+b.Read("taken.txt"))
	s.OK("undo", nil)
	assert.False(t, b.Exists("taken.txt"))
}

func TestAMoveBetweenRootsIsUndoneWholeByOneUndo(t *testing.T) {
	b, flags := rootsBox(t)
	taken := time.Date(2009, 7, 1, 12, 0, 0, 0, time.UTC)
	require.NoError(t, os.Chtimes(b.Path("trip/photo.jpg"), taken, taken))
	trees := func() [2]map[string]string { return [2]map[string]string{b.Snapshot("."), b.Snapshot("../second")} }
	before, s, second := trees(), b.Serve(flags...), b.Path("../second")
	move := func() int {
		id := s.OK("move_file", harness.Args{"moves": pairs("trip", second+"/", "a.txt", second+"/"), "overwrite": true}).Int("change_id")
		require.Empty(t, b.Snapshot("."))
		require.Equal(t, "first", b.Read("../second/a.txt"))
		info, err := os.Stat(b.Path("../second/trip/photo.jpg"))
		require.NoError(t, err)
		require.Equal(t, taken, info.ModTime().UTC())
		return id
	}
	for name, undo := range map[string]func(id int){
		"plain":                  func(int) { s.OK("undo", nil) },
		"by id":                  func(id int) { s.OK("undo", harness.Args{"id": id, "path": second}) },
		"since, at the source":   func(id int) { s.OK("undo", harness.Args{"since": id}) },
		"by the person":          func(int) { cliOK(t, b, "undo") },
		"by the person, forced":  func(int) { cliOK(t, b, "undo", "--force", "--root", second) },
		"after a dry run":        func(int) { s.OK("undo", harness.Args{"dry_run": true}); s.OK("undo", nil) },
		"redone and done again":  func(id int) { s.OK("undo", nil); s.OK("undo", harness.Args{"id": id + 1}); s.OK("undo", nil) },
		"since, across its undo": func(id int) { s.OK("undo", nil); move(); s.OK("undo", harness.Args{"since": id}) },
	} {
		undo(move())
		require.Equal(t, before, trees(), name)
	}

	move()
	moved := trees()
	assert.Contains(t, b.Serve("--root", second).Fails("conflict", "undo", nil).Text, "half of a move")
	s.Fails("conflict", "undo", harness.Args{"path": second + "/trip"})
	require.Equal(t, moved, trees())
	b.Write("../second/a.txt", "the person's")
	s.Fails("conflict", "undo", nil)
	assert.Empty(t, b.Snapshot("."), "a conflict in one root keeps the other as it is")
}

func TestAMoveBetweenRootsThatCannotFinishChangesNothing(t *testing.T) {
	b, flags := rootsBox(t)
	second := b.Path("../second") + "/"
	before := b.Snapshot("../second")
	b.Serve(append(flags, "--allow-delete=false")...).Fails("forbidden", "move_file", harness.Args{"source": "trip", "destination": second})
	s := b.Serve(flags...)
	s.Fails("already_exists", "move_file", harness.Args{"moves": pairs("trip", second, "a.txt", second)})
	s.Fails("file_not_found", "move_file", harness.Args{"moves": pairs("trip", second, "trip/photo.jpg", second)})
	assert.Equal(t, before, b.Snapshot("../second"))
	assert.Equal(t, "photo", b.Read("trip/photo.jpg"))
}

func TestRootsAreCheckedAtTheStart(t *testing.T) {
	b, flags := rootsBox(t)
	cliFails(t, b.Run(b.Root, b.Path("trip")), 2, "lies in")
	cliFails(t, b.Run(b.Root, "--read-root", b.Root), 2, "lies in")
	cliFails(t, b.Run(b.Root, b.Path("../typo")), 2, "typo", "not a directory")
	cliFails(t, b.Run(append(flags, "--read-dirs=trip")...), 2, "names nothing in the root")
	assert.Regexp(t, `--more-roots=.*second`, cliOK(t, b, append([]string{"client-config", "cursor"}, flags...)...).Stdout)

	s := b.Serve(append(flags, "--write-dirs=trip")...)
	historyWrite(s, "trip/new.txt", "x")
	s.Fails("forbidden", "write_file", harness.Args{"path": b.Path("../second/trip/new.txt"), "content": "x"})
}

func TestABlankPathChoosesNoRoot(t *testing.T) {
	b, flags := rootsBox(t)
	s := b.Serve(flags...)
	historyWrite(s, "a.txt", "kept")
	historyWrite(s, b.Path("../second/a.txt"), "changed")
	assert.Contains(t, s.OK("history", harness.Args{"path": ""}).Notice, "the first root's changes")
	s.OK("undo", harness.Args{"path": ""})
	assert.Equal(t, "kept second", b.Read("a.txt")+" "+b.Read("../second/a.txt"))
}

func TestASharedAuditLogNamesEachLinesRoot(t *testing.T) {
	b, flags := rootsBox(t)
	s := b.Serve(append(flags, "--audit-log", b.Path("../audit.log"))...)
	s.OK("read_file", harness.Args{"path": "a.txt"})
	s.OK("read_file", harness.Args{"path": b.Path("../second/a.txt")})
	var roots []string
	for line := range strings.Lines(b.Read("../audit.log")) {
		roots = append(roots, cliJSON[struct{ Root string }](t, line).Root)
	}
	assert.Equal(t, []string{b.Root, b.Path("../second")}, roots)
}
