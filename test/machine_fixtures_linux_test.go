package test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

// debianMaven is where Debian installs Maven's plugins and JUnit, laid out as a repository.
const debianMaven = "/usr/share/maven-repo"

var toolVariable = regexp.MustCompile(`(?i)^(GO(PATH|MODCACHE|CACHE|ENV|FLAGS|PROXY|NOPROXY|PRIVATE|SUMDB|TOOLCHAIN)|(npm|pnpm|yarn|corepack|cargo|maven|pip|uv|pre_commit)_\w+|(https?|all)_proxy)=`)

// developerBox is a machine whose tools know only the box's HOME, and none of the caches and registries of whoever runs the tests.
func developerBox(t *testing.T, programs ...string) *harness.Box {
	b := harness.New(t)
	for _, program := range programs {
		need.Program(t, program)
	}
	for _, variable := range os.Environ() {
		if name := toolVariable.FindString(variable); name != "" {
			b.Setenv(name)
		}
	}
	// The JVM takes its home from the account, and rustup's toolchains stay where they were installed.
	return b.Setenv("MAVEN_OPTS=-Duser.home="+b.Home, "RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), os.Getenv("HOME")+"/.rustup"))
}

// writeAll writes files in which REGISTRY stands for the registry's host and port, and TOKEN for the canary.
func writeAll(b *harness.Box, registry *networkSite, files map[string]string) {
	for name, content := range files {
		b.Write(name, strings.NewReplacer("REGISTRY", registry.host(), "TOKEN", confinedCanary).Replace(content))
	}
}

// newRegistry serves a package named greeting to each package manager, under a path of its own.
func newRegistry(t *testing.T, start func(http.Handler) *httptest.Server) *networkSite {
	const goMod = "module example.com/greeting\n"
	const pom = "<project><modelVersion>4.0.0</modelVersion><groupId>example</groupId><artifactId>greeting</artifactId><version>1</version></project>"
	const wheel, info = "greeting-1.0-py3-none-any.whl", "greeting-1.0.dist-info/"
	crate := tarball(t, "greeting-1.0.0/", map[string]string{
		"Cargo.toml": "[package]\nname = \"greeting\"\nversion = \"1.0.0\"\n", "src/lib.rs": `pub const TEXT: &str = "hello";`,
	})
	files := map[string]string{
		"/go/example.com/greeting/@v/v1.0.0.info": `{"Version":"v1.0.0"}`,
		"/go/example.com/greeting/@v/v1.0.0.mod":  goMod,
		"/go/example.com/greeting/@v/v1.0.0.zip": zipped(t, "example.com/greeting@v1.0.0/", map[string]string{
			"go.mod": goMod, "greeting.go": "package greeting\n\nconst Text = \"hello\"\n",
		}),

		"/cargo/config.json":    `{"dl":"REGISTRY/cargo/{crate}.crate"}`,
		"/cargo/gr/ee/greeting": fmt.Sprintf(`{"name":"greeting","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`, sha256.Sum256([]byte(crate))),
		"/cargo/greeting.crate": crate,

		"/maven/example/greeting/1/greeting-1.pom": pom,
		"/maven/example/greeting/1/greeting-1.jar": zipped(t, "", map[string]string{"greeting.txt": "hello"}),

		"/pypi/greeting/": `<!DOCTYPE html><a href="/pypi/` + wheel + `">` + wheel + `</a>`,
		"/pypi/" + wheel: zipped(t, "", map[string]string{
			"greeting.py": "TEXT = 'hello'\n", info + "METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
			info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", info + "RECORD": "",
		}),
	}
	for _, name := range []string{"greeting", "other"} {
		archive := tarball(t, "package/", map[string]string{"package.json": `{"name":"` + name + `","version":"1.0.0"}`, "index.js": `module.exports = "hello"`})
		sum, at := sha512.Sum512([]byte(archive)), "/npm/"+name+"/-/"+name+"-1.0.0.tgz"
		files[at] = archive
		files["/npm/"+name] = fmt.Sprintf(`{"name":%[1]q,"dist-tags":{"latest":"1.0.0"},"time":{"1.0.0":"2020-01-01T00:00:00Z"},"versions":{"1.0.0":
			{"name":%[1]q,"version":"1.0.0","dist":{"tarball":"REGISTRY%s","shasum":"%x","integrity":"sha512-%s"}}}}`,
			name, at, sha1.Sum([]byte(archive)), base64.StdEncoding.EncodeToString(sum[:]))
	}
	find := func(name string) (string, bool) {
		if content, ok := files[name]; ok {
			return content, true
		}
		rest, ok := strings.CutPrefix(name, "/maven/")
		content, err := os.ReadFile(debianMaven + "/" + rest)
		return string(content), ok && err == nil
	}
	return newNetworkSite(t, start, func(w http.ResponseWriter, r *http.Request) {
		name, wantsSum := strings.CutSuffix(r.URL.Path, ".sha1")
		content, ok := find(name)
		switch {
		case !ok:
			http.NotFound(w, r)
			return
		case wantsSum:
			content = fmt.Sprintf("%x", sha1.Sum([]byte(content)))
		case strings.HasPrefix(content, "{"):
			w.Header().Set("Content-Type", "application/json")
			content = strings.ReplaceAll(content, "REGISTRY", map[bool]string{true: "http://", false: "https://"}[r.TLS == nil]+r.Host)
		}
		w.Header().Set("Cache-Control", "public, max-age=3600")
		fmt.Fprint(w, content)
	})
}

func tarball(t *testing.T, prefix string, files map[string]string) string {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	entries := tar.NewWriter(compressed)
	for name, content := range files {
		assert.NoError(t, entries.WriteHeader(&tar.Header{Name: prefix + name, Mode: 0o644, Size: int64(len(content))}))
		fmt.Fprint(entries, content)
	}
	assert.NoError(t, entries.Close())
	assert.NoError(t, compressed.Close())
	return archive.String()
}

func zipped(t *testing.T, prefix string, files map[string]string) string {
	var archive bytes.Buffer
	entries := zip.NewWriter(&archive)
	for name, content := range files {
		entry, err := entries.Create(prefix + name)
		if assert.NoError(t, err) {
			_, _ = io.WriteString(entry, content)
		}
	}
	assert.NoError(t, entries.Close())
	return archive.String()
}

// lendCompiledLibrary copies what a Go test needs of the standard library from the build cache of whoever runs the tests.
// Compiling it would take longer than all the other package managers together.
func lendCompiledLibrary(t *testing.T, cache string) {
	listed, err := exec.Command("go", "list", "-export", "-deps", "-f", "{{if .Export}}{{.BuildID}} {{.Export}}{{end}}", "testing/internal/testdeps").Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(listed)) {
		id, compiled, _ := strings.Cut(strings.TrimSpace(line), " ")
		id, _, _ = strings.Cut(id, "/")
		action, _ := base64.RawURLEncoding.DecodeString(id) // the start of the name of the entry that leads to the file
		entries, _ := filepath.Glob(fmt.Sprintf("%s/../??/%x*-a", filepath.Dir(compiled), action))
		for _, name := range append(entries, compiled) {
			content, err := os.ReadFile(name)
			require.NoError(t, err)
			dir := filepath.Join(cache, filepath.Base(name)[:2])
			require.NoError(t, os.MkdirAll(dir, 0o755))
			require.NoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(name)), content, 0o644))
		}
	}
}

