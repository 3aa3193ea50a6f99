package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure"
)

func TestTheProjectProfileTakesWhatAProjectNeedsFromTheMachine(t *testing.T) {
	plain, project := load(t, Sources{}).Config, load(t, Sources{Flags: flags{"profile": "project"}}).Config
	assert.Empty(t, plain.HostCaches)
	assert.Equal(t, "off", plain.WorktreeGit)
	assert.Equal(t, domain.CacheTools(), project.HostCaches)
	assert.Equal(t, "read", project.WorktreeGit)
	assert.Empty(t, project.PublishPorts)
	assert.Empty(t, project.HostPorts)

	for text, want := range map[string][]string{"Go, NPM": {"go", "npm"}, "off": nil, "false": nil, "on": domain.CacheTools()} {
		assert.Equal(t, want, load(t, Sources{Flags: flags{"profile": "project", "host-caches": text}}).Config.HostCaches, text)
	}
}

func TestListsOfPorts(t *testing.T) {
	assert.Equal(t, []int{3000, 5173, 5174, 5175}, load(t, Sources{Flags: flags{"publish-ports": "3000, 5173-5175,3000"}}).Config.PublishPorts)
	for cause, given := range map[string]flags{
		`"0" is neither a port`:              {"host-ports": "0"},
		`"65536" is neither a port`:          {"host-ports": "65536"},
		`"localhost:5432" is neither a port`: {"host-ports": "localhost:5432"},
		`"90-80" is neither a port`:          {"publish-ports": "90-80"},
		"too many ports":                     {"publish-ports": "1-65535"},
		"port 80 is in both":                 {"publish-ports": "79-81", "host-ports": "80"},
		`"bower" is not valid`:               {"host-caches": "npm,bower"},
	} {
		_, err := Load(Sources{Flags: given})
		require.ErrorIs(t, err, infrastructure.InvalidConfig, cause)
		assert.ErrorContains(t, err, cause)
	}
}
