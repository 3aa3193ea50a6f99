package test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

func unusedPort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func TestACommitRunsTheHooksThatPreCommitHasCached(t *testing.T) {
	t.Parallel()
	b := gitBox(t).Setenv("PRE_COMMIT_HOME=")
	needSystemPrograms(t, b, "pre-commit")
	b.Write("../hooks/.pre-commit-hooks.yaml", "- {id: todo, name: No TODO, entry: check, language: script}\n").Write("../hooks/check", "#!/bin/sh\n! grep TODO \"$@\"\n")
	b.Write(".pre-commit-config.yaml", "repos:\n- {repo: 'file://"+b.Dir+"/hooks', rev: v1.0, hooks: [{id: todo}]}\n")
	onHost(t, b, `(cd ../hooks; chmod +x check; git init -q; git add -A; git commit -qm hooks; git tag v1.0)
		pre-commit install; git add -A; git commit -qm checked; rm -rf ../hooks`)
	before := homeChecksums(b)

	for _, tier := range []string{"namespaces", "landlock"} {
		s := serveConfined(t, b, tier)
		assert.Regexp(t, `No TODO\.+Failed`, s.run("echo TODO > a.txt; git commit -am refused").Text)
		assert.Regexp(t, `No TODO\.+Passed`, s.succeeds("echo "+tier+" | tee a.txt > b.txt; git add a.txt; git commit -m "+tier))
		assert.Equal(t, tier+"\n", b.Read("b.txt"), "pre-commit has put back what was not staged")
	}
	assert.Equal(t, "landlock\nnamespaces\nchecked\nfirst\n", onHost(t, b, "git log --format=%s"))
	assert.Equal(t, before, homeChecksums(b))
}

func TestAProgramStartsBesideAnIgnoredDotenvFile(t *testing.T) {
	t.Parallel()
	b := gitBox(t).Write(".gitignore", ".env*\n").Write(".env", "KEY="+confinedCanary+"\n").Write(".env.production", "KEY="+confinedCanary+"\n")
	b.Write("app.py", "import dotenv, os\ndotenv.load_dotenv()\nprint(os.getenv('KEY') or 'unset')\n")
	need.That(t, exec.Command("/usr/bin/python3", "-c", "import dotenv").Run() == nil, "Debian's python3-dotenv")
	assert.Equal(t, "unset\n", serveConfined(t, b, "namespaces").succeeds("python3 app.py"))

	s := serveConfined(t, b, "namespaces", "--command-secrets", ".env")
	assert.Equal(t, confinedCanary+"\n", s.succeeds("python3 app.py"))
	assert.NotContains(t, s.succeeds("cat .env.production"), confinedCanary)
	s.Fails("forbidden", "read_file", harness.Args{"path": ".env"})
	s.run("echo KEY=other > .env")
	assert.Equal(t, "KEY="+confinedCanary+"\n", b.Read(".env"))
}

func TestPHPHasItsExtensions(t *testing.T) {
	inEachTier(t, func(t *testing.T, tier string) {
		b := harness.New(t)
		needSystemPrograms(t, b, "php")
		const script = `php -m; php -r 'echo php_ini_loaded_file(), " ", iconv_strlen("café", "UTF-8"), " ", date_default_timezone_get();'`
		assert.Equal(t, onHost(t, b, script), serveConfined(t, b, tier).succeeds(script))
	})
}

func TestChromiumAndTheHostLoadAJobsPage(t *testing.T) {
	t.Parallel()
	const page = `<body><script>document.body.append(6 * 7 + " visitors")</script>`
	b, port := harness.New(t).Write("index.html", page), unusedPort(t)
	needSystemPrograms(t, b, "chromium", "python3")
	s := serveConfined(t, b, "namespaces", "--publish-ports", port)
	s.OK("run_command", harness.Args{"command": "python3 -u -m http.server --bind 127.0.0.1 " + port, "background": true, "until": "Serving"})

	// Chromium's own sandbox needs a user namespace, which commands may not make.
	assert.Contains(t, s.succeeds("chromium --headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom http://localhost:"+port), "42 visitors")
	response, err := http.Get("http://127.0.0.1:" + port)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, page, string(body))
}

// startPostgres returns the loopback port of a new database that trusts the user ann.
func startPostgres(t *testing.T) string {
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	need.That(t, len(servers) > 0, "Debian's postgresql")
	dir, err := os.MkdirTemp("", "postgres") // another account could not enter t.TempDir
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	account := &syscall.SysProcAttr{}
	if os.Geteuid() == 0 { // which PostgreSQL refuses
		const nobody = 65534
		account.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		require.NoError(t, os.Chown(dir, nobody, nobody))
	}
	program := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(servers[0]), name), args...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"PGDATA=" + dir}, account
		return cmd
	}
	out, err := program("initdb", "--no-sync", "--auth=trust", "--username=ann").CombinedOutput()
	require.NoError(t, err, "%s", out)

	port := unusedPort(t)
	server := program("postgres", "-F", "-h", "127.0.0.1", "-p", port, "-k", "")
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt)
		_ = server.Wait()
	})
	require.Eventually(t, func() bool { return program("pg_isready", "-h", "127.0.0.1", "-p", port, "-U", "ann").Run() == nil }, harness.Patience, 50*time.Millisecond)
	return port
}

func TestPsqlReachesTheHostsDatabaseOnlyThroughAListedPort(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	needSystemPrograms(t, b, "psql")
	port := startPostgres(t)
	query := fmt.Sprintf("psql -h localhost -p %s -U ann -Atc 'select 6 * 7' postgres", port)

	refused := serveConfined(t, b, "namespaces").run(query)
	assert.NotZero(t, refused.Int("exit_code"))
	assert.Contains(t, refused.Notice, "MCP_SANDBOX_HOST_PORTS="+port)
	assert.Equal(t, "42\n", serveConfined(t, b, "namespaces", "--host-ports", port).succeeds(query))
	assert.Equal(t, "42\n", cliOK(t, b, "exec", "--host-ports", port, "--", "sh", "-c", query).Stdout)
}
