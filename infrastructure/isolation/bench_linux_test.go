//go:build amd64 || arm64

package isolation_test

import (
	"io"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation"
)

func BenchmarkLs(t *testing.B) {
	t.Run("bare", func(t *testing.B) {
		dir := t.TempDir()
		for t.Loop() {
			cmd := exec.Command("/bin/sh", "-c", "ls")
			cmd.Dir, cmd.Stdout = dir, io.Discard
			require.NoError(t, cmd.Run())
		}
	})
	for _, tier := range []string{namespaces, landlock} {
		t.Run(tier+"/warm", func(t *testing.B) {
			b := newBox(t, tier)
			b.view.Writable = nil
			b.open()
			for t.Loop() {
				b.ok("ls")
			}
		})
		t.Run(tier+"/one-shot", func(t *testing.B) {
			b := newBox(t, tier)
			b.options.OneShot = true
			for t.Loop() {
				b.isolator = isolation.New(b.options)
				b.ok("ls")
				require.NoError(t, b.isolator.Close())
			}
		})
	}
}

func BenchmarkMasks5000(t *testing.B) {
	b := newBox(t, namespaces)
	maskMany(b, 5000)
	b.open()
	for t.Loop() {
		b.ok("ls")
	}
}
