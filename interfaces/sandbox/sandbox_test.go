package sandbox_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/sandbox"
)

func open(t *testing.T, settings sandbox.Config) *sandbox.Sandbox {
	t.Helper()
	box, err := sandbox.OpenTemporary(t.Context(), settings)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, box.Close()) })
	return box
}

// must unwraps the result of a call that a test only builds on.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func failure[T any](_ T, err error) error { return err }

func TestEverydayFileOperations(t *testing.T) {
	box, ctx := open(t, sandbox.DefaultConfig()), t.Context()
	raw := []byte{0xff, 0xfe, 0, 1, '\r'}
	must(box.Write(ctx, "a/raw.bin", raw))
	must(box.Append(ctx, filepath.Join(box.Root(), "a", "raw.bin"), []byte{2}))
	must(box.Copy(ctx, "a", "b", false))
	require.ErrorIs(t, failure(box.Move(ctx, "a/raw.bin", "b/raw.bin", false)), sandbox.ErrAlreadyExists)
	must(box.Move(ctx, "a/raw.bin", "moved.bin", false))
	must(box.Mkdir(ctx, "c/d"))
	require.ErrorIs(t, failure(box.DeleteDirectory(ctx, "c", false)), sandbox.ErrNotEmpty)
	must(box.DeleteDirectory(ctx, "c", true))
	must(box.Delete(ctx, "b/raw.bin"))

	assert.Equal(t, append(raw, 2), must(os.ReadFile(filepath.Join(box.Root(), "moved.bin"))))
	assert.Equal(t, append(raw, 2), must(box.Read(ctx, "moved.bin")))
	assert.Equal(t, sandbox.Usage{Bytes: 6, Files: 1}, must(box.Usage(ctx)))
	assert.Equal(t, sandbox.File, must(box.Stat(ctx, "moved.bin")).Kind)
	var listed []string
	for _, entry := range must(box.List(ctx, ".")) {
		listed = append(listed, fmt.Sprint(entry.Kind, " ", entry.Path))
	}
	assert.Equal(t, []string{"directory a", "directory b", "file moved.bin"}, listed)
}

func TestSecurityAndQuotaErrorsAreDistinct(t *testing.T) {
	settings := sandbox.DefaultConfig()
	settings.Quota = 4
	box, ctx := open(t, settings), t.Context()

	for _, err := range []error{
		failure(box.Write(ctx, "../out.txt", nil)), failure(box.Read(ctx, ".env")), failure(box.Copy(ctx, "a", "../b", false)),
		box.ValidateRead(ctx, ".env"), box.ValidateWrite(ctx, "../out.txt", 0),
	} {
		require.ErrorIs(t, err, sandbox.ErrForbidden)
		require.NotErrorIs(t, err, sandbox.ErrQuotaExceeded)
	}

	err := failure(box.Write(ctx, "a.txt", []byte("12345")))
	require.ErrorIs(t, err, sandbox.ErrQuotaExceeded)
	require.NotErrorIs(t, err, sandbox.ErrForbidden)
	figures, _ := errors.AsType[*sandbox.QuotaError](err)
	assert.Equal(t, &sandbox.QuotaError{Limit: 4, Requested: 5}, figures)

	require.NoError(t, box.ValidateWrite(ctx, "a.txt", 4))
	require.ErrorIs(t, box.ValidateRead(ctx, "a.txt"), sandbox.ErrNotFound)
}

func TestAConfigFromYAMLWithWarnings(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "policy.yaml")
	policy := "root: .\nstate_dir: state\nprofiles: {lax: {file_system: {allowed_write_dirs: [out], strict_mode: false}}}"
	require.NoError(t, os.WriteFile(file, []byte(policy), 0o600))
	t.Setenv("MCP_SANDBOX_READ_ONLY", "true")
	box := must(sandbox.Open(t.Context(), must(sandbox.LoadConfig(file, "lax"))))
	defer box.Close()

	var warnings []string
	ctx := sandbox.WithWarnings(t.Context(), func(message string) { warnings = append(warnings, message) })
	must(box.Write(ctx, "a.txt", nil))
	assert.Len(t, warnings, 1)
	require.ErrorIs(t, failure(box.Write(ctx, "policy.yaml", nil)), sandbox.ErrForbidden)
	require.DirExists(t, filepath.Join(dir, "state"))
	require.ErrorIs(t, failure(box.List(ctx, "state")), sandbox.ErrForbidden)
}

func TestBadSettingsLeaveNothingBehind(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	t.Setenv("TMP", scratch)
	huge := sandbox.DefaultConfig()
	huge.Quota = 1 << 59
	for _, settings := range []sandbox.Config{{}, huge} {
		require.ErrorIs(t, failure(sandbox.OpenTemporary(t.Context(), settings)), sandbox.ErrInvalidConfig)
	}
	assert.Empty(t, must(os.ReadDir(scratch)))
	require.ErrorIs(t, failure(sandbox.LoadConfig("", "nope")), sandbox.ErrInvalidConfig)
}

func TestClosingRemovesATemporarySandboxWhateverIsInFlight(t *testing.T) {
	box := open(t, sandbox.DefaultConfig())
	must(box.Write(t.Context(), "locked/a.txt", nil))
	require.NoError(t, os.Chmod(filepath.Join(box.Root(), "locked"), 0o500))
	var writers, started sync.WaitGroup
	for i := range 4 {
		started.Add(1)
		writers.Go(func() {
			err := failure(box.Write(t.Context(), fmt.Sprint(i), nil))
			for started.Done(); err == nil; {
				_, err = box.Append(t.Context(), fmt.Sprint(i), []byte("x"))
			}
		})
	}
	started.Wait()
	require.NoError(t, box.Close())
	writers.Wait()

	require.ErrorIs(t, failure(box.Write(t.Context(), "late.txt", nil)), sandbox.ErrUnavailable)
	assert.NoDirExists(t, filepath.Dir(box.Root()))
}

func BenchmarkOpen(b *testing.B) {
	for _, files := range []int{0, 10_000} {
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			settings := sandbox.DefaultConfig()
			settings.Root, settings.StateDir = b.TempDir(), b.TempDir()
			for i := range files {
				require.NoError(b, os.WriteFile(filepath.Join(settings.Root, fmt.Sprint(i)), nil, 0o600))
			}
			for b.Loop() {
				box := must(sandbox.Open(b.Context(), settings))
				b.StopTimer()
				require.NoError(b, box.Close())
				b.StartTimer()
			}
		})
	}
}