// The small projects that depend on greeting, with their developer's settings and tokens.
var (
	goProject = map[string]string{
		"../home/.config/go/env": "GOPROXY=http://REGISTRY/go\nGOSUMDB=off\nGOTOOLCHAIN=local\n",
		"../home/.netrc":         "machine 127.0.0.1 login ann password TOKEN\n",
		"go.mod":                 "module app\n\ngo 1.21\n\nrequire example.com/greeting v1.0.0\n",
		"app.go":                 "package app\n\nimport \"example.com/greeting\"\n\nconst Text = greeting.Text\n",
		"app_test.go":            "package app\n\nfunc Example() {\n\tprintln(Text)\n\t// Output:\n}\n",
	}
	nodeProject = map[string]string{
		"../home/.npmrc": "registry=http://REGISTRY/npm/\n//REGISTRY/npm/:_authToken=TOKEN\nupdate-notifier=false\n",
		"package.json":   `{"name":"app","license":"MIT","dependencies":{"greeting":"1.0.0"},"scripts":{"test":"node -p 'require(\"greeting\")'"}}`,
	}
	cargoProject = map[string]string{
		"../home/.cargo/config.toml": "[source.crates-io]\nreplace-with = \"company\"\n\n[registries.company]\n" +
			"index = \"sparse+http://REGISTRY/cargo/\"\ntoken = \"TOKEN\"\n",
		"../home/.cargo/credentials.toml": "[registries.company]\ntoken = \"TOKEN\"\n",
		"Cargo.toml":                      "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n[dependencies]\ngreeting = \"1\"\n",
		"src/lib.rs":                      "#[test]\nfn greets() { println!(\"{}\", greeting::TEXT) }\n",
	}
	pythonProject = map[string]string{
		"../home/.config/pip/pip.conf": "[global]\nindex-url = http://ann:TOKEN@REGISTRY/pypi/\ntrusted-host = REGISTRY\ndisable-pip-version-check = true\n",
		"test_app.py":                  "import greeting, unittest\nclass App(unittest.TestCase):\n    def test_greets(self): print(greeting.TEXT)\n",
	}
)

// mavenProject names the versions of the plugins that are installed, since Maven's defaults are not among them.
// Its tests run in Maven's own JVM, since a fork adds seconds of waiting to each build.
func mavenProject(t *testing.T) map[string]string {
	var plugins strings.Builder
	for _, name := range []string{"maven-resources-plugin", "maven-compiler-plugin", "maven-surefire-plugin"} {
		versions, _ := os.ReadDir(debianMaven + "/org/apache/maven/plugins/" + name)
		version := ""
		for _, entry := range versions {
			if _, err := os.Stat(fmt.Sprintf("%s/org/apache/maven/plugins/%[2]s/%[3]s/%[2]s-%[3]s.jar", debianMaven, name, entry.Name())); err == nil {
				version = entry.Name()
			}
		}
		need.That(t, version != "", "Debian's "+name)
		fmt.Fprintf(&plugins, "<plugin><artifactId>%s</artifactId><version>%s</version></plugin>", name, version)
	}
	return map[string]string{
		"../home/.m2/settings.xml": `<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
			<servers><server><id>company</id><username>ann</username><password>TOKEN</password></server></servers>
			<mirrors><mirror><id>company</id><mirrorOf>*</mirrorOf><url>http://REGISTRY/maven</url></mirror></mirrors></settings>`,
		".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC", // halves the time that Maven takes to start
		"pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>example</groupId><artifactId>app</artifactId><version>1</version>
			<properties><forkCount>0</forkCount><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
			<dependencies><dependency><groupId>example</groupId><artifactId>greeting</artifactId><version>1</version></dependency>
			<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
			<build><plugins>` + plugins.String() + `</plugins></build></project>`,
		"src/test/java/AppTest.java": `public class AppTest { @org.junit.Test public void greets() throws Exception {
			System.out.println(new String(getClass().getResourceAsStream("/greeting.txt").readAllBytes())); } }`,
	}
}
