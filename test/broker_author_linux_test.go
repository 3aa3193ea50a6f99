package test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

// gitBox is a checkout with one commit, made by the person.
func gitBox(t *testing.T) *harness.Box {
	b := harness.New(t).Write("../home/.gitconfig", "[user]\nname = Ann\nemail = ann@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n")
	needSystemPrograms(t, b, "git")
	onHost(t, b.Write("a.txt", "a\n").Write("b.txt", "b\n"), "git init -q && git add -A && git commit -qm first")
	return b
}

func awaitFile(t *testing.T, b *harness.Box, name string) {
	t.Helper()
	require.Eventually(t, func() bool { return b.Exists(name) }, harness.Patience, time.Millisecond, name)
}

func awaitContent(t *testing.T, b *harness.Box, name, content string) {
	t.Helper()
	require.Eventually(t, func() bool { return b.Exists(name) && b.Read(name) == content }, harness.Patience, time.Millisecond, name)
}

// during runs a command in two halves, and has the person act between them.
func (c confined) during(b *harness.Box, first string, person func(), second string) harness.Result {
	c.t.Helper()
	done := make(chan harness.Result)
	go func() {
		result, err := c.Try(c.t.Context(), "run_command", harness.Args{"command": first + "\ntouch ready; until test -e go; do sleep 0.01; done; rm ready\n" + second})
		assert.NoError(c.t, err)
		done <- result
	}()
	awaitFile(c.t, b, "ready")
	person()
	b.Write("go", "")
	result := <-done
	require.NoError(c.t, os.Remove(b.Path("go")))
	return result
}

func (c confined) stopJob(job int) harness.Result {
	return c.OK("manage_job", harness.Args{"action": "stop", "id": job})
}

func (c confined) awaitJob(job int) (notices string) {
	c.t.Helper()
	for deadline := time.Now().Add(harness.Patience); ; {
		result := c.OK("manage_job", harness.Args{"action": "output", "id": job, "wait": 1})
		if notices += result.Text + result.Notice; result.Meta["running"] == false {
			require.Zero(c.t, result.Int("exit_code"), notices)
			return notices
		}
		require.True(c.t, time.Now().Before(deadline), notices)
	}
}

func stateSize(t *testing.T, b *harness.Box) (size int64) {
	require.NoError(t, filepath.WalkDir(b.State, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	}))
	return size
}

func TestUndoBesideAJobTakesTheToolsWriteAndLeavesThePersonsFile(t *testing.T) {
	inEachTier(t, func(t *testing.T, tier string) {
		b := harness.New(t)
		s := serveBrokered(t, b, tier)
		s.startJob("sleep 600")
		s.OK("write_file", harness.Args{"path": "tool.txt", "content": "x"})
		b.Write("mine.txt", "the person's")
		s.OK("undo", nil)
		assert.Equal(t, map[string]string{"mine.txt": "-rw-r--r-- the person's"}, b.Snapshot("."))
		s.Fails("file_not_found", "undo", nil)
	})
}

func TestThePersonsSettingsAndWorkTreeBesideAJobAreUntouched(t *testing.T) {
	inEachTier(t, func(t *testing.T, tier string) {
		b := gitBox(t)
		s := serveBrokered(t, b, tier)
		job := s.startJob("sleep 600")
		onHost(t, b.Write(".claude/settings.local.json", "{}"), "git worktree add -q side; git config core.hooksPath hooks")
		theirs := b.Snapshot(".")
		s.OK("write_file", harness.Args{"path": "tool.txt", "content": "x"})
		assert.Equal(t, "Job 1: ended with exit code 137.", s.stopJob(job).Notice)
		s.OK("undo", nil)
		assert.Equal(t, theirs, b.Snapshot("."))
		assert.Equal(t, "side\n", onHost(t, b, "git -C side branch --show-current"))
	})
}

