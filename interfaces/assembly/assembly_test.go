package assembly_test

import (
	"context"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
)

func replaceWith[Port any](replacement Port) func(Port) Port {
	return func(Port) Port { return replacement }
}

func TestEveryPortCanBeReplaced(t *testing.T) {
	settings := config.Default()
	settings.Root, settings.StateDir, settings.Quota = t.TempDir(), t.TempDir(), 0
	files, history, audit, report := memory.NewFileSystem(), memory.NewHistory(1<<20), memory.NewAudit(), memory.NewQuotaReport()
	isolator := memory.NewIsolator(port.Tier{Name: "fake", Masks: true}, func(context.Context, port.Launch) port.Exit {
		files.Put("made", "by a command")
		return port.Exit{}
	})
	python := memory.NewPython(map[string]memory.PythonFunction{
		"__main__": func(context.Context, *memory.PythonScope, json.RawMessage) (string, *port.PythonError) {
			return `"fake"`, nil
		},
	})
	box, err := assembly.Open(t.Context(), settings, assembly.Options{Wrap: assembly.Wrappers{
		Files: replaceWith[port.FileSystem](files), Index: replaceWith[port.Index](memory.NewIndex(files)), Report: replaceWith[port.QuotaReport](report),
		History: replaceWith[port.History](history), Journal: replaceWith[port.Journal](memory.NewJournal()), Audit: replaceWith[port.Audit](audit),
		Isolator: replaceWith[port.Isolator](isolator), Python: replaceWith[port.Python](python),
	}})
	require.NoError(t, err)

	ran, err := box.App.Commands.Run(t.Context(), application.CommandRequest{Script: "./work"})
	require.NoError(t, err)
	recorded, err := history.Change(ran.Change.ID)
	require.NoError(t, err)
	assert.Equal(t, "made", recorded.Steps[0].Path.String())
	assert.Len(t, report.Touched(), 1)
	result, err := box.App.Python.Run(t.Context(), application.PythonRequest{Source: application.PythonSource{Code: "1"}})
	require.NoError(t, err)
	assert.JSONEq(t, `"fake"`, string(result.Value))
	assert.Len(t, audit.Events(), 2)

	require.NoError(t, box.Close())
	_, err = box.App.Files.Stat(t.Context(), domain.RelativePath{})
	assert.ErrorIs(t, err, domain.Unavailable)
	for _, dir := range []string{settings.Root, settings.StateDir} {
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, entries, "no usual adapter was used")
	}
}

func TestAWrapperThatReturnsNothingIsNamed(t *testing.T) {
	settings := config.Default()
	settings.Root, settings.StateDir = t.TempDir(), t.TempDir()
	_, err := assembly.Open(t.Context(), settings, assembly.Options{Wrap: assembly.Wrappers{Audit: replaceWith[port.Audit](nil)}})
	assert.ErrorContains(t, err, "no Audit")
}
