//go:build install && linux

// These tests compile the project several times over, so they run only with -tags install.

package test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

const installModule = "github.com/mcpsandbox/mcp-sandbox"

// installStep runs a build tool in dir, with the developer's own caches.
func installStep(t *testing.T, dir string, env []string, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), need.Program(t, name), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s %v: %s%s", name, args, out, &stderr)
	return strings.TrimSpace(string(out))
}

// installedWorks does the main job with an installed program, on a machine where PATH finds no Go.
func installedWorks(t *testing.T, version, program string, args ...string) {
	t.Helper()
	b := cliBoxWithCommands(t).Setenv("PATH=/usr/bin:/bin")
	assert.Equal(t, "mcp-sandbox "+version+"\n", b.Finish(b.Program(program, "--version")).Stdout)
	s := b.Connect(b.Program(program, args...))
	s.OK("write_file", harness.Args{"path": "a.txt", "content": "one\n"})
	s.OK("run_command", harness.Args{"command": "mv a.txt b.txt"})
	assert.Equal(t, "one\n", b.Read("b.txt"))
	s.OK("undo", nil)
	assert.Equal(t, "one\n", b.Read("a.txt"))
}

func TestInstallFromAnArchiveAndABundle(t *testing.T) {
	dist, stem := t.TempDir(), "mcp-sandbox_1.2.3_linux_"+runtime.GOARCH
	installStep(t, "..", nil, "make", "dist", "VERSION=1.2.3", "TARGETS=linux/"+runtime.GOARCH, "DIST="+dist)
	assert.Equal(t, 2, strings.Count(installStep(t, dist, nil, "sha256sum", "--check", "checksums.txt"), ": OK"))

	t.Run("archive", func(t *testing.T) {
		installStep(t, dist, nil, "tar", "xf", stem+".tar.gz")
		installStep(t, filepath.Join(dist, stem), nil, "bash", "-n", "completions/mcp-sandbox.bash")
		assert.FileExists(t, filepath.Join(dist, stem, "docs", "cli.md"))
		installedWorks(t, "1.2.3", filepath.Join(dist, stem, "mcp-sandbox"))
	})

	t.Run("bundle", func(t *testing.T) {
		dir := filepath.Join(dist, "bundle")
		installStep(t, dist, nil, "mcpb", "unpack", stem+".mcpb", dir)
		installStep(t, dir, nil, "mcpb", "validate", "manifest.json")
		manifest, err := os.ReadFile(filepath.Join(dir, "manifest.json"))
		require.NoError(t, err)
		filled := strings.NewReplacer("${__dirname}", dir, "${user_config.root}", "", "${user_config.profile}", "", "${user_config.config}", "")
		entry := cliJSON[struct {
			Server struct {
				Config clientEntry `json:"mcp_config"`
			}
		}](t, filled.Replace(string(manifest))).Server.Config
		installedWorks(t, "1.2.3", entry.Command, entry.Args...)
	})
}

// installEnvironment publishes the working tree as v1.2.3 in a local git repository, and returns the variables
// under which Go fetches it from there, and everything else from the developer's module cache.
func installEnvironment(t *testing.T) []string {
	t.Helper()
	dir := t.TempDir()
	repository, modules := filepath.Join(dir, "repository"), filepath.Join(dir, "modules")
	installStep(t, "..", nil, "go", "mod", "download")
	env := []string{
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + installModule,
		"GOPROXY=file://" + installStep(t, "..", nil, "go", "env", "GOMODCACHE") + "/cache/download",
		"GONOPROXY=" + installModule, "GOSUMDB=off", "GOMODCACHE=" + modules, "GOTOOLCHAIN=local", "GOWORK=off", "CGO_ENABLED=0",
		"GOFLAGS=-modcacherw -trimpath", // without its paths, the build cache serves every copy of a module
	}
	installCopySources(t, repository)
	for _, args := range []string{"init -q", "add -A", "-c user.name=test -c user.email=test@example.invalid commit -qm release", "tag v1.2.3"} {
		installStep(t, repository, env, "git", strings.Fields(args)...)
	}
	return env
}

func installCopySources(t *testing.T, to string) {
	t.Helper()
	for _, name := range []string{"application", "cmd", "domain", "infrastructure", "interfaces"} {
		require.NoError(t, os.CopyFS(filepath.Join(to, name), os.DirFS(filepath.Join("..", name))))
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := fs.ReadFile(os.DirFS(".."), name)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(to, name), content, 0o644))
	}
}

func TestInstallWithGo(t *testing.T) {
	env := installEnvironment(t)

	t.Run("the program", func(t *testing.T) {
		bin := t.TempDir()
		installStep(t, bin, append(env, "GOBIN="+bin), "go", "install", installModule+"/cmd/mcp-sandbox@v1.2.3")
		installedWorks(t, "1.2.3", filepath.Join(bin, "mcp-sandbox"))
	})

	t.Run("the library, as its manual shows it", func(t *testing.T) {
		manual, err := os.ReadFile("../docs/library.md")
		require.NoError(t, err)
		_, program, _ := strings.Cut(string(manual), "```go\n")
		program, _, _ = strings.Cut(program, "```")

		b := cliBoxWithCommands(t).Write("main.go", program)
		installStep(t, b.Root, env, "go", "mod", "init", "example.test/user")
		installStep(t, b.Root, env, "go", "mod", "edit", "-require", installModule+"@v1.2.3")
		installStep(t, b.Root, env, "go", "build", "-mod=mod", "-buildvcs=false", "-o", "user")
		assert.Equal(t, harness.Output{Stdout: "ada\ngrace\ntrue\ntrue\n"}, b.Finish(b.Program(b.Path("user"))))
	})
}
