package assistants

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

const (
	installedVariable = "MCP_TEST_ASSISTANTS"
	cutOffVariable    = "MCP_TEST_CUT_OFF"
)

// prepareNamespace raises the loopback, hides the settings that this machine may impose on an assistant, and gives up its rights.
const prepareNamespace = `set -e
ip link set lo up
for dir in /etc/claude-code /etc/codex /etc/gemini-cli /etc/opencode; do
	if [ -d "$dir" ]; then mount -t tmpfs none "$dir"; fi
done
exec setpriv --ambient-caps=-all --inh-caps=-all "$@"`

func TestMain(m *testing.M) { harness.Main(m) }

// cutOff runs a test's body in a copy of this process that has only loopback and no variables.
func cutOff(t *testing.T, body func()) {
	t.Helper()
	if os.Getenv(cutOffVariable) != "" {
		links, err := net.Interfaces()
		require.NoError(t, err)
		for _, link := range links {
			require.True(t, link.Flags&net.FlagLoopback != 0 || link.Flags&net.FlagUp == 0, link.Name)
		}
		body()
		return
	}
	t.Parallel()
	installed := os.Getenv(installedVariable)
	need.That(t, installed != "", "the assistants, in "+installedVariable+": see doc.go")
	self, err := os.Executable()
	require.NoError(t, err)
	// Root becomes "daemon": Claude Code has no unattended mode for root, and no assistant should find root's own home.
	user := strconv.Itoa(max(os.Getuid(), 1))
	cmd := exec.Command(need.Program(t, "unshare"), "--map-user="+user, "--map-group="+user, "--net", "--mount", "--keep-caps",
		"sh", "-c", prepareNamespace, "sh", self, "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = []string{
		cutOffVariable + "=1", installedVariable + "=" + installed, "MCP_TEST_BINARY=" + harness.Binary(t),
		fmt.Sprintf("PATH=%s/node_modules/.bin:/usr/bin:/bin:/usr/sbin:/sbin:%s", installed, filepath.Dir(need.Program(t, "node"))),
	}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "--- PASS: "+t.Name()+" ")
	t.Logf("%s", out)
}