func TestWhatThePersonDoesDuringACommandIsNotItsDoing(t *testing.T) {
	inEachTier(t, func(t *testing.T, tier string) {
		b := harness.New(t).Write("edited", "old").Write("deleted", "old").Write("rewritten", "old")
		s := serveBrokered(t, b, tier, "--block-dangerous")
		result := s.during(b, "echo new > rewritten; echo x > bad.exe", func() {
			onHost(t, b, "echo KEY=1 > .env; echo mine > edited; rm deleted; echo mine > mine.exe")
		}, "echo new > made")
		assert.Contains(t, result.Notice, "Files: created made, modified rewritten.")
		assert.Contains(t, result.Notice, `Reverted, because they break a rule: "bad.exe" (extension).`)
		s.OK("undo", nil)
		assert.Equal(t, map[string]string{
			".env": "-rw-r--r-- KEY=1\n", "edited": "-rw-r--r-- mine\n", "mine.exe": "-rw-r--r-- mine\n", "rewritten": "-rw-r--r-- old",
		}, b.Snapshot("."))
	})
}

func TestThePersonsEditOfAFileThatARunningCommandWroteIsNeverTaken(t *testing.T) {
	for name, edit := range map[string]string{"in place": "echo mine >> f", "by a rename": "echo mine > f.new; mv f.new f"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := harness.New(t).Write("f", "first\n")
			s := serveBrokered(t, b, "namespaces", "--block-dangerous")

			s.during(b, "echo second > f", func() { onHost(t, b, edit) }, "true")
			mine := b.Read("f")
			s.Fails("conflict", "undo", nil)
			assert.NotContains(t, s.OK("history", harness.Args{"id": 1}).Text, "mine")

			s.during(b, "exec 3> f; echo third >&3", func() { onHost(t, b, edit) }, "echo more >&3")
			s.Fails("conflict", "undo", nil)

			s.during(b, "echo fourth > f", func() { onHost(t, b, edit); mine = b.Read("f") }, "echo fifth > f")
			s.OK("undo", nil)
			assert.Equal(t, mine, b.Read("f"), "what the command then destroyed was the person's, and comes back")

			result := s.during(b, "mkdir d; echo x > d/bad.exe; rm f", func() { b.Write("d/bad.exe", "mine").Write("f", "mine too") }, "true")
			assert.Equal(t, "mine", b.Read("d/bad.exe"), result.Notice)
			assert.Equal(t, "mine too", b.Read("f"))
			assert.Contains(t, result.Notice, "set aside")
		})
	}
}

func TestARootThatIsReplacedIsRefusedAtEveryDoor(t *testing.T) {
	for name, replace := range map[string]string{"cloned again": "rm -rf box; mkdir box", "renamed": "mv box old", "swapped": "mv box old; mkdir box"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := harness.New(t).Write("a.txt", "a")
			s := serveBrokered(t, b, "namespaces")
			job := s.startJob("sleep 600")
			onHost(t, b, "cd ..; "+replace)
			b.Write(".env", confinedCanary)
			for tool, args := range map[string]harness.Args{
				"run_command": {"command": "cat .env; touch made"}, "read_file": {"path": "a.txt"}, "run_python": {"code": "1"},
				"write_file": {"path": "made", "content": ""}, "undo": nil,
			} {
				assert.Contains(t, s.Fails("unavailable", tool, args).Text, "start the server again")
			}
			assert.Eventually(t, func() bool {
				return s.OK("manage_job", harness.Args{"action": "output", "id": job}).Meta["running"] == false
			}, harness.Patience, 10*time.Millisecond)
			assert.False(t, b.Exists("made") || b.Exists("../old/made"))
		})
	}
}

