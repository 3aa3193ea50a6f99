package test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

// installOnHost has the person install a project's dependencies from a registry, which is gone afterwards.
func installOnHost(t *testing.T, b *harness.Box, project map[string]string, script string) {
	t.Helper()
	registry := newRegistry(t, httptest.NewServer)
	writeAll(b, registry, project)
	onHost(t, b, script)
	assert.NotZero(t, registry.requests.Load())
	registry.Close()
}

func homeChecksums(b *harness.Box) map[string]string {
	sums := b.Snapshot("../home")
	for name, content := range sums {
		sums[name] = fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	}
	return sums
}

// assertNoToken searches all that a command can reach of either home, and tries by name the files that hold a token,
// since a directory that cannot be listed may still be passed through.
func assertNoToken(t *testing.T, b *harness.Box, s confined) {
	t.Helper()
	var holders []string
	for name, content := range b.Snapshot("../home") {
		if strings.Contains(content, confinedCanary) {
			holders = append(holders, "'"+b.Home+"/"+name+"'")
		}
	}
	assert.NotEmpty(t, holders)
	assert.Empty(t, s.run(fmt.Sprintf("env | grep %[1]s; grep -Rls %[1]s ~/ %s %s", confinedCanary, b.Home, strings.Join(holders, " "))).Text)
}

// worksOffline runs a script in each tier in turn, which must print the greeting and leave the person's home as it was.
func worksOffline(t *testing.T, b *harness.Box, script string, tiers ...string) {
	t.Helper()
	before := homeChecksums(b)
	for _, tier := range tiers {
		t.Log("in the tier", tier)
		s := serveConfined(t, b, tier)
		assert.Contains(t, s.succeeds("set -e; "+script), "hello")
		assertNoToken(t, b, s)
		s.Stop()
		assert.Equal(t, before, homeChecksums(b))
	}
}

func TestGoBuildsWithTheHostsModules(t *testing.T) {
	t.Parallel()
	b := developerBox(t, "go")
	installOnHost(t, b, goProject, "go mod tidy")
	lendCompiledLibrary(t, b.Path(".cache"))
	worksOffline(t, b, "export GOCACHE=$PWD/.cache; go build ./...; go mod verify; go test -v -vet=off -count=1", "namespaces", "landlock")
}

func TestNpmInstallsFromTheHostsCache(t *testing.T) {
	t.Parallel()
	b := developerBox(t, "npm")
	installOnHost(t, b, nodeProject, "npm install")
	worksOffline(t, b, "npm ci; npm test", "namespaces", "landlock")
}

func TestPnpmAddsFromTheHostsStore(t *testing.T) {
	t.Parallel()
	b := developerBox(t, "pnpm").Write("../elsewhere/package.json", "{}")
	installOnHost(t, b, nodeProject, "pnpm install; cd ../elsewhere; pnpm add other")
	worksOffline(t, b, `pnpm add --offline other; node -e 'require("other")'; rm -r node_modules; pnpm install; pnpm test`, "namespaces")
	assert.False(t, b.Exists(".pnpm-store"))
	assert.Contains(t, onHost(t, b, "pnpm remove --config.offline=true other; pnpm test"), "hello", "the host's pnpm accepts what the sandbox's installed")
}

func TestYarnInstallsFromTheHostsCache(t *testing.T) {
	t.Parallel()
	b := developerBox(t, "yarn").Write("../home/.yarnrc", "disable-self-update-check true\n")
	b.Setenv("XDG_CACHE_HOME=" + b.Home + "/.cache") // root's yarn would use the machine's
	installOnHost(t, b, nodeProject, "yarn install; rm -r node_modules")
	worksOffline(t, b, "yarn install; yarn test", "namespaces")
}

func TestMavenBuildsWithTheHostsRepository(t *testing.T) {
	t.Parallel()
	b := developerBox(t, "mvn", "javac")
	installOnHost(t, b, mavenProject(t), "mvn -B -q test")
	worksOffline(t, b, "rm -r target; mvn -B -q test", "namespaces", "landlock")
}

func TestCargoKeepsWhatTheHostBuilt(t *testing.T) {
	t.Parallel()
	b := developerBox(t, "cargo")
	installOnHost(t, b, cargoProject, "cargo test")
	s := serveConfined(t, b, "namespaces")
	assert.NotContains(t, s.succeeds("cargo test"), "Compiling")
	s.succeeds("cargo clean; cargo test")
	s.Stop()
	assert.NotContains(t, onHost(t, b, "cargo test 2>&1"), "Compiling")
	worksOffline(t, b, "cargo clean; cargo build; cargo test -- --nocapture", "namespaces", "landlock")
}

func TestAVenvRunsWithAPythonThatIsNotOnPath(t *testing.T) {
	t.Parallel()
	b := developerBox(t)
	needSystemPrograms(t, b, "python3")
	installOnHost(t, b, pythonProject, `mkdir -p ~/python/bin ~/python/lib; cp -L /usr/bin/python3 ~/python/bin
		cp -rs "$(python3 -c 'import os; print(os.path.dirname(os.__file__))')" ~/python/lib
		~/python/bin/python3 -m venv .venv; .venv/bin/pip install greeting`)
	worksOffline(t, b, `. .venv/bin/activate; python -c 'import sys; assert sys.base_prefix == "`+b.Home+`/python"'; python -m unittest`, "namespaces", "landlock")
}

func TestAPasswordInARegistrysAddressIsNotShownInItsCache(t *testing.T) {
	t.Parallel()
	b := developerBox(t, "npm", "mvn")
	project := maps.Clone(nodeProject)
	project["../home/.npmrc"] = "registry=http://ann:TOKEN@REGISTRY/npm/\nupdate-notifier=false\n"
	project["../home/.m2/settings.xml"] = "<settings><mirrors><mirror><id>company</id><mirrorOf>*</mirrorOf><url>http://ann:TOKEN@REGISTRY/maven</url></mirror></mirrors></settings>"
	installOnHost(t, b, project, "npm install; mvn -B example:missing:1:goal || grep -rq "+confinedCanary+" ~/.m2/repository")
	worksOffline(t, b, "npm ci; npm test", "namespaces", "landlock")
}

func TestHostCachesNarrowsWhatIsShown(t *testing.T) {
	t.Parallel()
	b := developerBox(t).Write("../home/go/pkg/mod/m", "go\n").Write("../home/.npm/_cacache/m", "npm\n").Write("../home/.m2/repository/m", "maven\n")
	b.Write("../home/.npmrc", "registry=http://127.0.0.1/npm/\n")
	probe := "for home in ~ " + b.Home + "; do cat $home/{go/pkg/mod/m,.npm/_cacache/m,.m2/repository/m}; done 2>/dev/null | sort -u; grep -so registry ~/.npmrc; true"
	for _, tier := range []string{"namespaces", "landlock"} {
		for _, row := range [][2]string{{"", "go\nmaven\nnpm\nregistry\n"}, {"go,maven", "go\nmaven\n"}, {"npm", "npm\nregistry\n"}, {"off", ""}} {
			s := serveConfined(t, b.Setenv("MCP_SANDBOX_HOST_CACHES="+row[0]), tier)
			assert.Equal(t, row[1], s.succeeds(probe), "%q in %s", row[0], tier)
			s.Stop()
		}
	}
	refused := b.Run("--host-caches", "go,gems")
	assert.Equal(t, 2, refused.Code)
	assert.Regexp(t, `(?s)gems.*cargo`, refused.Stderr)
}
