package domain_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func p(raw string) domain.RelativePath {
	parsed, err := domain.NewRelativePath(raw)
	if err != nil {
		panic(err)
	}
	return parsed
}

func TestRelativePathIsCleaned(t *testing.T) {
	for raw, want := range map[string]string{
		"": ".", ".": ".", "./": ".", "a": "a", "a//b/./c/": "a/b/c", "a..b": "a..b", "..data": "..data", "...": "...", "a:b": "a:b",
	} {
		assert.Equal(t, want, p(raw).String(), "%q", raw)
	}
}

func TestRelativePathRefusesWaysOut(t *testing.T) {
	for _, raw := range []string{"/", "/etc", "..", "../a", "a/..", "a/../b", `..\a`, `a\..\b`, `C:\a`, "c:/a", "C:", `\\host\share`, `\a`, "//host/share"} {
		_, err := domain.NewRelativePath(raw)
		assert.ErrorIs(t, err, domain.Forbidden, "%q", raw)
	}
	for _, raw := range []string{"a\x00b", strings.Repeat("a/", 2049)} {
		_, err := domain.NewRelativePath(raw)
		assert.ErrorIs(t, err, domain.InvalidPath)
	}
}

func TestWithinComparesComponents(t *testing.T) {
	assert.True(t, p("a/b").Within(p("a/b")))
	assert.True(t, p("a/b/c").Within(p("a/b")))
	assert.True(t, p("a").Within(p("")))
	assert.False(t, p("a/bc").Within(p("a/b")))
	assert.False(t, p("").Within(p("a")))
}

func TestRebase(t *testing.T) {
	assert.Equal(t, p("x/y/c"), p("a/b/c").Rebase(p("a/b"), p("x/y")))
	assert.Equal(t, p("x"), p("a").Rebase(p("a"), p("x")))
	assert.Equal(t, p("c"), p("a/c").Rebase(p("a"), p("")))
	assert.Equal(t, p("x/a"), p("a").Rebase(p(""), p("x")))
	assert.Equal(t, p("ab"), p("ab").Rebase(p("a"), p("x")))
}

func TestCompareOrdersAsAWalk(t *testing.T) {
	want := []domain.RelativePath{p(""), p("a"), p("a/z"), p("a-b"), p("a.txt"), p("b")}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, domain.RelativePath.Compare)
	assert.Equal(t, want, got)
}

func FuzzRelativePath(f *testing.F) {
	for _, seed := range []string{"a/b", "../a", `a\..`, "./a/", "C:/", "./C:", `./\a`, "a//..b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		parsed, err := domain.NewRelativePath(raw)
		if err != nil {
			return
		}
		require.Equal(t, path.Clean("/root/"+raw), path.Join("/root", parsed.String()))
		require.True(t, strings.HasPrefix(path.Clean("/root/"+raw)+"/", "/root/"))
		rebuilt := domain.RelativePath{}
		for step := range parsed.Descent() {
			require.Equal(t, rebuilt, step.Parent())
			rebuilt = rebuilt.Child(step.Name())
		}
		require.Equal(t, parsed, rebuilt)
	})
}
