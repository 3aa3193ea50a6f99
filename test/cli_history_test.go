package test

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

type cliChange struct {
	ID        int
	Operation string
	Undone    bool
	Undoes    []int
	Steps     []struct{ Action, Path, From string }
	Diff      string
}

func TestCLIHistoryAndUndoBesideAServer(t *testing.T) {
	b := harness.New(t).Write("a.txt", "one\n")
	assert.JSONEq(t, "[]", cliOK(t, b, "history", "--json").Stdout)
	s := b.Serve()
	s.OK("write_file", harness.Args{"path": "a.txt", "content": "two\n"})
	s.OK("move_file", harness.Args{"source": "a.txt", "destination": "b.txt"})
	s.OK("write_file", harness.Args{"path": "docs/c.txt", "content": "c\n"})

	table := strings.Split(cliOK(t, b, "history").Stdout, "\n")
	require.Len(t, table, 5)
	assert.Regexp(t, `^ID +TIME +OPERATION +WHAT$`, table[0])
	assert.Regexp(t, `^ 3 .* write_file +created docs/c.txt and 1 more$`, table[1])
	assert.Regexp(t, `^ 2 .* move_file +moved a.txt to b.txt$`, table[2])
	assert.Contains(t, cliOK(t, b, "history", "1").Stdout, "\n-one\n+two\n")
	assert.Contains(t, cliJSON[cliChange](t, cliOK(t, b, "history", "1", "--json").Stdout).Diff, "+two")
	assert.Contains(t, cliOK(t, b, "history", "-n", "1").Stderr, "--before 3")
	assert.Len(t, cliJSON[[]cliChange](t, cliOK(t, b, "history", "--json", "--before", "3").Stdout), 2)
	assert.Len(t, cliJSON[[]cliChange](t, cliOK(t, b, "history", "--json", "--path", "docs").Stdout), 1)

	assert.Contains(t, cliOK(t, b, "undo").Stdout, "Undid 3, as change 4")
	assert.False(t, b.Exists("docs"))
	assert.Regexp(t, `\n 3 .*\[undone\]`, cliOK(t, b, "history").Stdout)
	assert.Equal(t, []int{4}, cliJSON[cliChange](t, cliOK(t, b, "undo", "4", "--json").Stdout).Undoes)
	assert.Equal(t, "c\n", s.OK("read_file", harness.Args{"path": "docs/c.txt"}).Text)

	b.Write("docs/c.txt", "mine\n")
	cliFails(t, b.Run("undo", "--since", "1"), 1, "conflict: ")
	assert.Equal(t, "mine\n", b.Read("docs/c.txt"))
	cliOK(t, b, "undo", "--since", "1", "--force")
	assert.Equal(t, "one\n", b.Read("a.txt"))

	cliFails(t, b.Run("history", "99"), 1, "file_not_found: ")
	cliFails(t, b.Run("undo", "0"), 2, "not the id")
	cliFails(t, b.Run("undo", "--since", ""), 2, "it accepts a change's id, or a time")
}

func TestCLIHistoryFindsTheNearestRoot(t *testing.T) {
	b := harness.New(t).Write("deep/er/keep", "")
	cliOK(t, b, "--profile=project", "call", "write_file", "path=.editorconfig", "content=x")
	b.Setenv("MCP_SANDBOX_ROOT=")

	out := cliIn(b, b.Path("deep/er"), "undo")
	require.Zero(t, out.Code, out.Stderr)
	assert.Contains(t, out.Stderr, "the root is "+b.Root+"\n")
	assert.False(t, b.Exists(".editorconfig"))
	assert.False(t, b.Exists(".mcp-quota.json"))
	cliFails(t, cliIn(b, b.Home, "history"), 2, "--root")
}

