package application_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

func TestEditsAcrossFilesAreOneChange(t *testing.T) {
	d := newDesk(t, map[string]string{"a": "one\n", "b": "\tx\n\tx y\n"})
	d.disk.PutLink("alias", "a")
	request := application.EditRequest{Path: d.path("a"), ExpectedSHA256: sha256Of("one\n"), DryRun: true, Edits: []application.Edit{
		{OldText: "one", NewText: "two"},
		{Path: new(d.path("b")), OldText: "x\nx y", NewText: "x\nz"},
		{Path: new(d.path("alias")), OldText: "two", NewText: "three"},
	}}
	before := d.disk.Dump()
	dry, err := d.Edit(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, before, d.disk.Dump())
	assert.Zero(t, dry.Change.ID)

	request.DryRun = false
	edited, err := d.Edit(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a": "three\n", "b": "\tx\n\tz\n", "alias": "-> a"}, d.disk.Dump())
	assert.Equal(t, "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-one\n+three\n--- a/b\n+++ b/b\n@@ -1,2 +1,2 @@\n \tx\n-\tx y\n+\tz\n", edited.Diff)
	assert.Equal(t, dry.Diff, edited.Diff)
	assert.Len(t, edited.Change.Steps, 2)
	assert.Equal(t, sha256Of("three\n"), edited.Files[0].SHA256.String())
	require.Len(t, edited.Tolerated, 1)
	assert.Contains(t, edited.Tolerated[0], `Edit 2 matched at line 1 of "b"`)
}

func TestOneBadEditStopsThemAll(t *testing.T) {
	files := map[string]string{"first": "a", "twice": "x\nx\n", "legacy": "caf\xe9", "a.png": tinyPNG, "huge": strings.Repeat("x", 999) + "y", ".envrc": "x"}
	d := newDesk(t, files, func(s *deskSettings) { s.MaxFileSize, s.AllowHidden = 100, true })
	d.disk.PutLink(".bashrc", "first")
	before := d.disk.Dump()
	for _, c := range []struct {
		path, old, new string
		want           domain.Code
	}{
		{"twice", "x", "y", domain.AmbiguousMatch},
		{"twice", "", "y", domain.InvalidArgument},
		{"twice", "z", "y", domain.NoMatch},
		{"twice", "x\nx", strings.Repeat("y", 101), domain.FileTooLarge},
		{"huge", "y", "z", domain.FileTooLarge},
		{"legacy", "caf", "→", domain.InvalidArgument},
		{"a.png", "PNG", "x", domain.InvalidArgument},
		{"absent", "x", "y", domain.FileNotFound},
		{".envrc", "x", "y", domain.Forbidden},
		{".envrc", "absent", "y", domain.Forbidden},
		{".bashrc", "b", "c", domain.Forbidden},
	} {
		for _, dryRun := range []bool{true, false} {
			_, err := d.Edit(t.Context(), application.EditRequest{Path: d.path("first"), DryRun: dryRun, Edits: []application.Edit{
				{OldText: "a", NewText: "b"}, {Path: new(d.path(c.path)), OldText: c.old, NewText: c.new},
			}})
			require.ErrorIs(t, err, c.want, "%+v", c)
			require.Equal(t, before, d.disk.Dump())
		}
	}
	_, err := d.Edit(t.Context(), application.EditRequest{Path: d.path("first")})
	require.ErrorIs(t, err, domain.InvalidArgument)
	_, err = d.Edit(t.Context(), application.EditRequest{Path: d.path("first"), ExpectedSHA256: sha256Of("b"), Edits: []application.Edit{{OldText: "a"}}})
	require.ErrorIs(t, err, domain.Conflict)
}

func TestTwentyEditsAtOnceAllLand(t *testing.T) {
	var before, after string
	for i := range 20 {
		before, after = before+fmt.Sprintf("<%d>\n", i), after+fmt.Sprintf("[%d]\n", i)
	}
	d := newDesk(t, map[string]string{"f": before})
	var calls sync.WaitGroup
	for i := range 20 {
		calls.Go(func() {
			_, err := d.Edit(t.Context(), application.EditRequest{Path: d.path("f"), Edits: []application.Edit{
				{OldText: fmt.Sprintf("<%d>", i), NewText: fmt.Sprintf("[%d]", i)},
			}})
			assert.NoError(t, err)
		})
	}
	calls.Wait()
	assert.Equal(t, after, d.holds("f"))
}

func TestALongDiffIsCutButTheEditIsWhole(t *testing.T) {
	d := newDesk(t, map[string]string{"f": strings.Repeat("é\n", 500)}, outputOf(200))
	edited, err := d.Edit(t.Context(), application.EditRequest{Path: d.path("f"), Edits: []application.Edit{{OldText: "é", NewText: "e", ReplaceAll: true}}})
	require.NoError(t, err)
	assert.True(t, edited.DiffCut)
	assert.InDelta(t, 195, len(edited.Diff), 5)
	assert.Equal(t, strings.Repeat("e\n", 500), d.holds("f"))
}

// Each file gets several edits among lines that repeat. Its bytes must be those of the expected text,
// and git must reach that text from the old one by the diff.
func TestEditsKeepOtherBytesAndTheirDiffsApplyWithGit(t *testing.T) {
	git, dir := need.Program(t, "git"), t.TempDir()
	random := rand.New(rand.NewPCG(7, 8))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	filler := func(endings ...string) (lines string) {
		for range random.IntN(10) {
			lines += pick("a", "a", "b", "", "  é ", "-- x", "€") + pick(endings...)
		}
		return lines
	}
	var patch string
	want := map[string]string{}
	for i := range 300 {
		name := fmt.Sprint(pick("f", "my file", "é"), i)
		encoding := pick("utf-8", "utf-8-bom", "utf-16", "utf-16be-bom", "windows-1252")
		before := "é " + filler("\n", "\r\n")
		after := before
		var edits []application.Edit
		for n := range 1 + random.IntN(4) {
			ending, between := pick("\n", "\r\n"), filler("\n", "\r\n")
			edit := application.Edit{OldText: fmt.Sprintf("<%d\n%s>", n, filler("\n")), NewText: filler("\n") + "!"}
			before += strings.ReplaceAll(edit.OldText, "\n", ending) + between
			after += strings.ReplaceAll(edit.NewText, "\n", ending) + between
			edits = append(edits, edit)
		}
		d := newDesk(t, map[string]string{name: savedAs(t, encoding, before)})
		edited, err := d.Edit(t.Context(), application.EditRequest{Path: d.path(name), Edits: edits})
		require.NoError(t, err)
		require.Equal(t, savedAs(t, encoding, after), d.holds(name))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(before), 0o600))
		patch, want[name] = patch+edited.Diff, after
	}

	apply := exec.Command(git, "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn")
	apply.Dir, apply.Stdin = dir, strings.NewReader(patch)
	apply.Env = []string{"HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}
	out, err := apply.CombinedOutput()
	require.NoError(t, err, "%s", out)
	for name, after := range want {
		got, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		require.Equal(t, after, string(got))
	}
}
