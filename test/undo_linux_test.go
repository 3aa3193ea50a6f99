package test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func inEachTracking(t *testing.T, test func(t *testing.T, serve func(*harness.Box, ...string) confined)) {
	for _, tracking := range []string{"broker", "compare"} {
		t.Run(tracking, func(t *testing.T) {
			test(t, func(b *harness.Box, flags ...string) confined {
				return serveConfined(t, b, "namespaces", append(flags, "--write-tracking", tracking, "--rate-limit", "off")...)
			})
		})
	}
	t.Run(runtimeTier, func(t *testing.T) {
		test(t, func(b *harness.Box, flags ...string) confined {
			return serveConfined(t, b, runtimeTier, append(flags, "--rate-limit", "off")...)
		})
	})
}

func statOf(t *testing.T, b *harness.Box, name string) os.FileInfo {
	t.Helper()
	info, err := os.Stat(b.Path(name))
	require.NoError(t, err)
	return info
}

func TestUndoMayRegainTheOldSizeOverQuotaButNoMore(t *testing.T) {
	b := harness.New(t).Write("a.txt", strings.Repeat("a", 900)).Write("b.txt", strings.Repeat("b", 900))
	s := b.Serve("--quota=1000")
	s.OK("delete_file", harness.Args{"path": "a.txt"})
	s.OK("undo", nil)
	assert.Len(t, b.Read("a.txt"), 900)

	first := s.OK("delete_file", harness.Args{"path": "a.txt"}).Int("change_id")
	s.OK("delete_file", harness.Args{"path": "b.txt"})
	historyWrite(s, "c.txt", strings.Repeat("c", 950))
	s.Fails("quota_exceeded", "undo", harness.Args{"id": first, "dry_run": true})
	s.Fails("quota_exceeded", "undo", harness.Args{"id": first, "force": true})
	s.OK("undo", harness.Args{"since": first})
	assert.Len(t, b.Read("a.txt")+b.Read("b.txt"), 1800)
}

func TestMakeIsRightAfterAnUndo(t *testing.T) {
	for name, edit := range map[string]string{
		"edited and built apart":    "",
		"edited and built together": "echo two > in && ",
		"edited with a backup":      "sed -i.bak s/one/two/ in && ",
	} {
		t.Run(name, func(t *testing.T) {
			inEachTracking(t, func(t *testing.T, serve func(*harness.Box, ...string) confined) {
				b := gitBox(t).Write("Makefile", "out: in\n\tcp in out\n").Write("in", "one\n").Write(".gitignore", "out\n")
				needSystemPrograms(t, b, "make")
				onHost(t, b, "make && touch -d '2 hours ago' in && touch -d '1 hour ago' out")
				s := serve(b)
				if edit == "" {
					historyWrite(s.Server, "in", "two\n")
				}
				s.succeeds(edit + "make")
				s.OK("undo", nil)
				assert.Equal(t, "one\n", b.Read("out"))
				assert.Contains(t, onHost(t, b, "make"), "cp in out")
				assert.Equal(t, b.Read("in"), b.Read("out"))
			})
		})
	}
}

func TestAFileComesBackWithItsOwnDateAndAMoveByARename(t *testing.T) {
	inEachTracking(t, func(t *testing.T, serve func(*harness.Box, ...string) confined) {
		b := harness.New(t).Write("trip/photo.jpg", strings.Repeat("\xff\x00", 100_000)).Write("notes.txt", "old")
		taken := time.Date(2009, 7, 1, 12, 0, 0, 500, time.UTC)
		for _, name := range []string{"trip/photo.jpg", "notes.txt"} {
			require.NoError(t, os.Chtimes(b.Path(name), taken, taken))
		}
		s := serve(b)
		for _, change := range []func(){
			func() { s.OK("delete_file", harness.Args{"path": "trip/photo.jpg"}) },
			func() { s.OK("delete_directory", harness.Args{"path": "trip", "recursive": true}) },
			func() { s.succeeds("rm -r trip") },
			func() { s.OK("move_file", harness.Args{"source": "trip/photo.jpg", "destination": "photo.jpg"}) },
		} {
			change()
			s.OK("undo", nil)
			assert.Equal(t, taken, statOf(t, b, "trip/photo.jpg").ModTime().UTC())
		}

		before := statOf(t, b, "trip/photo.jpg")
		assert.Contains(t, s.run("mv trip/photo.jpg beach.jpg").Notice, "moved trip/photo.jpg to beach.jpg")
		s.OK("undo", nil)
		assert.True(t, os.SameFile(before, statOf(t, b, "trip/photo.jpg")))
		assert.Equal(t, taken, statOf(t, b, "trip/photo.jpg").ModTime().UTC())

		historyWrite(s.Server, "notes.txt", "new")
		s.OK("undo", nil)
		assert.Greater(t, statOf(t, b, "notes.txt").ModTime().Year(), taken.Year(), "a rewritten source must look new")
	})
}

