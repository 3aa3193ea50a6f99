//go:build windows

package osfs

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func TestWindowsSpellingsOfAPathInside(t *testing.T) {
	r := newRepository(t)
	root := r.Root()
	for _, raw := range []string{`dir\a`, `.\dir/a\`, root + `\dir\a`, filepath.ToSlash(root) + "/dir/a", strings.ToUpper(root) + `\dir\a`, strings.ToLower(root) + `\dir\a`, `\\?\` + root + `\dir\a`} {
		p, err := r.Locate(raw)
		require.NoError(t, err, raw)
		assert.Equal(t, "dir/a", p.String(), raw)
	}
	assert.True(t, r.sandbox.IsWithinSandbox(strings.ToUpper(root)+`\a`))
}

func TestWindowsSpellingsOfAPathOutside(t *testing.T) {
	r := newRepository(t)
	root := r.Root()
	for _, raw := range []string{
		`..\a`, `dir\..\..\a`, `\a`, root[2:] + `\a`, root[:2], root[:2] + "a", "Q" + root[1:], root + `-other\a`, root + `\..\a`,
		`\\host\share\a`, `\\?\UNC\host\share\a`, `\\.\NUL`, `\\.\pipe\a`,
	} {
		assert.ErrorIs(t, errorOf(r.Locate(raw)), domain.Forbidden, raw)
	}
}

func TestAlternateDataStreamsAreRefused(t *testing.T) {
	r := newRepository(t)
	put(t, r, ".env", "secret")
	for _, raw := range []string{".env::$DATA", ".env:stream", "dir::$INDEX_ALLOCATION/a"} {
		assert.ErrorIs(t, errorOf(r.Locate(raw)), domain.Forbidden, raw)
		assert.ErrorIs(t, errorOf(r.Resolve(at(raw))), domain.Forbidden, raw)
		assert.ErrorIs(t, create(r, at(raw), "x"), domain.Forbidden, raw)
	}
}

func TestResolveGivesTheStoredCase(t *testing.T) {
	r := newRepository(t)
	put(t, r, "Docs/ReadMe.md", "")
	for asked, want := range map[string]string{"DOCS/readme.MD": "Docs/ReadMe.md", "docs/New/File": "Docs/New/File"} {
		entry, err := r.Resolve(at(asked))
		require.NoError(t, err)
		assert.Equal(t, at(want), entry.Path)
	}
	assert.ErrorIs(t, create(r, at("docs/README.md"), ""), domain.AlreadyExists)
	assert.Equal(t, r.Root(), openSandbox(t, strings.ToUpper(r.Root())).SandboxRoot(), "one root has one history")
}

func TestResolveGivesTheLongName(t *testing.T) {
	r := newRepository(t)
	long := put(t, r, "private folder/.env.production", "secret")
	buffer := make([]uint16, windows.MAX_PATH)
	_, err := windows.GetShortPathName(windows.StringToUTF16Ptr(long), &buffer[0], windows.MAX_PATH)
	require.NoError(t, err)
	names := strings.Split(windows.UTF16ToString(buffer), `\`)
	short := strings.Join(names[len(names)-2:], "/")
	if !strings.Contains(short, "~") {
		t.Skip("this volume keeps no short names")
	}
	entry, err := r.Resolve(at(short))
	require.NoError(t, err)
	assert.Equal(t, at("private folder/.env.production"), entry.Path)
}

func TestNoOtherNameReachesAFileOrADevice(t *testing.T) {
	r := newRepository(t)
	put(t, r, ".env", "secret")
	for _, name := range []string{".env.", ".env ", ".env. .", ".en?", ".e*", ".en>", `.\.env`, "NUL", "con", "COM1", "aux.txt"} {
		entry, err := r.Resolve(at(name))
		require.NoError(t, err, name)
		if entry.Kind != domain.Missing {
			assert.Equal(t, at(".env"), entry.Path, name)
		}
	}
}

func TestJunctionsAreLinks(t *testing.T) {
	r := newRepository(t)
	for name, target := range map[string]string{"in": put(t, r, "dir/a", "A"), "out": put(t, r, "../outside/a", "canary")} {
		_ = exec.Command("cmd", "/c", "mklink", "/J", filepath.Join(r.Root(), name), filepath.Dir(target)).Run()
		if _, err := os.Readlink(filepath.Join(r.Root(), name)); err != nil {
			t.Skip("needs junctions")
		}
		assert.ErrorIs(t, errorOf(r.Open(at(name+"/a"))), domain.Forbidden)
	}
	entry, err := r.Resolve(at("in/a"))
	require.NoError(t, err)
	assert.Equal(t, at("dir/a"), entry.Path)
	assert.ErrorIs(t, errorOf(r.Resolve(at("out/a"))), domain.Forbidden)
	require.NoError(t, r.RemoveAll(at("out")))
	assert.FileExists(t, filepath.Join(r.Root(), "../outside/a"))
}

func TestAFileThatAnotherProgramHoldsIsAConflict(t *testing.T) {
	r := newRepository(t)
	held, err := os.Open(put(t, r, "a", "old")) // Go opens it without FILE_SHARE_DELETE, as most programs do
	require.NoError(t, err)
	defer held.Close()
	put(t, r, "new", "new")
	assert.ErrorIs(t, r.Replace(at("new"), at("a")), domain.Conflict)
	assert.ErrorIs(t, r.Remove(at("a")), domain.Conflict)
	assert.ErrorIs(t, r.HardLink(at("a"), at("b")), domain.Conflict)
	content, err := read(r, at("a"))
	require.NoError(t, err)
	assert.Equal(t, "old", content)

	go held.Close() // as a virus scanner soon does
	require.NoError(t, r.Replace(at("new"), at("a")))
}
