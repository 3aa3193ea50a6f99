package application_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/sandboxtest"
)

type countedSyncs struct {
	port.FileSystem
	counts map[string]int
}

func (c countedSyncs) SyncDir(dir domain.RelativePath) error {
	c.counts[dir.String()]++
	return c.FileSystem.SyncDir(dir)
}

// On macOS each sync of a directory flushes the drive, and new files are durable only after one.
func TestAChangeOfManyFilesSyncsEachDirectoryOnce(t *testing.T) {
	counts := map[string]int{}
	s := sandboxtest.New(t, domain.Rules{AllowDelete: true, AllowDirectoryOps: true}, func(config *guard.Config) {
		config.Ports.Files = countedSyncs{config.Ports.Files, counts}
	})
	var request application.EditRequest
	for n := range 20 {
		path := domain.RelativePath{}.Child([]string{"a", "b"}[n%2]).Child(fmt.Sprint(n))
		s.Files.Put(path.String(), "old")
		request.Path, request.Edits = path, append(request.Edits, application.Edit{Path: &path, OldText: "old", NewText: "new"})
	}
	_, err := s.App.Files.Edit(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, map[string]int{"a": 1, "b": 1}, counts)

	_, err = s.App.History.Undo(t.Context(), guard.UndoRequest{})
	require.NoError(t, err)
	assert.Equal(t, map[string]int{"a": 2, "b": 2}, counts)
}
