package domain_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func TestFileName(t *testing.T) {
	for _, name := range []string{"a.txt", ".gitignore", "café", "a b", "console", "com10", "con_", strings.Repeat("a", 255)} {
		parsed, err := domain.NewFileName(name)
		require.NoError(t, err)
		assert.Equal(t, name, parsed.String())
	}
	for _, name := range []string{
		"", "  ", "a<", "a>", "a:b", `a"`, "a|", "a?", "a*", "a/b", `a\b`, "a\nb", "a\x7f", "a.", "a ",
		"CON", "nul.txt", "Com1", "lpt9.tar.gz", "COM¹", "aux .c", strings.Repeat("é", 128),
	} {
		_, err := domain.NewFileName(name)
		assert.ErrorIs(t, err, domain.InvalidPath, "%q", name)
	}
}

func extensions(raw ...string) (parsed []domain.Extension) {
	for _, one := range raw {
		extension, err := domain.NewExtension(one)
		if err != nil {
			panic(err)
		}
		parsed = append(parsed, extension)
	}
	return parsed
}

func TestExtension(t *testing.T) {
	for _, c := range []struct {
		extension, name string
		want            bool
	}{
		{"txt", "A.TXT", true}, {".TXT", "a.txt", true}, {"*.txt", "a.txt", true}, {"txt", "atxt", false}, {"txt", "a.txt.bak", false},
		{"tar.gz", "a.tar.gz", true}, {"gz", "a.tar.gz", true}, {"tar.gz", "a.gz", false}, {"exe", "a.exe. ", true},
		{"none", "Makefile", true}, {"NONE", ".gitignore", true}, {"none", "a.txt", false}, {".none", "a.none", true},
	} {
		assert.Equal(t, c.want, extensions(c.extension)[0].Matches(c.name), "%+v", c)
	}
	for _, raw := range []string{"", ".", "a/b", "*", "txt;md", "txt md", "txt."} {
		_, err := domain.NewExtension(raw)
		assert.ErrorIs(t, err, domain.InvalidArgument, "%q", raw)
	}
}

func TestQuotaJudgesNetGrowth(t *testing.T) {
	quota := domain.NewQuota(100)
	require.NoError(t, quota.Check(90, 10))
	require.NoError(t, quota.Check(500, -1), "a root over its quota may shrink")
	require.NoError(t, quota.Check(500, 0))
	require.NoError(t, domain.Quota{}.Check(1<<60, 1<<60))

	err := quota.Check(90, 11)
	require.ErrorIs(t, err, domain.QuotaExceeded)
	require.NotErrorIs(t, err, domain.Forbidden)
	figures, ok := errors.AsType[*domain.QuotaError](err)
	require.True(t, ok)
	assert.Equal(t, domain.QuotaError{Used: 90, Limit: 100, Requested: 11}, *figures)
}

func TestExplainShowsOnlyWhatIsSafe(t *testing.T) {
	cause := errors.New("open /home/someone/box/a: input/output error")
	assert.Equal(t, domain.Internal, domain.Explain(cause).Code)
	assert.NotContains(t, domain.Explain(cause).Error(), "/home")

	wrapped := fmt.Errorf("in /home/someone: %w", domain.PermissionDenied.Wrapf(cause, "no"))
	assert.Equal(t, "permission_denied: no", domain.Explain(wrapped).Error())
	assert.ErrorIs(t, wrapped, cause)
	assert.Equal(t, domain.Timeout, domain.Explain(context.DeadlineExceeded).Code)
}

func TestFormatSize(t *testing.T) {
	for bytes, want := range map[int64]string{0: "0 B", 1023: "1023 B", 1024: "1 KB", 1536: "1.5 KB", 100 << 20: "100 MB", 1 << 62: "4 EB"} {
		assert.Equal(t, want, domain.FormatSize(bytes))
	}
}

func TestNearest(t *testing.T) {
	names := []string{"README.md", "main.go", "path", "old_text", "zebra"}
	for word, want := range map[string][]string{
		"readme": {"README.md"}, "mian.go": {"main.go"}, "file_path": {"path"}, "oldText": {"old_text"}, "quux": nil, "": nil,
	} {
		assert.Equal(t, want, domain.Nearest(word, names), "%q", word)
	}
}

func TestLookAlikeKey(t *testing.T) {
	assert.Equal(t, domain.LookAlikeKey("caf\u00e9"), domain.LookAlikeKey("cafe\u0301"))
	assert.Equal(t, domain.LookAlikeKey("9.41 AM"), domain.LookAlikeKey("9.41\u202fAM"))
	assert.NotEqual(t, domain.LookAlikeKey("cafe"), domain.LookAlikeKey("caf\u00e9"))
	assert.False(t, domain.HasLookAlikes("plain.txt"))
}

func TestInverseOfInverseIsTheStep(t *testing.T) {
	small, large := domain.State{Kind: domain.File, Size: 1}, domain.State{Kind: domain.File, Size: 2}
	for _, step := range []domain.Step{
		{Action: domain.Set, Path: p("a"), After: small},
		{Action: domain.Move, From: p("a"), Path: p("b"), After: small},
		{Action: domain.Append, Path: p("a"), Before: small, After: large},
	} {
		assert.NotEqual(t, step, step.Inverse())
		assert.Equal(t, step, step.Inverse().Inverse())
	}
}
