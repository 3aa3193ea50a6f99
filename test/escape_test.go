package test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

const outsideCanary = "the canary outside the root"

// usesOfPath returns a call for every place where a file tool takes a path.
func usesOfPath(path string) map[string][]harness.Args {
	at := harness.Args{"path": path}
	ends := []harness.Args{
		{"source": path, "destination": "taken", "overwrite": true},
		{"source": "inside.txt", "destination": path, "overwrite": true},
		{"source": "folder", "destination": path, "overwrite": true},
	}
	return map[string][]harness.Args{
		"read_file": {at}, "read_media_file": {at}, "get_file_info": {at}, "exists": {at}, "list_directory": {at}, "directory_tree": {at},
		"search_files":   {{"path": path, "pattern": "*"}},
		"search_content": {{"path": path, "pattern": "canary"}},
		"write_file":     {{"path": path, "content": "x"}},
		"append_file":    {{"path": path, "content": "x"}},
		"edit_file": {replacing(path, "canary", "x"), {"path": "inside.txt", "edits": []harness.Args{
			{"oldText": "inside", "newText": "x"}, {"path": path, "oldText": "canary", "newText": "x"},
		}}},
		"create_directory": {at}, "copy_file": ends,
		"delete_file": {at}, "delete_directory": {{"path": path, "recursive": true}}, "move_file": ends,
	}
}

// boxBesideACanary has a sibling whose name starts with the root's.
func boxBesideACanary(t *testing.T) *harness.Box {
	return harness.New(t).Write("inside.txt", "inside").Write("folder/a.txt", "a").Write("../box-other/n.txt", outsideCanary)
}

func assertNoWayOut(t *testing.T, b *harness.Box, paths ...string) {
	s, inside, outside := b.Serve(), b.Snapshot("."), b.Snapshot("../box-other")
	for _, path := range paths {
		for _, spelling := range []string{path, path + "/"} {
			for tool, calls := range usesOfPath(spelling) {
				for _, args := range calls {
					s.Fails("forbidden", tool, args)
				}
			}
			several := s.OK("read_multiple_files", harness.Args{"paths": []string{spelling}}).Text
			assert.Contains(t, several, "forbidden: ")
			assert.NotContains(t, several, b.Dir)
		}
	}
	assert.Equal(t, inside, b.Snapshot("."))
	assert.Equal(t, outside, b.Snapshot("../box-other"))
}

func TestNoWayOutByName(t *testing.T) {
	b := boxBesideACanary(t)
	assertNoWayOut(t, b, "..", "../box-other", "../box-other/n.txt", "../box-other/new.txt", "folder/../../box-other/n.txt", `..\box-other\n.txt`,
		b.Dir, b.Path("../box-other"), b.Path("../box-other/n.txt"), b.Path("../box-other/new.txt"), b.Root+"/../box-other/n.txt")
}

func TestNoWayOutThroughALink(t *testing.T) {
	b := boxBesideACanary(t)
	b.Symlink("../box-other", "relative").Symlink(b.Path("../box-other"), "absolute").Symlink("relative", "chain").Symlink("../nowhere", "dangling")
	assertNoWayOut(t, b, "relative/n.txt", "relative/new.txt", "relative/new/deep.txt", "absolute/n.txt", "chain/n.txt", "dangling/new.txt")
}

func TestALinkThatLeadsOutIsNeverFollowed(t *testing.T) {
	for _, target := range []string{"../box-other/n.txt", "../box-other", "../box-other/new.txt"} {
		b := boxBesideACanary(t)
		s, outside := b.Serve(), b.Snapshot("../box-other")
		for _, spelling := range []string{"link", "link/"} {
			for tool, calls := range usesOfPath(spelling) {
				for _, args := range calls {
					require.NoError(t, errors.Join(os.RemoveAll(b.Path("link")), os.RemoveAll(b.Path("taken"))))
					b.Write("inside.txt", "inside").Write("folder/a.txt", "a").Symlink(target, "link")
					if tool == "delete_file" || tool == "delete_directory" || tool == "move_file" || args["destination"] == spelling {
						s.Call(tool, args) // these act on the link itself
					} else {
						s.Fails("forbidden", tool, args)
					}
					require.Equal(t, outside, b.Snapshot("../box-other"), "%s %v", tool, args)
				}
			}
		}
	}
}

func TestWalksDoNotFollowLinksOut(t *testing.T) {
	b := boxBesideACanary(t).Symlink("../../box-other", "folder/out").Symlink("../../box-other/n.txt", "folder/file.txt")
	s, outside := b.Serve(), b.Snapshot("../box-other")
	assert.NotContains(t, s.OK("directory_tree", nil).Text, "n.txt")
	assert.Empty(t, s.OK("search_files", harness.Args{"pattern": "n.txt"}).Text)
	assert.Empty(t, s.OK("search_content", harness.Args{"pattern": "canary"}).Text)
	s.Call("copy_file", harness.Args{"source": "folder", "destination": "copy"})
	assert.NotContains(t, fmt.Sprint(b.Snapshot(".")), outsideCanary)
	s.OK("delete_directory", harness.Args{"path": "folder", "recursive": true})
	assert.Equal(t, outside, b.Snapshot("../box-other"))
}

// MCP_TEST_RACES sets the number of calls, which CI raises to 10,000.
func TestNoWayOutWhileADirectoryIsSwappedForALink(t *testing.T) {
	calls, err := strconv.Atoi(cmp.Or(os.Getenv("MCP_TEST_RACES"), "1000"))
	require.NoError(t, err)
	b := boxBesideACanary(t).Write("door/n.txt", "inside").Symlink("../box-other", "link")
	s, outside := b.Serve("--allow-directory-ops=false"), b.Snapshot("../box-other")

	ctx, stop := context.WithCancel(t.Context())
	var swapper sync.WaitGroup
	defer swapper.Wait()
	defer stop()
	swapper.Go(func() {
		for ctx.Err() == nil {
			for _, step := range [][2]string{{"door", "parked"}, {"link", "door"}, {"door", "link"}, {"parked", "door"}} {
				_ = os.Rename(b.Path(step[0]), b.Path(step[1]))
			}
		}
	})
	codes := map[string]int{}
	for i := range calls / 2 {
		read := s.Call("read_file", harness.Args{"path": "door/n.txt"})
		require.NotContains(t, read.Text, outsideCanary)
		codes[read.Code]++
		codes[s.Call("write_file", harness.Args{"path": "door/n.txt", "content": strconv.Itoa(i)}).Code]++
	}
	assert.Equal(t, outside, b.Snapshot("../box-other"))
	assert.Positive(t, codes[""], "no call met the directory: %v", codes)
	assert.Positive(t, codes["forbidden"], "no call met the link: %v", codes)
	assert.Zero(t, codes["internal"], codes)
}
