package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func replacing(path, old, replacement string) harness.Args {
	return harness.Args{"path": path, "edits": []harness.Args{{"oldText": old, "newText": replacement}}}
}

func TestEditsChangeNoOtherByte(t *testing.T) {
	b := harness.New(t)
	s := b.Serve()
	for before, after := range map[string]string{
		"caf\xe9\nold\nline\nBrand\x99\n": "caf\xe9\nnew\nlines\nBrand\x99\n",
		"old\r\nline\r\nend\r\n":          "new\r\nlines\r\nend\r\n",
		"old\nline":                       "new\nlines",
		"\ufeffold\nline\n":               "\ufeffnew\nlines\n",
	} {
		b.Write("a.txt", before)
		assert.Contains(t, s.OK("edit_file", replacing("a.txt", "old\nline", "new\nlines")).Text, "@@")
		assert.Equal(t, after, b.Read("a.txt"))
	}
}

func TestAnEditThatCannotBePlacedChangesNothing(t *testing.T) {
	b := harness.New(t).Write("a.txt", "same\nsame\n").Write("b.txt", "other\n")
	s, before := b.Serve(), b.Snapshot(".")
	s.Fails("ambiguous_match", "edit_file", replacing("a.txt", "same", "x"))
	s.Fails("invalid_argument", "edit_file", replacing("a.txt", "", "x"))
	s.Fails("no_match", "edit_file", replacing("a.txt", "absent", "x"))
	s.Fails("no_match", "edit_file", harness.Args{"path": "b.txt", "edits": []harness.Args{
		{"oldText": "other", "newText": "x"}, {"path": "a.txt", "oldText": "absent", "newText": "x"},
	}})
	dry := replacing("b.txt", "other", "x")
	dry["dryRun"] = true
	assert.Contains(t, s.OK("edit_file", dry).Text, "+x")
	assert.Equal(t, before, b.Snapshot("."))
}

func TestReadingWhatOtherProgramsSaved(t *testing.T) {
	b := harness.New(t).Write("excel.csv", "\xff\xfea\x00,\x00\xe9\x00\r\x00\n\x00").Write("old.txt", "caf\xe9").Write("two.txt", "a\nb\n")
	s := b.Serve()
	excel := s.OK("read_file", harness.Args{"path": "excel.csv"})
	assert.Equal(t, "a,é\r\n", excel.Text)
	assert.Contains(t, excel.Notice, "utf-16le")
	assert.Contains(t, s.OK("read_file", harness.Args{"path": "old.txt"}).Notice, "windows-1252, which is a guess")
	assert.Equal(t, []string{"b"}, s.OK("read_file", harness.Args{"path": "two.txt", "tail": 1}).Lines())
}

func TestEditsSentAtOnceAllLand(t *testing.T) {
	const edits = 20
	var before, after string
	for i := range edits {
		before, after = before+fmt.Sprintf("old %d;\n", i), after+fmt.Sprintf("new %d;\n", i)
	}
	b := harness.New(t).Write("a.txt", before)
	raw := b.Raw().Initialize()
	for i := range edits {
		raw.Post(i, "edit_file", replacing("a.txt", fmt.Sprintf("old %d;", i), fmt.Sprintf("new %d;", i)))
	}
	for _, result := range raw.Results(edits) {
		assert.Empty(t, result.Code, result.Text)
	}
	assert.Equal(t, after, b.Read("a.txt"))
}

func TestWritesSentAtOnceShareTheQuota(t *testing.T) {
	raw := harness.New(t).Raw("--quota", "2000").Initialize()
	for i := range 10 {
		raw.Post(i, "write_file", harness.Args{"path": fmt.Sprint(i, ".txt"), "content": strings.Repeat("x", 1000)})
	}
	for i, result := range raw.Results(10) {
		assert.Equal(t, i >= 2, result.Code == "quota_exceeded", "write %d: %s", i, result.Text)
	}
}

