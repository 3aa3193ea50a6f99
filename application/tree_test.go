package application_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func TestList(t *testing.T) {
	d := newDesk(t, map[string]string{"a.txt": "a", "b/c": "", "big": strings.Repeat("x", 2048), "two\nlines": "", ".env": ""})
	d.disk.PutLink("dangling", "nowhere")
	d.disk.PutSpecial("fifo")
	listing, err := d.List(t.Context(), application.ListRequest{})
	require.NoError(t, err)
	assert.Regexp(t, strings.ReplaceAll(`^\[FILE\] a.txt  1 B  @
\[DIR\] b  -  @
\[FILE\] big  2 KB  @
\[LINK\] dangling  -  @
\[FILE\] fifo  special  @
\[FILE\] "two\\nlines"  0 B  @$`, "@", `[-\d]+T[:\d]+Z`), listing.Text)
	assert.Equal(t, []int{6, 1}, []int{listing.Count, listing.Withheld})

	d.disk.Put("newest", "")
	for sortBy, first := range map[string]string{"size": "[FILE] big ", "modified": "[FILE] newest "} {
		listing, err = d.List(t.Context(), application.ListRequest{SortBy: sortBy})
		require.NoError(t, err)
		assert.True(t, strings.HasPrefix(listing.Text, first), listing.Text)
	}
	for _, request := range []application.ListRequest{{SortBy: "colour"}, {Offset: -1}, {Path: d.path("a.txt")}} {
		_, err = d.List(t.Context(), request)
		assert.ErrorIs(t, err, domain.InvalidArgument, "%+v", request)
	}
}

func TestTree(t *testing.T) {
	d := newDesk(t, map[string]string{".gitignore": "out/", "out/x": "", "src/a/deep.go": "", "src/b.go": "", "z.md": ""})
	d.disk.PutDir("empty")
	d.disk.PutLink("loop", ".")
	for want, request := range map[string]application.TreeRequest{
		"empty/\nloop (link)\nsrc/\n  a/\n    deep.go\n  b.go\nz.md": {},
		"empty/ …\nloop (link)\nout/ …\nsrc/ …\nz.md":                {Depth: 1, IncludeIgnored: true},
		"b.go": {Path: d.path("src"), Exclude: []string{"a"}},
	} {
		listing, err := d.Tree(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, want, listing.Text)
		assert.Zero(t, listing.Depth)
	}
	for _, request := range []application.TreeRequest{{Depth: -1}, {Exclude: []string{"["}}, {Path: d.path("z.md")}} {
		_, err := d.Tree(t.Context(), request)
		assert.ErrorIs(t, err, domain.InvalidArgument, "%+v", request)
	}
}

func TestNodeModulesDoesNotCrowdTheProjectOutOfATree(t *testing.T) {
	for _, packages := range []int{60, 90, 2000} {
		files := map[string]string{"package.json": "", "src/app/pages/home/index.ts": "", "test/app.test.ts": ""}
		for i := range packages {
			files[fmt.Sprintf("node_modules/package-%d/lib/index.js", i)] = ""
		}
		d := newDesk(t, files, outputOf(2000), func(s *deskSettings) { s.Rebuildable = []string{"node_modules"} })
		listing, err := d.Tree(t.Context(), application.TreeRequest{})
		require.NoError(t, err)
		assert.LessOrEqual(t, len(listing.Text), 2000)
		assert.Contains(t, listing.Text, "package.json\nsrc/\n  app/\n    pages/\n      home/\n        index.ts\ntest/\n  app.test.ts", packages)
		assert.Contains(t, listing.Text, "/ …")
		assert.NotZero(t, listing.Depth)
		assert.Zero(t, listing.Next)
	}
}

func TestACutTreeHasShallowLevelsAndSmallDirectories(t *testing.T) {
	files := map[string]string{"a/b/c/d/e/f/g": "", "z/y": ""}
	for i := range 50 {
		files[fmt.Sprint("huge/", i)] = ""
	}
	listing, err := newDesk(t, files, outputOf(55)).Tree(t.Context(), application.TreeRequest{})
	require.NoError(t, err)
	assert.Equal(t, application.Listing{Text: "a/\n  b/\n    c/ …\nhuge/ …\nz/\n  y", Count: 6, Depth: 1}, listing)
}
