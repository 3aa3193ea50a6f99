package ignore_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpsandbox/mcp-sandbox/domain/ignore"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		patterns, path string // a path that ends in a slash is a directory
		want           ignore.Verdict
	}{
		{"*.log", "a/b.log", ignore.Ignored},
		{"*.log\n!keep.log", "keep.log", ignore.Included},
		{"\uFEFFa\r\nb\r\n", "a", ignore.Ignored},
		{"build/", "x/build/", ignore.Ignored},
		{"build/", "x/build", ignore.Unmatched},
		{"build", "build/a", ignore.Unmatched},
		{"/a", "x/a", ignore.Unmatched},
		{"a/*", "a/b/c", ignore.Unmatched},
		{"a/**", "a/", ignore.Unmatched},
		{"a/**", "a/b/c", ignore.Ignored},
		{"a/**/b", "a/b", ignore.Ignored},
		{"**/a/b", "x/a/a/b", ignore.Ignored},
		{"**", "x/y", ignore.Ignored},
		{"a  ", "a", ignore.Ignored},
		{`a\  `, "a ", ignore.Ignored},
		{`\#a`, "#a", ignore.Ignored},
		{"#a", "#a", ignore.Unmatched},
		{"[!a-c][[:digit:]]", "d1", ignore.Ignored},
		{"[a", "[a", ignore.Unmatched},
		{strings.Repeat("*a", 50) + "*b*", strings.Repeat("a", 250), ignore.Unmatched},
		{strings.Repeat("**/a/", 50) + "b", strings.Repeat("a/", 200) + "c", ignore.Unmatched},
	} {
		path, isDir := strings.CutSuffix(c.path, "/")
		assert.Equal(t, c.want, ignore.Parse([]byte(c.patterns)).Match(path, isDir), "%q on %q", c.patterns, c.path)
	}
	assert.Equal(t, ignore.Unmatched, (*ignore.List)(nil).Match("a", false))
}

func TestCheck(t *testing.T) {
	for _, bad := range []string{"", "!", "/", "#a", "[a", `a\`, "a//b", "[[:nope:]]", "a\nb"} {
		assert.Error(t, ignore.Check(bad), "%q", bad)
	}
	for _, good := range []string{"a", "!a/", "/**/[]]", `\#`} {
		assert.NoError(t, ignore.Check(good), "%q", good)
	}
}

func TestMatchDoesNotAllocate(t *testing.T) {
	list := ignore.Parse([]byte("*.o\n/a/**/[bc]?\n!d/"))
	assert.Zero(t, testing.AllocsPerRun(10, func() { list.Match("a/x/y/z.go", false) }))
}
