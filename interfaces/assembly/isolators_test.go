package assembly

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/srt"
)

func TestAutoTakesSandboxRuntimeOnlyOnMacOS(t *testing.T) {
	policy, err := domain.NewPolicy(domain.Rules{})
	require.NoError(t, err)
	for _, c := range []struct {
		system, setting string
		want            any
	}{
		{"darwin", "auto", &srt.Isolator{}}, {"linux", srt.TierName, &srt.Isolator{}},
		{"linux", "auto", &isolation.Isolator{}}, {"windows", "auto", &isolation.Isolator{}}, {"darwin", "landlock", &isolation.Isolator{}},
	} {
		assert.IsType(t, c.want, isolatorFor(c.system, config.Config{Isolation: c.setting}, policy, isolation.Options{}), "%v", c)
	}
}
