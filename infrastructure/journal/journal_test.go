package journal

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

func newDir(t testing.TB) string { return filepath.Join(t.TempDir(), "state") }

func open(t testing.TB, dir string) *Journal {
	j := New(dir)
	t.Cleanup(func() { j.Close() })
	return j
}

func lock(t testing.TB, j *Journal) (unlock func()) {
	unlock, err := j.Lock(t.Context())
	require.NoError(t, err)
	t.Cleanup(unlock)
	return unlock
}

func intent(name string) port.Intent { return port.Intent{Draft: domain.RelativePath{}.Child(name)} }

func TestConformance(t *testing.T) {
	porttest.Journal(t, func(t *testing.T) porttest.JournalProcess {
		dir := newDir(t)
		return func() (port.Journal, func()) {
			j := open(t, dir)
			return j, func() { j.Close() }
		}
	})
}

func TestLookingCreatesNothing(t *testing.T) {
	dir := newDir(t)
	j := New(dir)
	assert.False(t, j.Unfinished())
	require.NoError(t, j.Close())
	_, err := j.Lock(t.Context())
	assert.ErrorIs(t, err, domain.Unavailable)
	assert.NoDirExists(t, dir)
}

func TestWaitersAreServedInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := open(t, newDir(t))
		unlock := lock(t, j)
		served := make(chan int, 10)
		for i := range cap(served) {
			go func() {
				if unlock, err := j.Lock(t.Context()); assert.NoError(t, err) {
					served <- i
					unlock()
				}
			}()
			synctest.Wait()
		}
		unlock()
		for i := range cap(served) {
			assert.Equal(t, i, <-served)
		}
	})
}

func TestASuspendedWaiterHoldsNobodyUp(t *testing.T) {
	dir := newDir(t)
	require.NoError(t, statedir.Exclusively(filepath.Join(dir, queueName), func() error {
		lock(t, open(t, dir))()
		return nil
	}))
}

func TestAKilledProcessLeavesItsNotesAndAnOrphan(t *testing.T) {
	const variable = "JOURNAL_TEST_VICTIM"
	if dir := os.Getenv(variable); dir != "" {
		j := open(t, dir)
		lock(t, j)
		_, err := j.AddRun(port.Run{Command: "make"})
		require.NoError(t, err)
		require.NoError(t, j.Note("token", intent("a")))
		fmt.Println("ready")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	dir := newDir(t)
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), variable+"="+dir)
	stdin, _ := victim.StdinPipe()
	defer stdin.Close()
	stdout, _ := victim.StdoutPipe()
	require.NoError(t, victim.Start())
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	require.Equal(t, "ready\n", line)

	j := open(t, dir)
	unlock, err := j.TryLock()
	require.NoError(t, err)
	require.Nil(t, unlock)
	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())
	lock(t, j)
	pending, err := j.Pending()
	require.NoError(t, err)
	assert.Equal(t, port.Pending{Token: "token", Intents: []port.Intent{intent("a")}}, pending)
	runs, err := j.Runs()
	require.NoError(t, err)
	require.Len(t, runs, 1)
	assert.True(t, runs[0].Orphan)
}

func TestANoteCutShortOrGarbledIsLeftOut(t *testing.T) {
	j := open(t, newDir(t))
	lock(t, j)
	var ends []int
	for _, name := range []string{"a", "b", "c"} {
		require.NoError(t, j.Note("token", intent(name)))
		ends = append(ends, int(j.notes.end))
	}
	whole, err := os.ReadFile(j.path)
	require.NoError(t, err)
	for at := range whole {
		want := 0
		for want < len(ends) && ends[want] <= at {
			want++
		}
		versions := [][]byte{whole[:at]}
		if at >= headerSize {
			versions = append(versions, append(append(whole[:at:at], whole[at]^1), whole[at+1:]...))
		}
		for _, data := range versions {
			require.NoError(t, os.WriteFile(j.path, data, 0o600))
			pending, err := j.Pending()
			require.NoError(t, err)
			require.Len(t, pending.Intents, want, "spoilt at byte %d", at)
		}
	}
}

func TestNotesKnowOfAReboot(t *testing.T) {
	if bootID() == "" {
		t.Skip("this system does not identify its boots")
	}
	j := open(t, newDir(t))
	lock(t, j)
	note := port.Pending{Token: "token", Intents: []port.Intent{intent("a")}, Rebooted: true}
	require.NoError(t, j.Note(note.Token, note.Intents[0]))
	j.boot = func() string { return "a later boot" }
	pending, err := j.Pending()
	require.NoError(t, err)
	assert.Equal(t, note, pending)
}

func TestANewerJournalIsRefusedUntouched(t *testing.T) {
	j := open(t, newDir(t))
	lock(t, j)
	newer := header{phase: begun}.encode()
	newer[len(magic)]++
	require.NoError(t, os.WriteFile(j.path, newer, 0o600))
	_, pendingErr := j.Pending()
	_, runErr := j.AddRun(port.Run{})
	for _, err := range []error{pendingErr, runErr, j.Note("token", intent("a")), j.Clear()} {
		assert.ErrorIs(t, err, domain.Unavailable)
		assert.ErrorContains(t, err, "newer version")
	}
	after, _ := os.ReadFile(j.path)
	assert.Equal(t, newer, after)
}

func TestLargeNotesGiveTheirSpaceBack(t *testing.T) {
	j := open(t, newDir(t))
	lock(t, j)
	for range 1000 {
		require.NoError(t, j.Note("token", intent(strings.Repeat("x", 2000))))
	}
	require.NoError(t, j.Clear())
	info, err := os.Stat(j.path)
	require.NoError(t, err)
	assert.EqualValues(t, maxIdleSize, info.Size())
}

func TestTheLockAndRunsSurviveDeletionOfTheStateDirectory(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not delete open files")
	}
	dir := newDir(t)
	old := open(t, dir)
	unlock := lock(t, old)
	id, err := old.AddRun(port.Run{Command: "serve", Job: true})
	require.NoError(t, err)
	unlock()
	require.NoError(t, os.RemoveAll(dir))

	fresh := open(t, dir)
	unlock = lock(t, fresh)
	second, err := old.TryLock()
	require.NoError(t, err)
	require.Nil(t, second, "the lock on the deleted file is not the lock")
	unlock()
	lock(t, old)()
	lock(t, fresh)
	runs, err := fresh.Runs()
	require.NoError(t, err)
	assert.Equal(t, []port.Run{{ID: id, Command: "serve", Job: true}}, runs)
}

func TestAnUnusableStateDirectoryIsExplainedWithoutItsPath(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	_, err := open(t, filepath.Join(file, "state")).Lock(t.Context())
	assert.ErrorIs(t, err, domain.Unavailable)
	assert.ErrorContains(t, err, "MCP_SANDBOX_STATE_DIR")
	assert.NotContains(t, err.Error(), file)
}

// BenchmarkTransaction is all that the journal does for one write.
func BenchmarkTransaction(b *testing.B) {
	j := open(b, newDir(b))
	for b.Loop() {
		unlock, err := j.Lock(b.Context())
		require.NoError(b, err)
		_, _ = j.Pending()
		_, _ = j.Runs()
		require.NoError(b, j.Note("token", intent("draft")))
		require.NoError(b, j.Note("token", intent("stash")))
		require.NoError(b, j.MarkCommitted())
		require.NoError(b, j.Clear())
		unlock()
	}
}
