package application_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/sandboxtest"
)

func foreignBox(t *testing.T, historySize int64) *sandboxtest.Sandbox {
	rules := domain.Rules{AllowHidden: true, AllowDirectoryOps: true, AllowBinary: true, MaxFileSize: 100, CommandSecrets: []string{".env"}}
	s := sandboxtest.New(t, rules, func(c *guard.Config) {
		c.Ports.Originals, c.Ports.History = memory.Originals{}, memory.NewHistory(historySize)
	})
	for _, name := range []string{"a", ".env", "src/.ssh/key", "src/b", ".vscode/tasks.json"} {
		s.Files.Put(name, "old\r\n")
	}
	s.Files.PutLink("alias", ".env")
	return s
}

func foreignPath(t *testing.T, name string) domain.RelativePath {
	path, err := domain.NewRelativePath(name)
	require.NoError(t, err)
	return path
}

func TestForeignReadsObeyThePolicy(t *testing.T) {
	s := foreignBox(t, 1<<20)
	for name, want := range map[string]string{".": "[.env src/.ssh]", "src": "[.ssh]", "a": "[]", "absent": "[]"} {
		withheld, err := s.App.Files.VetRead(t.Context(), foreignPath(t, name))
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprint(withheld), name)
	}
	for _, name := range []string{".env", "alias", "src/.ssh"} {
		_, err := s.App.Files.VetRead(t.Context(), foreignPath(t, name))
		assert.ErrorIs(t, err, domain.Forbidden, name)
	}
}

func TestForeignEditsObeyThePolicy(t *testing.T) {
	s := foreignBox(t, 1<<20)
	permit := func(edit guard.ForeignEdit) error {
		return s.App.Files.PermitEdits(t.Context(), "key", []guard.ForeignEdit{{Path: foreignPath(t, "src/b")}, edit})
	}
	for _, name := range []string{".env", "alias", ".vscode/tasks.json", ".git/hooks/pre-commit"} {
		assert.ErrorIs(t, permit(guard.ForeignEdit{Path: foreignPath(t, name)}), domain.Forbidden, name)
	}
	assert.ErrorIs(t, permit(guard.ForeignEdit{Path: foreignPath(t, "a"), Removes: true}), domain.Forbidden)
	assert.ErrorIs(t, permit(guard.ForeignEdit{Path: foreignPath(t, "a"), Size: 101}), domain.FileTooLarge)
	require.NoError(t, s.Files.HardLink(foreignPath(t, "a"), foreignPath(t, "twin")))
	assert.ErrorContains(t, permit(guard.ForeignEdit{Path: foreignPath(t, "a")}), "hard links")
	_, err := s.App.Files.RecordEdits(t.Context(), "key")
	assert.ErrorIs(t, err, domain.FileNotFound)
}

func TestAForeignEditRemovesNoDirectory(t *testing.T) {
	s := sandboxtest.New(t, domain.Rules{AllowDelete: true, AllowDirectoryOps: true}, func(c *guard.Config) { c.Ports.Originals = memory.Originals{} })
	s.Files.Put("src/a", "a")
	err := s.App.Files.PermitEdits(t.Context(), "key", []guard.ForeignEdit{{Path: foreignPath(t, "src"), Removes: true}})
	assert.ErrorIs(t, err, domain.InvalidArgument, "its original would lack what it holds")
}

func TestAForeignEditIsUndone(t *testing.T) {
	s := foreignBox(t, 1<<20)
	var edits []guard.ForeignEdit
	for _, name := range []string{"a", "src/b", "new/dir/c", "new/d"} {
		edits = append(edits, guard.ForeignEdit{Path: foreignPath(t, name)})
	}
	require.NoError(t, s.App.Files.PermitEdits(t.Context(), "key", edits))
	for _, name := range []string{"a", "new/dir/c", "new/d"} {
		s.Files.Put(name, "new")
	}
	change, err := s.App.Files.RecordEdits(t.Context(), "key")
	require.NoError(t, err)
	assert.Len(t, change.Steps, 5, "three files and two directories, but not the file that stayed as it was")

	_, err = s.App.History.Undo(t.Context(), guard.UndoRequest{})
	require.NoError(t, err)
	file, err := s.Files.Open(foreignPath(t, "a"))
	require.NoError(t, err)
	content, err := io.ReadAll(io.NewSectionReader(file, 0, 100))
	require.NoError(t, err)
	assert.Equal(t, "old\r\n", string(content))
	entry, err := s.Files.Stat(foreignPath(t, "new"))
	require.NoError(t, err)
	assert.Equal(t, domain.Missing, entry.Kind)
}

func TestAForeignEditSaysWhenItsOriginalDidNotFit(t *testing.T) {
	s := foreignBox(t, 2)
	require.NoError(t, s.App.Files.PermitEdits(t.Context(), "key", []guard.ForeignEdit{{Path: foreignPath(t, "a")}}))
	s.Files.Put("a", "new")
	change, err := s.App.Files.RecordEdits(t.Context(), "key")
	require.NoError(t, err)
	assert.True(t, change.TooLarge)
}
