package osfs

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// newRepository opens a root named "box" in a directory of its own, which stands for the outside.
func newRepository(t testing.TB) *Repository {
	t.Helper()
	root := filepath.Join(t.TempDir(), "box")
	require.NoError(t, os.Mkdir(root, 0o755))
	return NewRepository(openSandbox(t, root))
}

func openSandbox(t testing.TB, root string) *PathSandbox {
	t.Helper()
	sandbox, err := NewPathSandbox(root)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, sandbox.Close()) })
	return sandbox
}

func at(path string) (p domain.RelativePath) {
	for _, name := range strings.Split(path, "/") {
		p = p.Child(name)
	}
	return p
}

// put writes a file by its path from the root, which may lead outside, and returns its host path.
func put(t testing.TB, r *Repository, path, content string) string {
	t.Helper()
	path = filepath.Join(r.Root(), path)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func read(r *Repository, p domain.RelativePath) (string, error) {
	file, err := r.Open(p)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.NewSectionReader(file, 0, file.Entry().Size))
	return string(content), err
}

func create(r *Repository, p domain.RelativePath, content string) error {
	_, err := r.Create(p, strings.NewReader(content), port.Attributes{Mode: 0o644})
	return err
}

func errorOf[T any](_ T, err error) error { return err }

func TestRepository(t *testing.T) {
	porttest.FileSystem(t, func(t *testing.T) port.FileSystem { return newRepository(t) })
}

func TestAClosedRepositorySaysSo(t *testing.T) {
	r := newRepository(t)
	put(t, r, "dir/a", "A")
	require.NoError(t, r.sandbox.Close())
	assert.ErrorIs(t, errorOf(r.Stat(at("dir"))), domain.Unavailable)
	assert.ErrorIs(t, errorOf(r.Open(at("dir/a"))), domain.Unavailable)
}

func TestListsMoreThanOneBufferOfNames(t *testing.T) {
	r := newRepository(t)
	const count = 1200
	for i := range count {
		put(t, r, strconv.Itoa(i)+strings.Repeat("n", 100), "")
	}
	names, err := r.Names(domain.RelativePath{})
	require.NoError(t, err)
	assert.Len(t, names, count)
}

func TestANameTooLongIsMissingAndCannotBeCreated(t *testing.T) {
	r, long := newRepository(t), at(strings.Repeat("n", 300))
	entry, err := r.Resolve(long)
	require.NoError(t, err)
	assert.Equal(t, domain.Missing, entry.Kind)
	assert.ErrorIs(t, create(r, long, ""), domain.InvalidPath)
}

func TestCreationTimeIsUnknownOrRight(t *testing.T) {
	r := newRepository(t)
	put(t, r, "a", "")
	entry, err := r.Stat(at("a"))
	require.NoError(t, err)
	if entry.Created.IsZero() {
		t.Skip("this file system keeps no creation time")
	}
	assert.WithinDuration(t, time.Now(), entry.Created, time.Hour)
}

func TestFreeSpace(t *testing.T) {
	free, err := newRepository(t).FreeSpace()
	require.NoError(t, err)
	assert.Positive(t, free)
}

func BenchmarkRepository(b *testing.B) {
	r := newRepository(b)
	for i := range 500 {
		put(b, r, "src/pkg/"+strconv.Itoa(i), strings.Repeat("x", 4096))
	}
	require.NoError(b, r.Symlink(at("link"), "src/pkg"))
	dir, file, linked := at("src/pkg"), at("src/pkg/7"), at("link/7")
	for name, call := range map[string]func() error{
		"Resolve":     func() error { return errorOf(r.Resolve(file)) },
		"ResolveLink": func() error { return errorOf(r.Resolve(linked)) },
		"Read4KB":     func() error { return errorOf(read(r, file)) },
		"List500":     func() error { return errorOf(r.List(dir)) },
		"Names500":    func() error { return errorOf(r.Names(dir)) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := call(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestLongListingIsWholeAndInOrder(t *testing.T) {
	root := t.TempDir()
	const count = 700
	for i := range count {
		require.NoError(t, os.WriteFile(filepath.Join(root, fmt.Sprintf("%03d", i)), make([]byte, i), 0o644))
	}
	sandbox, err := NewPathSandbox(root)
	require.NoError(t, err)
	defer sandbox.Close()
	entries, err := NewRepository(sandbox).List(domain.RelativePath{})
	require.NoError(t, err)
	require.Len(t, entries, count)
	for i, entry := range entries {
		require.Equal(t, fmt.Sprintf("%03d %d", i, i), fmt.Sprint(entry.Path, " ", entry.Size))
	}
}
