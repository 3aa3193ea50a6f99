package test

import (
	"encoding/pem"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

// trust has the person name a site's authority in variables, from a file that commands cannot see.
func trust(b *harness.Box, site *networkSite, variables ...string) {
	b.Write("../home/company/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw})))
	for _, name := range variables {
		b.Setenv(name + "=" + b.Home + "/company/ca.pem")
	}
}

func TestToolsDownloadFromThePersonsMirrorWithoutCredentials(t *testing.T) {
	t.Parallel()
	for tool, row := range map[string]struct {
		project map[string]string
		script  string
	}{
		"go":      {goProject, "go mod tidy && cat $(go list -m -f {{.Dir}} example.com/greeting)/greeting.go"},
		"npm":     {nodeProject, "npm install && cat node_modules/greeting/index.js"},
		"cargo":   {cargoProject, "cargo fetch && cat ~/.cargo/registry/src/*/greeting-*/src/lib.rs"},
		"python3": {pythonProject, "python3 -m pip install --target lib greeting && cat lib/greeting.py"},
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			b := developerBox(t, tool)
			if tool == "python3" {
				needSystemPrograms(t, b, "pip3")
			}
			registry := newRegistry(t, httptest.NewServer)
			writeAll(b, registry, row.project)
			s := serveConfined(t, b, "namespaces", "--host-ports", registry.port())
			assert.Contains(t, s.succeeds(row.script), "hello")
			assert.Zero(t, registry.authorized.Load())
			assertNoToken(t, b, s)
		})
	}
}

func TestJavaAndMavenReachAListedHostThroughTheProxy(t *testing.T) {
	t.Parallel()
	b := developerBox(t, "mvn", "javac")
	registry, unlisted := newRegistry(t, httptest.NewServer), newNetworkSite(t, httptest.NewServer, networkGreeting)
	// The JVM never sends the usual spellings of loopback to a proxy. This one it treats like any other host.
	mapped := strings.NewReplacer("127.0.0.1", "[::ffff:127.0.0.1]").Replace
	writeAll(b, registry, mavenProject(t))
	b.Write("../home/.m2/settings.xml", mapped(b.Read("../home/.m2/settings.xml")))
	b.Write("Get.java", `class Get { public static void main(String[] urls) throws Exception { for (String url : urls)
		System.out.println(((java.net.HttpURLConnection) java.net.URI.create(url).toURL().openConnection()).getResponseCode()); } }`)
	s := serveConfined(t, b, "namespaces", "--allowed-domains", registry.host())

	result := s.run("java -XX:TieredStopAtLevel=1 Get.java " + mapped(registry.URL+"/npm/greeting "+unlisted.URL))
	assert.Contains(t, result.Text, "200\n403\n")
	assert.Contains(t, result.Notice, unlisted.host())
	assert.Zero(t, unlisted.requests.Load())
	assert.Contains(t, s.succeeds("mvn -B process-resources"), "Downloaded from company: "+mapped(registry.URL))
	assert.Zero(t, registry.authorized.Load())
}

func TestAPrivateAuthorityIsTrusted(t *testing.T) {
	t.Parallel()
	b := developerBox(t)
	needSystemPrograms(t, b, "curl", "python3")
	site := newNetworkSite(t, httptest.NewTLSServer, networkGreeting)
	b.Setenv("CURL_CA_BUNDLE=", "SSL_CERT_DIR=", "MCP_SANDBOX_ALLOWED_DOMAINS="+site.host())
	assert.Contains(t, serveConfined(t, b, "namespaces").run("curl -sS "+site.URL).Text, "certificate")

	trust(b, site, "SSL_CERT_FILE")
	s := serveConfined(t, b, "namespaces")
	assert.Equal(t, "hello", s.succeeds("curl -fsS "+site.URL))
	assert.Equal(t, "b'hello'\n", s.succeeds(`python3 -c 'import urllib.request as r; print(r.urlopen("`+site.URL+`").read())'`))
}

func TestNpmTrustsTheAuthorityThatItsSettingsName(t *testing.T) {
	t.Parallel()
	b := developerBox(t, "npm")
	registry := newRegistry(t, httptest.NewTLSServer)
	trust(b, registry)
	writeAll(b, registry, map[string]string{"../home/.npmrc": "registry=https://REGISTRY/npm/\ncafile=~/company/ca.pem\nupdate-notifier=false\n"})
	assert.Equal(t, "1.0.0\n", serveConfined(t, b, "namespaces", "--host-ports", registry.port()).succeeds("npm view --fetch-retries 0 --no-update-notifier greeting version"))
}
