package application_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func TestSearchFilesHonoursIgnoreFiles(t *testing.T) {
	files := map[string]string{
		".gitignore": "*.log\r\n/build/\r\n", ".git/info/exclude": "mine.go", ".git/a.go": "",
		"a.go": "", "a.log": "", "mine.go": "", "build/b.go": "", "build/b.log": "",
		"src/.gitignore": "!keep.log\n/gen.go", "src/keep.log": "", "src/other.log": "", "src/gen.go": "", "src/x/gen.go": "",
		"sub/.git/info/exclude": "# none", "sub/own.log": "", "module/.git": "gitdir: ../.git/modules/module", "module/own.log": "",
	}
	for _, allowHidden := range []bool{false, true} {
		d := newDesk(t, files, func(s *deskSettings) { s.AllowHidden = allowHidden })
		for want, request := range map[string]application.SearchFilesRequest{
			"a.go module/own.log src/keep.log src/x/gen.go sub/own.log": {Pattern: "*.{go,log}"},
			"a.go build/b.go mine.go src/gen.go src/x/gen.go":           {Pattern: "*.go", IncludeIgnored: true},
			"src/keep.log":           {Pattern: "*.log", Path: d.path("src")},
			"src/x/gen.go":           {Pattern: "x/*", Path: d.path("src")},
			"sub/own.log":            {Pattern: "/sandbox/sub/*.log"},
			"src/x":                  {Pattern: "src/?", Path: d.path("src")},
			"build/b.go build/b.log": {Pattern: "*", Path: d.path("build")},
			"a.go":                   {Pattern: "**/*.go", Exclude: []string{"src"}},
		} {
			listing, err := d.SearchFiles(t.Context(), request)
			require.NoError(t, err)
			assert.Equal(t, want, strings.ReplaceAll(listing.Text, "\n", " "))
		}
	}
}

func TestSearchContent(t *testing.T) {
	d := newDesk(t, map[string]string{"a.go": "1\n2\nhit\n4\nhit(\n6\n7\n", "a/b.md": "HIT\n", "a.png": tinyPNG + "hit"})
	for want, request := range map[string]application.SearchContentRequest{
		"a.go:3:hit\na.go:5:hit(": {Pattern: "hit"},
		"a.go:5:hit(":             {Pattern: "hit(", Literal: true, Path: d.path("a.go")},
		"a.go-2-2\na.go:3:hit\na.go-4-4\na.go:5:hit(\na.go-6-6": {Pattern: "hit", Context: 1},
		"a/b.md\na.go": {Pattern: "hit", IgnoreCase: true, FilesOnly: true, Context: 2},
		"a/b.md:1:HIT": {Pattern: "(?i)hit", Glob: "*.md"},
		"a/b.md":       {Pattern: "(?i)hit", Glob: "!*.go", FilesOnly: true},
	} {
		listing, err := d.SearchContent(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, want, listing.Text)
	}
	for _, request := range []application.SearchContentRequest{{Pattern: "hit("}, {Pattern: "a", Glob: "{"}, {Pattern: "a", Encoding: "klingon"}} {
		_, err := d.SearchContent(t.Context(), request)
		assert.ErrorIs(t, err, domain.InvalidArgument, "%+v", request)
	}
}

func TestSearchesShowNothingThatThePolicyHides(t *testing.T) {
	d := newDesk(t, map[string]string{"open": "key", ".env": "key", "dir/id_rsa": "key", ".ssh/config": "key", "blob": "key\x00\x00\x01"})
	d.disk.PutLink("note.txt", ".env")
	d.disk.PutLink("dangling", "nowhere")
	d.disk.PutSpecial("fifo")
	listing, err := d.SearchContent(t.Context(), application.SearchContentRequest{Pattern: "key", IncludeIgnored: true})
	require.NoError(t, err)
	assert.Equal(t, application.Listing{Text: "open:1:key", Count: 1, Withheld: 3, Binary: 1}, listing)

	listing, err = d.SearchFiles(t.Context(), application.SearchFilesRequest{Pattern: "{.*,id_*,config}"})
	require.NoError(t, err)
	assert.Equal(t, application.Listing{Withheld: 3}, listing)

	for _, path := range []string{"note.txt", ".ssh", "fifo"} {
		_, err = d.SearchContent(t.Context(), application.SearchContentRequest{Pattern: "key", Path: d.path(path)})
		assert.ErrorIs(t, err, domain.Forbidden, path)
	}
}

func TestSearchFindsAMatchPastALongLine(t *testing.T) {
	d := newDesk(t, map[string]string{"min.js": strings.Repeat("x", 200<<10) + "hit\nhit\n"})
	listing, err := d.SearchContent(t.Context(), application.SearchContentRequest{Pattern: "hit"})
	require.NoError(t, err)
	assert.Regexp(t, `^min.js:1:x{500,1000}hit\nmin.js:2:hit$`, listing.Text)
	assert.Equal(t, 1, listing.Clipped)
}

