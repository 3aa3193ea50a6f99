package application_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/sandboxtest"
)

// cloudFiles keeps the files whose names start with "cloud" elsewhere, and counts their downloads.
type cloudFiles struct {
	port.FileSystem
	downloads chan domain.RelativePath
}

func (cloudFiles) IsPlaceholder(p domain.RelativePath) bool {
	return strings.HasPrefix(p.Name(), "cloud")
}

func (c cloudFiles) Open(p domain.RelativePath) (port.File, error) {
	if c.IsPlaceholder(p) {
		c.downloads <- p
	}
	return c.FileSystem.Open(p)
}

func TestASearchCountsPlaceholdersAndDownloadsOnlyOneThatIsNamed(t *testing.T) {
	cloud := cloudFiles{downloads: make(chan domain.RelativePath, 100)}
	s := sandboxtest.New(t, domain.Rules{AllowBinary: true}, func(config *guard.Config) {
		cloud.FileSystem = config.Ports.Files
		config.Ports.Files, config.Ports.Cloud = cloud, cloud
	})
	for _, name := range []string{"cloud.txt", "dir/cloud.pdf", "here.txt", "too.txt"} {
		s.Files.Put(name, "needle")
	}
	first := domain.RelativePath{}.Child("cloud.txt")
	grep := func(path domain.RelativePath) (found []string, placeholders application.Tally) {
		coverage, err := s.App.Files.Grep(t.Context(), application.SearchContentRequest{Pattern: "needle", Path: path}, func(match application.Match) bool {
			found = append(found, match.Path.String())
			return true
		})
		require.NoError(t, err)
		return found, coverage.Placeholders
	}

	found, placeholders := grep(domain.RelativePath{})
	assert.Equal(t, []string{"here.txt", "too.txt"}, found)
	assert.Equal(t, application.Tally{Count: 2, First: first}, placeholders)

	coverage, err := s.App.Files.Duplicates(t.Context(), application.SearchFilesRequest{Pattern: "*"}, func(set []domain.Entry) bool { return assert.Len(t, set, 2) })
	require.NoError(t, err)
	assert.Equal(t, 2, coverage.Placeholders.Count)
	assert.Empty(t, cloud.downloads)

	found, placeholders = grep(first)
	assert.Equal(t, []string{"cloud.txt"}, found)
	assert.Zero(t, placeholders)
}
