package test

import (
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func TestHintsNameWhatWasRefusedOrSayNothing(t *testing.T) {
	t.Parallel()
	database, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer database.Close()
	number := database.Addr().(*net.TCPAddr).Port
	b := gitBox(t).Write("id_rsa", confinedCanary).Write(".env", "").Write("../data/table.csv", "").Write("../home/.ssh/id_rsa", "")
	needSystemPrograms(t, b, "curl")
	s := serveConfined(t, b, "namespaces")

	for _, script := range []string{"exit 3", "false", "cat missing", "cat " + b.Dir + "/missing", "cat " + b.Home + "/.ssh/id_rsa", "git show nothing", "touch /usr/x"} {
		assert.Regexp(t, `^Exit code \d+, on the \w+ route\.$`, s.run(script).Notice, script)
	}
	for script, want := range map[string]string{
		"cat id_rsa":                       `"id_rsa" \(secret\).*MCP_SANDBOX_COMMAND_SECRETS`,
		"cat " + b.Dir + "/data/table.csv": `data/table.csv".*MCP_SANDBOX_READ_PATHS`,
		fmt.Sprintf("curl -sS http://127.0.0.1:%d", number): fmt.Sprintf("MCP_SANDBOX_HOST_PORTS=%d", number),
	} {
		assert.Regexp(t, want, s.run(script).Notice, script)
	}
	assert.Contains(t, b.Run("exec", "--", "cat", b.Dir+"/data/table.csv").Stderr, "MCP_SANDBOX_READ_PATHS")
	assert.Contains(t, b.Serve().OK("run_command", harness.Args{"command": "git status"}).Notice, "--profile project")
}

func TestAJobIsToldOfAPortThatIsNotPublished(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	needSystemPrograms(t, b, "python3")
	result := serveConfined(t, b, "namespaces").OK("run_command", harness.Args{"command": "python3 -u -m http.server 8123", "background": true, "until": "Serving"})
	assert.Contains(t, result.Notice, "MCP_SANDBOX_PUBLISH_PORTS=8123")
}

func TestDoctorSaysWhatWillNotWorkInTheProject(t *testing.T) {
	t.Parallel()
	b := gitBox(t).Write("app/go.mod", "").Write("app/.env", "").Write("../home/go/pkg/mod/m", "").Write("../home/.m2/repository/m", "").Setenv("GOMODCACHE=", "GOPATH=")
	advice := func(flags ...string) string {
		return fmt.Sprint(cliJSON[struct{ Advice []string }](t, cliOK(t, b, append([]string{"doctor", "--json", "--root", b.Path("app")}, flags...)...).Stdout).Advice)
	}
	assert.Regexp(t, `below the top.*--host-caches go shows.*--command-secrets ".env"`, advice())
	assert.NotRegexp(t, "host-caches|command-secrets", advice("--profile", "project", "--command-secrets", ".env"))

	b.Write("app/pom.xml", "").Write("../home/.m2/settings.xml", "<settings><mirrors><mirror><url>https://me:secret@a.example</url></mirror></mirrors></settings>")
	assert.Contains(t, advice("--profile", "project"), "what maven has downloaded, because")
}
