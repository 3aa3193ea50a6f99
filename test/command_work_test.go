//go:build linux

package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

func TestGitWorksInsideCommands(t *testing.T) {
	inAllTiers(t, func(t *testing.T, tier string) {
		b := harness.New(t).Write("src/a.txt", "one\n")
		needSystemPrograms(t, b, "git")
		b.Write("../home/.gitconfig", "[user]\nname = Ann\nemail = ann@example.com\n")
		if tier == "namespaces" {
			b.Write("src/.env", confinedCanary).Write(".env", confinedCanary)
		}
		s := serveConfined(t, b, tier, "--quota", "50MB")

		s.succeeds("git init -q -b main")
		s.succeeds("git add -A && git commit -qm first")
		s.succeeds("mkdir lib && git mv src/a.txt lib/ && git mv lib pkg && git checkout -qb work && git commit -qm second")
		s.succeeds("echo two >> pkg/a.txt && git stash -q")
		assert.Equal(t, "one\n", b.Read("pkg/a.txt"))
		s.succeeds("git stash pop -q && git commit -qam third")

		assert.Empty(t, s.succeeds("git status --porcelain"))
		assert.Equal(t, "pkg/a.txt\n", s.succeeds("git ls-files"))
		s.succeeds("git -c core.pager='sleep 600' log")
		assert.Equal(t, "Ann third\nAnn second\nAnn first\n", s.succeeds("git log --format='%an %s'"))
		assert.Zero(t, b.Finish(b.Program("git", "fsck", "--strict")).Code)
	})
}

func TestATrackedSecretIsNeitherShownNorStaged(t *testing.T) {
	b := harness.New(t).Write(".env", "TOKEN=\n").Write("a.txt", "one\n")
	needSystemPrograms(t, b, "git")
	b.Write("../home/.gitconfig", "[user]\nname = Ann\nemail = ann@example.com\n")
	require.Zero(t, b.Finish(b.Program("sh", "-c", "git init -q && git add -A && git commit -qm first")).Code)
	b.Write(".env", confinedCanary)
	s := serveConfined(t, b, "namespaces")

	assert.Equal(t, "TOKEN=\n", s.succeeds("cat .env; git diff"))
	s.succeeds("echo two >> a.txt && git stash -q && git stash pop -q && git add -A && git commit -qm second")
	assert.Equal(t, "a.txt\n", s.succeeds("git diff --name-only HEAD~"))
	assert.Equal(t, confinedCanary, b.Read(".env"))
	assert.Equal(t, " M .env\n", b.Finish(b.Program("git", "status", "--porcelain")).Stdout, "the user's git still sees the edit")
}

func TestGoWorksInsideCommands(t *testing.T) {
	t.Parallel()
	need.Program(t, "go")
	b := harness.New(t).Write("go.mod", "module sum\n\ngo 1.20\n").Write("sum.go", "package sum\n\nfunc Sum(a, b int) int { return a + b }\n")
	s := serveConfined(t, b, "namespaces")
	assert.Contains(t, s.succeeds("go build -x ."), "/compile ")
	s.Stop()

	s = serveConfined(t, b, "namespaces")
	assert.NotContains(t, s.succeeds("go build -x ."), "/compile ", "the second build has the first one's cache")

	t.Run("go test", func(t *testing.T) {
		need.That(t, os.Getenv("CI") != "", "CI to be set, since an empty cache has the standard library compiled")
		b.Write("sum_test.go", "package sum\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tt.TempDir()\n\tif Sum(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n")
		assert.Regexp(t, `^ok\s+sum\s+\d`, s.succeeds("go test ./..."))
		assert.Contains(t, s.succeeds("go test ./..."), "(cached)")
	})
}

func TestNpmWorksInsideCommands(t *testing.T) {
	inAllTiers(t, func(t *testing.T, tier string) {
		need.Program(t, "npm")
		b := harness.New(t).Write("package.json", `{"scripts": {"test": "node check.js"}}`)
		b.Write("check.js", `console.log(require("child_process").execSync("echo passed").toString())`)
		assert.Contains(t, serveConfined(t, b, tier).succeeds("npm --no-update-notifier test"), "passed")
	})
}

func TestMakeAndGccWorkInsideCommands(t *testing.T) {
	inAllTiers(t, func(t *testing.T, tier string) {
		b := harness.New(t).Write("Makefile", "hello: hello.c\n\tgcc -o $@ $<\n")
		b.Write("hello.c", "#include <stdio.h>\nint main(void) { puts(\"hello\"); }\n")
		needSystemPrograms(t, b, "make", "gcc")
		s := serveConfined(t, b, tier)
		assert.Equal(t, "hello\n", s.succeeds("make -s && ./hello"))
		assert.Contains(t, s.succeeds("make"), "up to date")
	})
}

func TestPythonUnderTheHomeDirectoryWorksInsideCommands(t *testing.T) {
	t.Parallel()
	b := harness.New(t).Write("../home/notes.txt", confinedCanary)
	needSystemPrograms(t, b, "python3")
	toolchain := filepath.Join(b.Home, "tools", "python")
	require.Zero(t, b.Finish(b.Program("/usr/bin/python3", "-m", "venv", "--without-pip", toolchain)).Code)
	b.Setenv("PATH="+toolchain+"/bin:/usr/bin:/bin").Write("pool.py", `
import http.server, multiprocessing, sys, threading, urllib.request
if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool:
        print(sys.prefix, pool.map(abs, [-1, -2]))
    server = http.server.HTTPServer(("localhost", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(urllib.request.urlopen(f"http://localhost:{server.server_port}/pool.py").status)
`)
	s := serveConfined(t, b, "namespaces")

	assert.Equal(t, toolchain, strings.TrimSpace(s.succeeds("python -c 'import sys; print(sys.prefix)'")))
	s.succeeds("python -m venv --without-pip .venv")
	assert.Equal(t, b.Path(".venv")+" [1, 2]\n200\n", s.succeeds(".venv/bin/python pool.py 2> /dev/null"))
	assert.NotContains(t, s.run("cat "+b.Home+"/notes.txt").Text, confinedCanary)
}

func TestEverydayShellHabitsWork(t *testing.T) {
	inAllTiers(t, func(t *testing.T, tier string) {
		b := harness.New(t)
		s := serveConfined(t, b, tier)
		assert.Equal(t, "kept\n", s.succeeds(`set -e; echo x > /dev/null; f=$(mktemp); echo kept > "$f"; cat "$f" > /dev/stderr`))
		assert.Empty(t, s.succeeds("cat"))
		assert.Empty(t, b.Snapshot("."))
	})
}
