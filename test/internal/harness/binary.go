// Package harness runs the built binary for end-to-end tests, each on a root, home and state directory of its own.
package harness

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// binaryVariable names a prebuilt binary, for runs where there is no Go toolchain: as another user, or under Wine.
const binaryVariable = "MCP_TEST_BINARY"

var (
	buildDir  string
	buildOnce = sync.OnceValues(build)
)

// Main runs a package's tests and then removes the binary that they built.
func Main(m *testing.M) {
	m.Run()
	if buildDir != "" {
		_ = os.RemoveAll(buildDir)
	}
}

// Binary returns the path of mcp-sandbox: the one that MCP_TEST_BINARY names, else one built once per test run.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := buildOnce()
	require.NoError(t, err)
	return path
}

func build() (string, error) {
	if prebuilt := os.Getenv(binaryVariable); prebuilt != "" {
		return filepath.Abs(prebuilt)
	}
	module, err := moduleDir()
	if err != nil {
		return "", err
	}
	if err := dependOnSources(module); err != nil {
		return "", err
	}
	if buildDir, err = os.MkdirTemp("", "mcp-sandbox-build"); err != nil {
		return "", err
	}
	path := filepath.Join(buildDir, "mcp-sandbox")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", path, "./cmd/mcp-sandbox")
	cmd.Dir = module
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the binary: %w\n%s", err, out)
	}
	return path, os.Chmod(buildDir, 0o755) // some tests run it as another user
}

func moduleDir() (string, error) {
	dir, err := os.Getwd()
	for err == nil {
		if _, missing := os.Stat(filepath.Join(dir, "go.mod")); missing == nil {
			return dir, nil
		}
		if filepath.Dir(dir) == dir {
			return "", fmt.Errorf("not inside the module; set %s", binaryVariable)
		}
		dir = filepath.Dir(dir)
	}
	return "", err
}

// dependOnSources lists the module's directories. go test keys its cache on what a test opens, and
// would otherwise repeat an old verdict after the binary's sources have changed.
func dependOnSources(module string) error {
	return filepath.WalkDir(module, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != module && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules") {
			return filepath.SkipDir
		}
		return err
	})
}