func TestPagingGivesEveryItemOnce(t *testing.T) {
	files := map[string]string{}
	for i := range 150 {
		files[fmt.Sprintf("entry-with-a-long-name-%d/f", i)] = strings.Repeat("miss\nmiss\nmiss\nhit\n", i%5)
	}
	files["entry-with-a-long-name-7/many"] = strings.Repeat("hit, and more than a searcher holds back for its turn\n", 1000)
	const whole, small = 4 << 20, 2500
	for name, list := range map[string]func(d *desk, offset int) (application.Listing, error){
		"list": func(d *desk, offset int) (application.Listing, error) {
			return d.List(t.Context(), application.ListRequest{SortBy: "size", Offset: offset})
		},
		"tree": func(d *desk, offset int) (application.Listing, error) {
			return d.Tree(t.Context(), application.TreeRequest{Depth: 1, Offset: offset})
		},
		"files": func(d *desk, offset int) (application.Listing, error) {
			return d.SearchFiles(t.Context(), application.SearchFilesRequest{Pattern: "*", Offset: offset})
		},
		"content": func(d *desk, offset int) (application.Listing, error) {
			return d.SearchContent(t.Context(), application.SearchContentRequest{Pattern: "hit", Context: 1, Offset: offset})
		},
		"files with content": func(d *desk, offset int) (application.Listing, error) {
			return d.SearchContent(t.Context(), application.SearchContentRequest{Pattern: "hit", FilesOnly: true, Offset: offset})
		},
	} {
		t.Run(name, func(t *testing.T) {
			large := newDesk(t, files, outputOf(whole))
			narrow := newDesk(t, nil, outputOf(small), func(s *deskSettings) { s.files = large.disk })
			want := large.everyLine(whole, func(offset int) (application.Listing, error) { return list(large, offset) })
			require.Greater(t, len(strings.Join(want, "")), small)
			assert.Equal(t, want, narrow.everyLine(small, func(offset int) (application.Listing, error) { return list(narrow, offset) }))
		})
	}
}

// troubledDisk lets a test step in whenever a directory is listed or a file is opened.
type troubledDisk struct {
	port.FileSystem
	before func(path string) error
}

func troubledBy(before func(path string) error) func(*deskSettings) {
	return func(s *deskSettings) { s.files = troubledDisk{s.files, before} }
}

func (d troubledDisk) Names(dir domain.RelativePath) ([]domain.Entry, error) {
	if err := d.before(dir.String()); err != nil {
		return nil, err
	}
	return d.FileSystem.Names(dir)
}

func (d troubledDisk) Open(path domain.RelativePath) (port.File, error) {
	if err := d.before(path.String()); err != nil {
		return nil, err
	}
	return d.FileSystem.Open(path)
}

func manyHits(count int) map[string]string {
	files := map[string]string{}
	for i := range count {
		files[fmt.Sprintf("d%04d/f", i)] = "hit"
	}
	return files
}

func TestSearchGoesOnPastWhatItCannotRead(t *testing.T) {
	d := newDesk(t, manyHits(3), troubledBy(func(path string) error {
		if path == "d0000" || path == "d0001/f" {
			return domain.PermissionDenied.Errorf("no")
		}
		return nil
	}))
	listing, err := d.SearchContent(t.Context(), application.SearchContentRequest{Pattern: "hit"})
	require.NoError(t, err)
	assert.Equal(t, application.Listing{Text: "d0002/f:1:hit", Count: 1, Unreadable: 2}, listing)
	_, err = d.SearchContent(t.Context(), application.SearchContentRequest{Pattern: "hit", Path: d.path("d0000")})
	assert.ErrorIs(t, err, domain.PermissionDenied)
}

func TestTheDeadlineGivesLabelledPartialResults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The slow directory is an only child, so no helper lists it: waiting on a lock would stop the fake clock.
		files := manyHits(100)
		files["d0050/slow/f"] = "hit"
		d := newDesk(t, files, func(s *deskSettings) { s.Timeout = time.Minute }, troubledBy(func(path string) error {
			if path == "d0050/slow" {
				time.Sleep(time.Hour)
			}
			return nil
		}))
		content, contentErr := d.SearchContent(t.Context(), application.SearchContentRequest{Pattern: "hit"})
		paths, pathsErr := d.SearchFiles(t.Context(), application.SearchFilesRequest{Pattern: "f"})
		tree, treeErr := d.Tree(t.Context(), application.TreeRequest{})
		require.NoError(t, errors.Join(contentErr, pathsErr, treeErr))
		for _, listing := range []application.Listing{content, paths, tree} {
			assert.True(t, listing.TimedOut)
			assert.True(t, strings.HasPrefix(listing.Text, "d0000/"))
			assert.Contains(t, listing.StoppedAt.String(), "d00")
			assert.Less(t, strings.Count(listing.Text, "f"), len(files))
		}
	})
}

func TestALongSearchReportsProgressAndStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var visits atomic.Int64
	d := newDesk(t, manyHits(1000), troubledBy(func(string) error {
		visits.Add(1)
		return nil
	}))
	ctx = guard.WithCaller(ctx, guard.Caller{Progress: func(string) { cancel() }})
	_, err := d.SearchContent(ctx, application.SearchContentRequest{Pattern: "hit"})
	require.ErrorIs(t, err, context.Canceled)
	assert.Less(t, visits.Load(), int64(10))
}

func TestAPanicInASearcherReachesTheCaller(t *testing.T) {
	d := newDesk(t, manyHits(100), troubledBy(func(path string) error {
		if path == "d0020/f" {
			panic("a fault")
		}
		return nil
	}))
	assert.Panics(t, func() { _, _ = d.SearchContent(t.Context(), application.SearchContentRequest{Pattern: "hit"}) })
}