func TestUndoIsRefusedBeneathAnOpenDatabase(t *testing.T) {
	for _, mode := range []string{"wal", "delete"} {
		t.Run(mode, func(t *testing.T) {
			b := harness.New(t).Write("sql.py", "import sqlite3, sys\ndb = sqlite3.connect('app.db', isolation_level=None)\n"+
				"for sql in sys.argv[1:]: print(*db.execute(sql).fetchone() or [], flush=True)\nsys.stdin.read()\n")
			needSystemPrograms(t, b, "python3")
			onHost(t, b, "python3 sql.py 'pragma journal_mode = "+mode+"' 'create table t (n)'")
			s := serveBrokered(t, b, "namespaces")
			s.succeeds("python3 sql.py 'insert into t values (1)'")

			program := b.Program("python3", "sql.py", "select count(*) from t")
			input, _ := program.StdinPipe()
			output, _ := program.StdoutPipe()
			require.NoError(t, program.Start())
			_, err := output.Read(make([]byte, 2))
			assert.NoError(t, err)
			assert.Contains(t, s.Fails("conflict", "undo", nil).Text, `the database "app.db" is open`)
			assert.Contains(t, s.OK("undo", harness.Args{"force": true, "dry_run": true}).Notice, "restart that program")
			input.Close()
			require.NoError(t, program.Wait())

			s.OK("undo", nil)
			assert.Equal(t, "ok\n0\n", onHost(t, b, "python3 sql.py 'pragma integrity_check' 'select count(*) from t'"))
		})
	}
}

func TestUndoKeepsWhatIsLeftOfAFileThatHistoryLacks(t *testing.T) {
	inEachTracking(t, func(t *testing.T, serve func(*harness.Box, ...string) confined) {
		b := harness.New(t).Write("big.log", strings.Repeat("line\n", 100_000))
		needSystemPrograms(t, b, "gzip")
		s := serve(b, "--history-size", "100KB")
		s.succeeds("gzip big.log")
		assert.Contains(t, s.Fails("unavailable", "undo", nil).Text, `cannot come back: "big.log"`)
		require.True(t, b.Exists("big.log.gz"))

		forced := s.OK("undo", harness.Args{"force": true})
		assert.Contains(t, forced.Notice, `cannot come back: "big.log"`)
		s.OK("undo", harness.Args{"id": forced.Int("change_id")})
		assert.Equal(t, "100000\n", onHost(t, b, "gzip -dc big.log.gz | wc -l"))
	})
}

func TestPlainUndoPassesOverAJobThatIsStillRunning(t *testing.T) {
	b := harness.New(t)
	s := serveBrokered(t, b, "namespaces")
	historyWrite(s.Server, "tool.txt", "x")
	job := s.startJob("echo > job.txt; echo written; read -r _")
	s.awaitOutput(job, "", "written")
	require.Eventually(t, func() bool { return strings.Contains(s.OK("history", nil).Text, "job.txt") }, harness.Patience, 10*time.Millisecond)
	assert.Contains(t, s.OK("undo", nil).Notice, "passed over: change 2 is from a job or command that is still running")
	assert.False(t, b.Exists("tool.txt"))
	cliFails(t, b.Run("undo"), 1, "still running")

	s.OK("manage_job", harness.Args{"action": "input", "id": job, "input": "\n"})
	s.awaitJob(job)
	s.OK("undo", nil)
	assert.Empty(t, b.Snapshot("."))
}

func TestACommandThatFilledTheDiskIsUndone(t *testing.T) {
	if !historyMayMount(t) {
		return
	}
	for size, dirs := range map[string][]string{"2m": {"box"}, "3m": {"box", "state"}, "6m": {"box", "state"}} {
		for name, fill := range map[string]string{
			"one file":   "cat /dev/urandom > big",
			"old file":   "cat /dev/urandom >> log.txt",
			"tiny files": "mkdir d; n=0; while printf %999d $n > d/$n; do n=$((n+1)); done",
			"many files": "mkdir d; n=0; while head -c 30000 /dev/urandom > d/$n; do n=$((n+1)); done",
		} {
			t.Run(fmt.Sprint(size, dirs, name), func(t *testing.T) {
				b := harness.New(t)
				historyDiskOf(t, b, size, dirs...)
				before := historyFill(b).Snapshot(".")
				s := serveBrokered(t, b, "namespaces")
				result := s.run("rm large.txt; echo new > a.txt; " + fill)
				require.Contains(t, result.Text+result.Notice, "No space left on device")
				s.OK("undo", nil)
				historyRequireTree(t, before, b, "after the undo")
			})
		}
	}
}

func TestTheAuditLogHasACommandsExitCode(t *testing.T) {
	b := harness.New(t).Setenv("MCP_SANDBOX_AUDIT_LOG=../audit.log")
	s := serveConfined(t, b, "namespaces")
	s.run("exit 3")
	s.run("ls")
	s.OK("list_directory", nil)
	s.Stop()
	log := b.Read("../audit.log")
	assert.Regexp(t, `exit 3.*"exit_code":3`, log)
	assert.Regexp(t, `"ls".*"exit_code":0`, log)
	assert.NotRegexp(t, `list_directory.*exit_code`, log)
}

func TestUndoDoesNotMoveTheFolderOfAnOpenDatabase(t *testing.T) {
	b := harness.New(t).Write("old/app.db", "")
	s := b.Serve()
	s.OK("move_file", harness.Args{"source": "old", "destination": "new"})
	b.Write("new/app.db-wal", "pages")
	assert.Contains(t, s.Fails("conflict", "undo", nil).Text, `the database "new/app.db" is open`)
}

func TestUndoAndDiffNameNoSecretThatAFolderCarried(t *testing.T) {
	b := harness.New(t).Write("d/a", "a").Write("d/b", "b")
	s := b.Serve()
	historyWrite(s, "d/later.txt", "x")
	s.OK("move_file", harness.Args{"source": "d", "destination": "e"})
	assert.NotContains(t, b.Serve("--secrets=e/later.txt").OK("history", harness.Args{"since": 1}).Text, "later")

	s.OK("undo", harness.Args{"path": "e/a"})
	b.Write("e/id_rsa", "key")
	assert.NotContains(t, s.Fails("forbidden", "undo", harness.Args{"dry_run": true}).Text, "id_rsa")
}
