package domain

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryMatchOfADeniedNameIsDeniedByThePolicy(t *testing.T) {
	policy, err := NewPolicy(Rules{
		AllowHidden: true, Rebuildable: []string{"node_modules"},
		Secrets: []string{"*.pem", "/vault/", "conf/key", "[ab].key"}, Protected: []string{"Makefile", "ci/**"},
	})
	require.NoError(t, err)
	assert.Subset(t, policy.SecretNames(), []string{".ssh", "/.env", "*.pem", "/vault/"})
	assert.Subset(t, policy.ProtectedNames(), []string{".envrc", "/.vscode", "Makefile"})
	assert.NotContains(t, strings.Join(append(policy.SecretNames(), policy.ProtectedNames()...), " "), "key")

	for rule, patterns := range map[Rule][]string{SecretRule: policy.SecretNames(), ProtectedRule: policy.ProtectedNames()} {
		for _, pattern := range patterns {
			name, atTop := strings.CutPrefix(strings.ReplaceAll(pattern, "*", "x"), "/")
			if !atTop {
				name = "node_modules/package/" + name
			}
			if strings.HasSuffix(name, "/") {
				name += "file"
			}
			assert.Equal(t, rule, policy.Write(RelativePath{name}, File), pattern)
		}
	}
}

func TestAnExceptionLeavesItsClassWithoutPatterns(t *testing.T) {
	for _, rules := range []Rules{{Secrets: []string{"!test/id_rsa"}}, {CommandSecrets: []string{".env"}}} {
		policy, err := NewPolicy(rules)
		require.NoError(t, err)
		assert.Empty(t, policy.SecretNames())
		assert.NotEmpty(t, policy.ProtectedNames())
	}
}