func TestSourcesCanBeUndoneAfterBuildOutputHasFilledHistory(t *testing.T) {
	for _, tracking := range []string{"broker", "compare"} {
		t.Run(tracking, func(t *testing.T) {
			t.Parallel()
			b := harness.New(t).Write(".gitignore", "out/\n")
			s := serveConfined(t, b, "namespaces", "--write-tracking", tracking, "--history-size", "1MB")
			s.succeeds("mkdir out; for i in $(seq 300); do head -c 4000 /dev/urandom > out/$i; done")
			source := strings.Repeat("source\n", 5000)
			b.Write("src/a.c", source)
			s.succeeds("rm src/*")
			s.OK("undo", nil)
			assert.Equal(t, source, b.Read("src/a.c"))
		})
	}
}

func TestAJobsLargeLogIsKeptOnce(t *testing.T) {
	t.Parallel()
	const size = 10 << 20
	old := strings.Repeat("line\n", size/5)
	b := harness.New(t).Write("app.log", old)
	s := serveBrokered(t, b, "namespaces")
	job := s.startJob(`while read line; do echo $line >> app.log; echo "did $line."; done`)
	for i := range 22 {
		s.awaitOutput(job, fmt.Sprintln(i), fmt.Sprintf("did %d.", i))
		s.OK("write_file", harness.Args{"path": fmt.Sprint(i), "content": "x"})
	}
	s.stopJob(job)
	s.Stop()
	assert.Less(t, stateSize(t, b), int64(size*3/2))
	b.Serve().OK("undo", nil)
	assert.Len(t, b.Read("app.log"), len(old))
}

func TestEachRunIsJudgedByItsOwnServersPolicy(t *testing.T) {
	inEachTier(t, func(t *testing.T, tier string) {
		b := harness.New(t).Write(".notes", "old")
		wide := serveBrokered(t, b, tier)
		job := wide.startJob("echo new > .notes; echo x > run.sh; echo written; sleep 600")
		wide.awaitOutput(job, "", "written")
		strict := b.Serve("--block-dangerous")
		assert.Equal(t, "Recorded as change 2.", strict.OK("write_file", harness.Args{"path": "a.txt", "content": "x"}).Notice)

		wide.during(b, "echo x > later.sh", func() { strict.OK("write_file", harness.Args{"path": "b.txt", "content": "x"}) }, "true")
		killed := serveBrokered(t, b, tier)
		killed.startJob("echo x > killed.sh; sleep 600")
		awaitContent(t, b, "killed.sh", "x\n")
		killed.Kill()
		strict.OK("write_file", harness.Args{"path": "c.txt", "content": "x"})
		assert.Len(t, b.Snapshot("."), 7)

		wide.OK("undo", harness.Args{"since": 1})
		assert.Equal(t, map[string]string{".notes": "-rw-r--r-- old"}, b.Snapshot("."))
	})
}

func TestOverQuotaACommandMayStillMoveFiles(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	for i := range 300 {
		b.Write(fmt.Sprint("in/", i), strings.Repeat("x", 1000))
	}
	s := serveBrokered(t, b, "namespaces", "--quota", "10KB")
	s.succeeds("mkdir out; for f in in/*; do mv $f out/; done; mv out done")
	assert.Len(t, b.Snapshot("done"), 300)
	assert.Contains(t, s.run("echo x > more").Notice, "past its quota")
	assert.False(t, b.Exists("more"))
}

func TestACommandLeavesNoSetuidFile(t *testing.T) {
	for _, tracking := range []string{"broker", "compare"} {
		inEachTier(t, func(t *testing.T, tier string) {
			b := harness.New(t).Write("old", "x")
			needSystemPrograms(t, b, "python3")
			onHost(t, b, "chmod 4755 old")
			result := serveConfined(t, b, tier, "--write-tracking", tracking).run(`set -e; cp /bin/true a; chmod 6755 a; install -m 4755 a b; mkdir -m 2755 d
				python3 -c 'import mmap, os; os.open("c", os.O_CREAT, 0o4755); mmap.mmap(os.open("old", os.O_RDWR), 0)[0] = 121'`)
			assert.Zero(t, result.Int("exit_code"), result.Text)
			assert.Contains(t, result.Notice, "setuid")
			assert.Equal(t, "755\n755\n755\n2755\n755\n", onHost(t, b, "stat -c %a a b c d old"))
		})
	}
}

