package test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func TestWindowsSpellingsNameOneFileAndPassNoRule(t *testing.T) {
	b := harness.New(t).Write("Docs/a.md", "old").Write(".env", "secret")
	s := b.Serve("--profile=project")
	s.OK("write_file", harness.Args{"path": strings.ToUpper(b.Path("docs/a.md")), "content": "new"})
	assert.Equal(t, "new", s.OK("read_file", harness.Args{"path": `docs\A.md`}).Text)
	assert.Contains(t, b.Snapshot("."), "Docs/a.md", "a rewrite keeps the name's case")

	short := make([]uint16, windows.MAX_PATH)
	_, err := windows.GetShortPathName(windows.StringToUTF16Ptr(b.Path(".env")), &short[0], windows.MAX_PATH)
	require.NoError(t, err)
	shortPath := windows.UTF16ToString(short)
	for _, path := range []string{".ENV", ".env::$DATA", shortPath[strings.LastIndex(shortPath, `\`)+1:]} {
		s.Fails("forbidden", "read_file", harness.Args{"path": path})
		s.Fails("forbidden", "delete_file", harness.Args{"path": path})
	}
	s.Fails("invalid_path", "write_file", harness.Args{"path": "NUL", "content": "lost"})
}

func TestWindowsFileHeldOpenIsAConflictAndStaysWhole(t *testing.T) {
	b := harness.New(t).Write("a.txt", "old")
	s, before := b.Serve(), b.Snapshot(".")
	held, err := os.Open(b.Path("a.txt"))
	require.NoError(t, err)
	defer held.Close()
	s.Fails("conflict", "write_file", harness.Args{"path": "a.txt", "content": "new"})
	s.Fails("conflict", "delete_file", harness.Args{"path": "a.txt"})
	assert.Equal(t, "old", b.Read("a.txt"))

	require.NoError(t, held.Close())
	s.OK("write_file", harness.Args{"path": "a.txt", "content": "new"})
	s.OK("undo", nil)
	assert.Equal(t, before, b.Snapshot("."))
}
