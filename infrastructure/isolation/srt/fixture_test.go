//go:build unix

package srt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

const oddName = "a b [1] *? (it's) $x"

// fixture is an isolator on the real sandbox-runtime, with a root of its own.
type fixture struct {
	*Isolator
	t    *testing.T
	root string
}

func newFixture(t *testing.T, rootName string, adjust ...func(*Options)) fixture {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	options := Options{Options: isolation.Options{Root: filepath.Join(dir, rootName), StateDir: filepath.Join(dir, "state"), Tier: TierName}, Program: need.Program(t, "srt")}
	require.NoError(t, os.MkdirAll(options.Root, 0o755))
	for _, f := range adjust {
		f(&options)
	}
	f := fixture{New(options), t, options.Root}
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f
}

func write(t *testing.T, name, content string, mode os.FileMode) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(t, os.WriteFile(name, []byte(content), mode))
}

func (f fixture) read(name string) string {
	f.t.Helper()
	content, err := os.ReadFile(filepath.Join(f.root, name))
	require.NoError(f.t, err)
	return string(content)
}

// run returns the output of both streams.
func (f fixture) run(launch port.Launch) (string, port.Exit) {
	f.t.Helper()
	var output strings.Builder
	launch.Stdout, launch.Stderr = &output, &output
	process, err := f.Start(f.t.Context(), launch)
	require.NoError(f.t, err)
	exit := process.Wait()
	return output.String(), exit
}

func paths(names ...string) (paths []domain.RelativePath) {
	for _, name := range names {
		var p domain.RelativePath
		for part := range strings.SplitSeq(name, "/") {
			if part != "." {
				p = p.Child(part)
			}
		}
		paths = append(paths, p)
	}
	return paths
}