func TestAStricterServerDoesNotReadWhatAWiderOneLeftInHome(t *testing.T) {
	inAllTiers(t, func(t *testing.T, tier string) {
		b := harness.New(t).Write("private.txt", confinedCanary)
		home := serveConfined(t, b, tier).succeeds("cp private.txt ~/copy; printf %s ~")
		require.NoError(t, os.Remove(b.Path("private.txt")))
		assert.Equal(t, confinedCanary, serveConfined(t, b, tier).succeeds("cat ~/copy; touch a"))
		assert.NotContains(t, serveConfined(t, b, tier, "--secrets", "private.txt").run("cat ~/copy "+home+"/copy; touch a").Text, confinedCanary)
	})
}

func TestAHardLinkedFileGetsItsOwnCopyBeforeItIsChanged(t *testing.T) {
	inEachTier(t, func(t *testing.T, tier string) {
		b := harness.New(t).Write("../outside/f", "old").Write(".envrc", "old")
		onHost(t, b, "touch -d 2001-01-01 ../outside/f; for f in written moded timed; do ln ../outside/f $f; done; ln .envrc alias")
		outside := onHost(t, b, "stat -c '%a %Y' ../outside/f; cat ../outside/f .envrc")
		s := serveBrokered(t, b, tier)
		s.succeeds("set -e; echo new >> written; chmod 700 moded; touch -c timed; echo new >> alias")
		assert.NotZero(t, s.run("ln .envrc second").Int("exit_code"))
		assert.Equal(t, outside, onHost(t, b, "stat -c '%a %Y' ../outside/f; cat ../outside/f .envrc"))
		assert.Equal(t, "oldnew\n", b.Read("written"))
	})
}

func TestACommandsRenameIsAMoveThatStoresNothing(t *testing.T) {
	t.Parallel()
	b := harness.New(t).Write("photos/large", strings.Repeat("x", 8<<20)).Write("photos/deep/small", "x").Write("c", "c")
	before := b.Snapshot(".")
	s := serveBrokered(t, b, "namespaces")
	assert.Contains(t, s.run("mv photos album; mv c d").Notice, "Files: moved c to d, moved photos to album.")
	assert.Contains(t, s.run("chmod 600 album/large").Notice, "Files: modified album/large.")
	assert.Less(t, stateSize(t, b), int64(1<<20))
	s.OK("undo", harness.Args{"since": 1})
	assert.Equal(t, before, b.Snapshot("."))
}

func TestARunningCommandKeepsNoOtherProcessFromWriting(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	s := serveBrokered(t, b, "namespaces")
	result := s.during(b, "echo x > first", func() {
		cliOK(t, b, "call", "write_file", "path=tool", "content=x")
		cliOK(t, b, "exec", "--", "touch", "other")
	}, "echo x > second")
	assert.Contains(t, result.Notice, "Files: created first, created second.\nRecorded as change 3.")
}

func TestWhatThePersonDoesAfterAKillIsNotTheCommandsDoing(t *testing.T) {
	inEachTier(t, func(t *testing.T, tier string) {
		b := harness.New(t).Write("a", "old").Write("b", "old")
		s := serveBrokered(t, b, tier, "--block-dangerous")
		script, alive := scatteringScript(t)
		s.startJob("exec 3> b; echo new >&3; echo new > a; echo x > bad.exe; " + script)
		awaitCount(t, alive, 3)
		s.Kill()
		awaitCount(t, alive, 0)
		b.Write("mine.exe", "mine").Write("b", "mine")

		next := b.Serve("--profile", "project")
		next.Fails("conflict", "undo", nil)
		assert.Equal(t, map[string]string{"a": "-rw-r--r-- new\n", "b": "-rw-r--r-- mine", "mine.exe": "-rw-r--r-- mine"}, b.Snapshot("."))
	})
}

