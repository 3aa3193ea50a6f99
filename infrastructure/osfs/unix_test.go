//go:build linux || darwin

package osfs

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// newStepwiseRepository opens paths as macOS does, and as Linux does without openat2.
func newStepwiseRepository(t testing.TB) *Repository {
	r := newRepository(t)
	r.driver.stepwise = true
	return r
}

func link(t testing.TB, r *Repository, path, target string) string {
	t.Helper()
	path = filepath.Join(r.Root(), path)
	require.NoError(t, os.Symlink(target, path))
	return path
}

func TestStepwiseRepository(t *testing.T) {
	porttest.FileSystem(t, func(t *testing.T) port.FileSystem { return newStepwiseRepository(t) })
}

func TestARootInALoopCannotBeCanonicalised(t *testing.T) {
	requireBadRoot(t, link(t, newRepository(t), "loop", "loop"), "cannot be canonicalised")
}

func TestARootReachedThroughALinkHasTwoSpellings(t *testing.T) {
	direct := newRepository(t)
	put(t, direct, "a", "A")
	alias := link(t, direct, "../alias", "box")
	link(t, direct, "by-alias", alias+"/a")
	r := NewRepository(openSandbox(t, alias))
	assert.Equal(t, direct.Root(), r.Root())
	for _, raw := range []string{alias + "/a", direct.Root() + "/a", "by-alias"} {
		p, err := r.Locate(raw)
		require.NoError(t, err)
		entry, err := r.Resolve(p)
		require.NoError(t, err)
		assert.Equal(t, at("a"), entry.Path)
	}
}

func TestALinkMayLeaveTheRootIfItComesBack(t *testing.T) {
	r := newRepository(t)
	put(t, r, "dir/a", "A")
	link(t, r, "there", link(t, r, "../back", "box/dir"))
	entry, err := r.Resolve(at("there/a"))
	require.NoError(t, err)
	assert.Equal(t, at("dir/a"), entry.Path)
}

func TestEveryWayOutsideLooksTheSame(t *testing.T) {
	r := newRepository(t)
	file := put(t, r, "../file", "")
	locked := filepath.Dir(put(t, r, "../locked/a", ""))
	require.NoError(t, os.Chmod(locked, 0))
	t.Cleanup(func() { _ = os.Chmod(locked, 0o755) })
	loop := link(t, r, "../loop", "loop")
	back := link(t, r, "../back", "box/link")
	for _, target := range []string{file, file + "/", file + "/beneath", file + "-missing", locked, locked + "/a", loop, back, file + "/../box"} {
		path := link(t, r, "link", target)
		assert.EqualError(t, errorOf(r.Resolve(at("link"))), `forbidden: "link" leads outside the sandbox`, target)
		assert.ErrorIs(t, errorOf(r.sandbox.ResolvePath(at("link"))), domain.Forbidden)
		require.NoError(t, os.Remove(path))
	}
}

func TestSpecialFilesAreListedButNeverOpened(t *testing.T) {
	r := newRepository(t)
	t.Chdir(r.Root()) // a socket's path must be short
	require.NoError(t, unix.Mkfifo("fifo", 0o644))
	socket, err := net.Listen("unix", "socket")
	require.NoError(t, err)
	defer socket.Close()
	entries, err := r.Names(domain.RelativePath{})
	require.NoError(t, err)
	assert.Equal(t, []domain.Entry{{Path: at("fifo"), Kind: domain.Special}, {Path: at("socket"), Kind: domain.Special}}, entries)
	for _, entry := range entries {
		assert.ErrorIs(t, errorOf(r.Open(entry.Path)), domain.Forbidden)
		assert.ErrorIs(t, r.Append(entry.Path, strings.NewReader("x")), domain.Forbidden)
		assert.ErrorIs(t, errorOf(r.List(entry.Path)), domain.FileNotFound)
		assert.NoError(t, errorOf(r.Create(at("like "+entry.Path.Name()), strings.NewReader(""), port.Attributes{Like: entry.Path})))
	}
	requireBadRoot(t, "fifo", "is not a directory")
}

func TestNamesThatCouldNotBeCreatedStayUsable(t *testing.T) {
	r := newRepository(t)
	for _, name := range []string{"a:b?", `back\slash`, "dot.", "PROGRA~1", "line\nbreak", "NUL"} {
		put(t, r, name+"/"+name, name)
		entry, err := r.Resolve(at(name + "/" + name))
		require.NoError(t, err)
		content, err := read(r, entry.Path)
		require.NoError(t, err)
		assert.Equal(t, name, content)
	}
}

func TestTreesDeeperThanOnePathCanNameAreReached(t *testing.T) {
	r := newRepository(t)
	var p domain.RelativePath
	for range 25 {
		p = p.Child(strings.Repeat("d", 200))
		require.NoError(t, r.Mkdir(p))
	}
	require.NoError(t, create(r, p.Child("a"), "deep"))
	entries, err := r.List(p)
	require.NoError(t, err)
	assert.EqualValues(t, 4, entries[0].Size)
	assert.NoError(t, r.RemoveAll(at(strings.Repeat("d", 200))))
}

func TestANewFileTakesAfterItsModel(t *testing.T) {
	r := newRepository(t)
	model := put(t, r, "model", "")
	if unix.Setxattr(model, "user.origin", []byte("camera"), 0) != nil {
		t.Skip("this file system keeps no extended attributes")
	}
	_ = os.Chown(model, 1234, 5678) // only the superuser may, and is then the one who can keep it
	require.NoError(t, errorOf(r.Create(at("new"), strings.NewReader("x"), port.Attributes{Mode: 0o444, ExactMode: true, Like: at("model")})))

	fresh := filepath.Join(r.Root(), "new")
	value, err := sized(func(buffer []byte) (int, error) { return unix.Getxattr(fresh, "user.origin", buffer) })
	require.NoError(t, err)
	assert.Equal(t, "camera", string(value))
	var want, got unix.Stat_t
	require.NoError(t, unix.Stat(model, &want))
	require.NoError(t, unix.Stat(fresh, &got))
	assert.Equal(t, []uint32{want.Uid, want.Gid}, []uint32{got.Uid, got.Gid})
}

func TestAnAliasGivesWayToTheStoredName(t *testing.T) {
	names := []listed{{name: ".env"}, {name: "Cafe\u0301"}, {name: "a"}, {name: "other"}}
	for asked, c := range map[string]struct{ sameFile, want string }{
		"a":     {".env a", "a"},
		"A":     {".env a", "a"},
		"CAFÉ":  {".env Cafe\u0301", "Cafe\u0301"},
		"ENV~1": {".env", ".env"},
	} {
		got, err := pickName(asked, names, func(name string) bool { return strings.Contains(" "+c.sameFile+" ", " "+name+" ") })
		require.NoError(t, err)
		assert.Equal(t, c.want, got, asked)
	}
	assert.ErrorIs(t, errorOf(pickName("gone", names, func(string) bool { return false })), errLink)
}