func TestCLIHistoryEscapesControlCharacters(t *testing.T) {
	b := harness.New(t)
	cliOK(t, b, "call", "write_file", "path=a\u202eb.txt", "content=plain text \x1b[2J\u009b and more plain text\rover\n")
	assert.Contains(t, cliOK(t, b, "history").Stdout, `a\u202eb.txt`)
	diff := cliOK(t, b, "history", "1").Stdout
	assert.Contains(t, diff, `+plain text \x1b[2J\u009b and more plain text\rover`)
	assert.False(t, strings.ContainsAny(diff, "\x1b\r\u009b\u202e"))
}

func TestCLIDoctorSaysWhereEachSettingCameFrom(t *testing.T) {
	b := harness.New(t).Write("../policy.yaml", "\nmax_output: 1MB\n").Write("package.json", "{}").Setenv("MCP_SANDBOX_TIMEOUT=5")
	args := []string{"doctor", "--config", "../policy.yaml", "--allow-binary=no"}
	text := cliOK(t, b, args...).Stdout
	assert.Regexp(t, `timeout +5s \(from MCP_SANDBOX_TIMEOUT\)`, text)
	assert.Regexp(t, `--profile\s+project`, text)

	type setting struct{ Name, Value, Origin string }
	found := cliJSON[struct{ Settings []setting }](t, cliOK(t, b, append(args, "--json")...).Stdout)
	assert.Subset(t, found.Settings, []setting{
		{"max-output", "1MB", b.Path("../policy.yaml") + ":2 max_output"},
		{"allow-binary", "false", "--allow-binary"},
		{"quota", "100MB", "default"},
	})
	assert.False(t, b.Exists(".mcp-quota.json"))
}

func TestASizeThatNobodyChoseDropsNoHistory(t *testing.T) {
	for name, flags := range map[string][]string{"chosen": {"--history-size=10GB"}, "stored before sizes were noted": nil} {
		b := harness.New(t)
		s := b.Serve(flags...)
		for _, content := range []string{"one", "two", "three"} {
			historyWrite(s, "a.txt", content)
		}
		index, err := sql.Open("sqlite", filepath.Join(historyStateDir(t, b), "history", "index.db"))
		require.NoError(t, err)
		_, err = index.Exec(`UPDATE totals SET used = used + (8 << 30)`) // in place of that much content
		require.NoError(t, err)
		require.NoError(t, index.Close())
		count := func() int { return len(cliJSON[[]cliChange](t, cliOK(t, b, "history", "--json").Stdout)) }

		cliOK(t, b, "undo")
		if flags == nil {
			assert.GreaterOrEqual(t, count(), 2, name)
		} else {
			assert.Equal(t, 4, count(), name)
		}
		cliOK(t, b, "call", "write_file", "path=b.txt", "content=b", "--history-size=2GB")
		assert.Equal(t, 1, count(), name)
	}
}

func TestCLISubcommandsReadATypedPathAlike(t *testing.T) {
	b := harness.New(t).Write("sub/keep", "")
	s := b.Serve()
	for _, path := range []string{"x", "sub/x", "sub/gone", "gone", "docs/y", "sub/z"} {
		historyWrite(s, path, "text\n")
	}
	s.OK("delete_file", harness.Args{"path": "sub/gone"})
	for typed, meant := range map[string]string{"x": "sub/x", "z": "sub/z", "../x": "x", "gone": "sub/gone", "docs/y": "docs/y", "sub/x": "sub/x", b.Path("x"): "x"} {
		named := func(args ...string) string {
			out := cliIn(b, b.Path("sub"), append(args, "--json", "--path", typed)...)
			assert.Zero(t, out.Code, "%s: %s", typed, out.Stderr)
			return out.Stdout
		}
		listed := meant
		if typed == "x" || typed == "gone" {
			listed = typed // as in the first release
		}
		assert.Regexp(t, `"path": ?"`+listed+`"`, named("history"), typed)
		assert.Regexp(t, `"path": ?"`+meant+`"`, named("undo", "--dry-run"), typed)
	}
	assert.Len(t, cliJSON[[]cliChange](t, cliIn(b, b.Path("sub"), "history", "--json").Stdout), 7)
}
