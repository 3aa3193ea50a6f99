package memory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
)

func TestFileSystem(t *testing.T) {
	porttest.FileSystem(t, func(*testing.T) port.FileSystem { return memory.NewFileSystem() })
}

func TestIndex(t *testing.T) {
	porttest.Index(t, func(_ *testing.T, private domain.RelativePath) (port.FileSystem, port.Index) {
		files := memory.NewFileSystem()
		return files, memory.NewIndex(files, private)
	})
}

func TestQuotaReport(t *testing.T) {
	porttest.QuotaReport(t, func(*testing.T, []domain.RelativePath) (port.QuotaReport, func() []domain.RelativePath) {
		report := memory.NewQuotaReport()
		return report, report.Touched
	})
}

func TestDumpShowsWhatWasPut(t *testing.T) {
	files := memory.NewFileSystem()
	files.Put("dir/a", "old")
	files.Put("dir/a", "text")
	files.Put("private", "key")
	files.PutDir("empty")
	files.PutLink("link", "dir/a")
	files.PutSpecial("fifo")
	require.NoError(t, files.Chmod(domain.RelativePath{}.Child("private"), 0o600))
	assert.Equal(t, map[string]string{
		"dir": "<dir>", "dir/a": "text", "private": "[600] key", "empty": "<dir>", "link": "-> dir/a", "fifo": "<special>",
	}, files.Dump())
}