// On a busy machine the next server can come to a killed one's command before that has been ended.
func TestWhatACommandWritesAsItsServerDiesIsItsOwnDoing(t *testing.T) {
	inEachTier(t, func(t *testing.T, tier string) {
		b := harness.New(t)
		next, killed := serveBrokered(t, b, tier), serveBrokered(t, b, tier)
		killed.startJob("exec 3> late; until test -e go; do :; done; echo x >&3; while :; do :; done")
		awaitFile(t, b, "late")
		resume := suspendChildren(t, killed.PID())
		killed.Kill()
		awaitContent(t, b.Write("go", ""), "late", "x\n")

		time.AfterFunc(100*time.Millisecond, resume)
		next.OK("undo", nil)
		assert.False(t, b.Exists("late"))
	})
}

func childrenOf(parent int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, name := range lists {
		list, _ := os.ReadFile(name)
		for field := range strings.FieldsSeq(string(list)) {
			pid, _ := strconv.Atoi(field)
			pids = append(pids, pid)
		}
	}
	return pids
}

func suspendChildren(t *testing.T, parent int) (resume func()) {
	children := childrenOf(parent)
	require.NotEmpty(t, children)
	signalAll := func(signal syscall.Signal) {
		for _, pid := range children {
			_ = syscall.Kill(pid, signal)
		}
	}
	signalAll(syscall.SIGSTOP)
	resume = sync.OnceFunc(func() { signalAll(syscall.SIGCONT) })
	t.Cleanup(resume)
	return resume
}

// A sandbox that only compares has no listener of its own, and denies namespaces as Ubuntu 24.04 does.
func TestWhereNamespacesAreDeniedACheckoutNeedsNoFlag(t *testing.T) {
	t.Parallel()
	b, binary := gitBox(t), harness.Binary(t)
	onHost(t, b, "git clone -q . inner; mkdir inner/.vscode; echo old > inner/.vscode/tasks.json")
	s := serveConfined(t, b, "namespaces", "--write-tracking", "compare", "--read-paths", binary, "--protected", "!.vscode,!**/.git/**")
	const flags = " --state-dir /tmp/state --profile project "
	output := s.succeeds("cd inner; " + binary + " doctor --json" + flags + ".; " + binary + " exec" + flags +
		"-c 'echo new > .vscode/tasks.json; echo new > a.txt; git -c user.name=A -c user.email=a@b commit -qam second'")
	assert.Contains(t, output, `"tier": "landlock"`)
	assert.Contains(t, output, `"write_tracking": "broker"`)
	assert.Contains(t, output, `Held, and not applied: ".vscode/tasks.json"`)
	assert.Equal(t, "old\nsecond\n", onHost(t, b, "cat inner/.vscode/tasks.json; git -C inner log -1 --format=%s"))
}

func TestWriteTrackingChoosesTheWay(t *testing.T) {
	t.Parallel()
	b, binary := harness.New(t), harness.Binary(t)
	s := serveBrokered(t, b, "namespaces", "--read-paths", binary)
	assert.Regexp(t, `write tracking +broker`, cliOK(t, b, "doctor").Stdout)
	assert.Regexp(t, `(?s)write tracking +compare.*counts as its doing`, strings.Join(strings.Fields(cliOK(t, b, "doctor", "--write-tracking", "compare").Stdout), " "))
	assert.Equal(t, 2, b.Run("doctor", "--write-tracking", "guess").Code)

	// Inside a brokered command the one listener is taken.
	inner := binary + " exec --root . --state-dir /tmp/state --write-tracking "
	s.succeeds(inner + "auto -c 'echo x > made'")
	assert.Contains(t, s.run(inner+"broker -c 'echo x > refused'").Text, "there is no write broker here")
	assert.Equal(t, []bool{true, false}, []bool{b.Exists("made"), b.Exists("refused")})
}
