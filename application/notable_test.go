package application_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func TestASummaryNamesTheUsersFilesBeforeGitsRecords(t *testing.T) {
	created := func(name string, kind domain.Kind) domain.Step {
		path, err := domain.NewRelativePath(name)
		require.NoError(t, err)
		return domain.Step{Action: domain.Set, Path: path, After: domain.State{Kind: kind}}
	}
	objects, index := created(".git/objects", domain.Directory), created("lib/.git/index", domain.File)
	dir, ignore, source := created("src", domain.Directory), created(".gitignore", domain.File), created("src/a.go", domain.File)
	steps := []domain.Step{objects, index, dir, ignore, source}

	assert.Equal(t, []domain.Step{ignore}, application.NotableSteps(steps, 1))
	assert.Equal(t, []domain.Step{ignore, source, dir, index}, application.NotableSteps(steps, 4))
	assert.Equal(t, steps, application.NotableSteps(steps, 5), "a list that fits keeps its order")
}