func TestMoveAndCopyLoseNothing(t *testing.T) {
	b := harness.New(t).Write("a.txt", "A").Write("b.txt", "B")
	s, before := b.Serve(), b.Snapshot(".")
	assert.NotEmpty(t, s.Call("copy_file", harness.Args{"source": "a.txt", "destination": "./a.txt", "overwrite": true}).Code)
	s.Fails("already_exists", "move_file", harness.Args{"source": "a.txt", "destination": "b.txt"})
	s.Fails("already_exists", "copy_file", harness.Args{"source": "a.txt", "destination": "b.txt"})
	assert.Equal(t, before, b.Snapshot("."))
	s.OK("move_file", harness.Args{"source": "a.txt", "destination": "b.txt", "overwrite": true})
	assert.Equal(t, "A", b.Read("b.txt"))
}

func TestMoveAndDeleteActOnTheLink(t *testing.T) {
	b := harness.New(t).Write("target.txt", "kept").Symlink("target.txt", "link.txt")
	s := b.Serve()
	s.OK("move_file", harness.Args{"source": "link.txt", "destination": "moved.txt"})
	assert.Equal(t, "-> target.txt", b.Snapshot(".")["moved.txt"])
	s.OK("delete_file", harness.Args{"path": "moved.txt"})
	assert.False(t, b.Exists("moved.txt"))
	assert.Equal(t, "kept", b.Read("target.txt"))
}

func TestALinkDoesNotUnhideASecret(t *testing.T) {
	b := harness.New(t).Write(".env", "KEY=1").Symlink(".env", "note.txt")
	s := b.Serve("--profile", "project")
	s.Fails("forbidden", "read_file", harness.Args{"path": "note.txt"})
	s.Fails("forbidden", "write_file", harness.Args{"path": "note.txt", "content": ""})
	s.Fails("forbidden", "copy_file", harness.Args{"source": "note.txt", "destination": "copy.txt"})
	assert.Empty(t, s.OK("search_content", harness.Args{"pattern": "KEY"}).Text)
	listing := s.OK("list_directory", nil)
	assert.NotContains(t, listing.Text+listing.Notice, ".env")
	assert.Contains(t, listing.Notice, "hidden by the sandbox's rules")
}

func TestARootBehindALinkHasTwoSpellings(t *testing.T) {
	b := harness.New(t).Write("a.txt", "A").Symlink("box", "../alias")
	s := b.Setenv("MCP_SANDBOX_ROOT=" + b.Path("../alias")).Serve()
	for _, path := range []string{b.Path("a.txt"), b.Path("../alias/a.txt")} {
		assert.Equal(t, "A", s.OK("read_file", harness.Args{"path": path}).Text)
	}
}

func TestANameIsFoundInEitherNormalForm(t *testing.T) {
	const composed, decomposed = "caf\u00e9.txt", "cafe\u0301.txt"
	b := harness.New(t).Write(decomposed, "old")
	s := b.Serve()
	assert.Equal(t, "old", s.OK("read_file", harness.Args{"path": composed}).Text)
	s.OK("write_file", harness.Args{"path": composed, "content": "new"})
	assert.Equal(t, "new", b.Read(decomposed))
	assert.Len(t, b.Snapshot("."), 1)
}

func TestLargeInputsGiveBoundedResults(t *testing.T) {
	b := harness.New(t).Write("big.log", strings.Repeat("x", 200<<10)+"\nthe needle\n").Write("src/main.go", "")
	for i := range 300 {
		require.NoError(t, os.MkdirAll(b.Path(fmt.Sprintf("node_modules/package-number-%d/lib", i)), 0o755))
	}
	s := b.Serve("--max-output", "2KB")
	assert.Equal(t, []string{"big.log:2:the needle"}, s.OK("search_content", harness.Args{"pattern": "needle"}).Lines())
	tree := s.OK("directory_tree", nil)
	assert.LessOrEqual(t, len(tree.Text), 2048)
	assert.Contains(t, tree.Text, "main.go")
	assert.Contains(t, tree.Notice, "cut")
}
