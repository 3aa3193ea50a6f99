package domain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func TestASecretThatIsOpenedToCommandsStaysOneForAllElse(t *testing.T) {
	policy, err := domain.NewPolicy(domain.Rules{AllowHidden: true, CommandSecrets: []string{".env.test", ".aws/config", "*.go"}})
	require.NoError(t, err)
	for name, opened := range map[string]bool{".env.test": true, "app/.env.test": true, ".aws/config": true, ".env": false, ".aws/credentials": false, "main.go": false} {
		path, err := domain.NewRelativePath(name)
		require.NoError(t, err)
		assert.Equal(t, opened, policy.OpensToCommands(path, domain.File), name)
		if opened {
			assert.Equal(t, domain.SecretRule, policy.Read(path, domain.File), name)
			assert.Equal(t, domain.SecretRule, policy.Write(path, domain.File), name)
		}
	}
}
