package test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

// networkSite is a server on the host's loopback that counts its requests.
type networkSite struct {
	*httptest.Server
	requests   atomic.Int64
	authorized atomic.Int64 // those that came with credentials
}

func newNetworkSite(t *testing.T, start func(http.Handler) *httptest.Server, handler http.HandlerFunc) *networkSite {
	site := &networkSite{}
	site.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		site.requests.Add(1)
		if r.Header.Get("Authorization") != "" {
			site.authorized.Add(1)
		}
		handler(w, r)
	}))
	t.Cleanup(site.Close)
	return site
}

func (n *networkSite) host() string { return n.Listener.Addr().String() }

func (n *networkSite) port() string { return strings.TrimPrefix(n.host(), "127.0.0.1:") }

func networkGreeting(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }

func serveWithNetwork(t *testing.T, b *harness.Box, hosts ...string) *harness.Server {
	s := b.Setenv("MCP_SANDBOX_PROFILE=project", "MCP_SANDBOX_TIMEOUT=120", "MCP_SANDBOX_ISOLATION=namespaces",
		"MCP_SANDBOX_ALLOWED_DOMAINS="+strings.Join(hosts, ",")).Serve()
	probe := s.Call("run_command", harness.Args{"command": "true"})
	need.That(t, probe.Code != "unavailable", "user namespaces: "+probe.Text)
	return s
}

func networkRun(t *testing.T, s *harness.Server, command string) string {
	result := s.OK("run_command", harness.Args{"command": command})
	require.Zero(t, result.Int("exit_code"), "%s\n%s", result.Text, result.Notice)
	return result.Text
}

func TestNetworkCurlReachesOnlyListedHosts(t *testing.T) {
	t.Parallel()
	need.Program(t, "curl")
	plain, secure := newNetworkSite(t, httptest.NewServer, networkGreeting), newNetworkSite(t, httptest.NewTLSServer, networkGreeting)
	unlisted := newNetworkSite(t, httptest.NewServer, networkGreeting)
	b := harness.New(t).Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	audit := filepath.Join(b.Dir, "audit.log")
	s := serveWithNetwork(t, b.Setenv("MCP_SANDBOX_AUDIT_LOG="+audit), plain.host(), secure.host())

	assert.Equal(t, "hello", networkRun(t, s, "curl -fsS "+plain.URL))
	assert.Equal(t, "hello", networkRun(t, s, "curl -fsS --cacert ca.pem "+secure.URL))
	assert.Equal(t, "hello", b.Run("exec", "--", "curl", "-fsS", plain.URL).Stdout)

	for _, flags := range []string{"", "--proxytunnel "} {
		refused := s.OK("run_command", harness.Args{"command": "curl -fsS " + flags + unlisted.URL})
		assert.NotZero(t, refused.Int("exit_code"))
		assert.Contains(t, refused.Notice, unlisted.host())
		assert.Contains(t, refused.Notice, "MCP_SANDBOX_ALLOWED_DOMAINS")
	}
	assert.NotZero(t, s.OK("run_command", harness.Args{"command": "curl -fsS --noproxy '*' " + plain.URL}).Int("exit_code"))
	assert.NotZero(t, serveWithNetwork(t, b).OK("run_command", harness.Args{"command": "curl -fsS " + plain.URL}).Int("exit_code"))
	assert.EqualValues(t, 2, plain.requests.Load())
	assert.Zero(t, unlisted.requests.Load())

	s.Stop()
	logged, err := os.ReadFile(audit)
	require.NoError(t, err)
	assert.Regexp(t, plain.host()+`".*"outcome":"ok"`, string(logged))
	assert.Regexp(t, unlisted.host()+`".*"outcome":"forbidden"`, string(logged))
}

func TestNetworkAJobIsStillReachedDirectly(t *testing.T) {
	t.Parallel()
	need.Program(t, "curl")
	need.Program(t, "python3")
	site := newNetworkSite(t, httptest.NewServer, networkGreeting)
	s := serveWithNetwork(t, harness.New(t).Write("page.txt", " from the job"), site.host())
	s.OK("run_command", harness.Args{"command": "python3 -m http.server --bind 127.0.0.1 8000", "background": true})
	assert.Equal(t, "hello from the job", networkRun(t, s,
		"curl -fsS "+site.URL+"; until curl -fs http://localhost:8000/page.txt; do sleep 0.1; done"))
}

func TestNetworkGitClone(t *testing.T) {
	t.Parallel()
	git := need.Program(t, "git")
	origin := harness.New(t).Write("README", "cloned")
	for _, line := range []string{"init", "add README", "-c user.name=Ada -c user.email=ada@example.com commit -m first"} {
		cmd := exec.Command(git, strings.Fields(line)...)
		cmd.Dir, cmd.Env = origin.Root, []string{"HOME=" + origin.Home}
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + origin.Dir, "GIT_HTTP_EXPORT_ALL=1"}}
	site := newNetworkSite(t, httptest.NewServer, backend.ServeHTTP)

	b := harness.New(t)
	s := serveWithNetwork(t, b, site.host())
	networkRun(t, s, "git clone "+site.URL+"/box copy")
	assert.Equal(t, "cloned", b.Read("copy/README"))
	assert.Contains(t, networkRun(t, s, "git -C copy pull"), "up to date", "the clone kept its remote and its tracking branch")
}

func TestNetworkNpmInstall(t *testing.T) {
	t.Parallel()
	need.Program(t, "npm")
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	for name, content := range map[string]string{"package.json": `{"name":"greeting","version":"1.0.0"}`, "index.js": `module.exports = "hello"`} {
		require.NoError(t, files.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(content))}))
		fmt.Fprint(files, content)
	}
	require.NoError(t, files.Close())
	require.NoError(t, zipped.Close())
	registry := newNetworkSite(t, httptest.NewServer, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			_, _ = w.Write(archive.Bytes())
			return
		}
		fmt.Fprintf(w, `{"name":"greeting","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":
			{"name":"greeting","version":"1.0.0","dist":{"tarball":"http://%s/greeting.tgz"}}}}`, r.Host)
	})

	b := harness.New(t).Write("package.json", "{}")
	s := serveWithNetwork(t, b, registry.host())
	networkRun(t, s, "npm install --no-audit --no-fund --no-update-notifier --registry "+registry.URL+" greeting")
	assert.Equal(t, "hello\n", networkRun(t, s, `node -p 'require("greeting")'`))
	assert.Contains(t, b.Read("package.json"), "greeting")
}

func TestNetworkBadInputIsExplained(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	refused := b.Run("--allowed-domains", "example.com,https://example.org")
	assert.Equal(t, 2, refused.Code)
	assert.Regexp(t, `(?is)allowed.domains.*https://example.org.*\*\.example\.com`, refused.Stderr)

	unknown := serveWithNetwork(t, b).Fails("invalid_argument", "manage_job", harness.Args{"action": "output", "id": 99})
	assert.Contains(t, unknown.Text, "99")
}
