package guard_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
)

func untilKilled(act func()) memory.Play {
	return func(ctx context.Context, _ port.Launch) port.Exit {
		act()
		<-ctx.Done()
		return port.Exit{Code: 137}
	}
}

func (w *world) lastView() port.View {
	launches := w.isolator.Launches()
	return launches[len(launches)-1].View
}

func TestCommandIsOneUndoableChange(t *testing.T) {
	start := tree{"a": "a", "dir": "<dir>", "dir/b": "b", "dir/empty": "<dir>", "link": "-> a", "file": "f", "same": "s"}
	w := newWorld(t, start)
	outcome, _ := w.run(func() {
		w.files.Put("a", "A")
		w.files.Put("same", "s")
		w.mv("dir", "moved")
		w.files.Put("dir", "now a file")
		w.rm("file")
		w.files.Put("file/now", "a directory")
		w.rm("link")
		require.NoError(t, w.files.Chmod(p("file"), 0o555))
	})
	assert.Equal(t, command.Sandbox, outcome.Route)
	after := w.files.Dump()
	require.Len(t, w.changes(), 1)
	assert.Equal(t, "./work", w.changes()[0].Detail)

	require.NoError(t, w.undo(guard.UndoRequest{}))
	assert.Equal(t, start, w.files.Dump())
	require.NoError(t, w.undo(guard.UndoRequest{ID: outcome.Change.ID + 1}))
	assert.Equal(t, after, w.files.Dump())
}

func TestWhatChangedBeforeACommandIsNotItsChange(t *testing.T) {
	w := newWorld(t, tree{"a": "a"})
	w.run(func() {})
	w.files.Put("a", "the owner's")
	require.NoError(t, w.sibling().write("b", "another client's"))
	outcome, _ := w.run(func() { w.rm("a") })
	require.Len(t, outcome.Change.Steps, 1)
	require.NoError(t, w.undo(guard.UndoRequest{}))
	assert.Equal(t, tree{"a": "the owner's", "b": "another client's"}, w.files.Dump())
}

func TestViewFollowsThePolicy(t *testing.T) {
	w := newWorld(t, tree{".ssh/key": "", ".git/hooks/a": "", ".git/config": "", ".vscode/.env": "", "state/db": "", ".bashrc": "-> x"},
		project, func(s *setup) { s.Private = paths("state") })
	w.run(func() {})
	assert.Equal(t, port.View{
		Writable: paths("."),
		Frozen:   paths(".bashrc", ".git/hooks", ".vscode"),
		Masked:   paths(".ssh", ".vscode/.env", "state"),
	}, w.lastView())

	w.rm(".ssh")
	w.files.Put("new/.env", "")
	outcome, err := w.Run(w.ctx, guard.Command{Script: "ls"})
	require.NoError(t, err)
	assert.Equal(t, command.Fast, outcome.Route)
	assert.Equal(t, port.View{Masked: paths(".vscode/.env", "new/.env", "state")}, w.lastView())
}

func TestFirstCommandSeesWhatLaterOnesDo(t *testing.T) {
	w := newWorld(t, tree{"a/b/.env": "", "a/.ssh/key": "", ".vscode/id_rsa": "", "locked/c": "", "state/db": "", "link": "-> a/b/.env"},
		project, func(s *setup) { s.Private = paths("state") })
	require.NoError(t, w.files.Chmod(p("locked"), 0o111))
	w.play = func(context.Context, port.Launch) port.Exit { return port.Exit{} }
	for range 2 {
		_, err := w.Run(w.ctx, guard.Command{Script: "ls"})
		require.NoError(t, err)
		assert.Equal(t, port.View{Masked: paths(".vscode/id_rsa", "a/.ssh", "a/b/.env", "locked", "state")}, w.lastView())
	}
}

func TestViewOfDirectoryLists(t *testing.T) {
	w := newWorld(t, tree{"data/raw/a": "", "data/out": "<dir>", "data/other/b": "", "top": ""},
		func(s *setup) { s.ReadDirs, s.WriteDirs = paths("data/raw"), paths("data/out") })
	w.run(func() {})
	assert.Equal(t, port.View{Writable: paths("data/out"), Masked: paths("data/other", "top")}, w.lastView())
}

func TestWithDeletesBannedWhatHasNoCheckpointIsFrozen(t *testing.T) {
	w := newWorld(t, tree{"small": "1", "large": "12345678901", "web/node_modules/a/node_modules/b": ""}, func(s *setup) { s.AllowDelete, s.capacity = false, 10 })
	w.run(func() {})
	assert.Equal(t, paths("large", "web/node_modules"), w.lastView().Frozen)
}

func TestTooManyMasksNamesTheRule(t *testing.T) {
	w := newWorld(t, tree{".a": ""}, func(s *setup) { s.BlockDangerous = true })
	for i := range 5000 {
		w.files.Put(fmt.Sprintf("%d.js", i), "")
	}
	_, err := w.Run(w.ctx, guard.Command{Script: "ls"})
	require.ErrorIs(t, err, domain.Unavailable)
	assert.ErrorContains(t, err, "extension: 5000, hidden: 1")
}

func TestBreachesAreRevertedAndKept(t *testing.T) {
	w := newWorld(t, tree{"a": "a"}, func(s *setup) { s.MaxFileSize, s.BlockDangerous, s.AllowBinary = 10, true, false })
	outcome, notes := w.run(func() {
		w.files.Put("fine", "ok")
		w.files.Put("a", "12345678901")
		w.files.Put(".dir/x", "x")
		w.files.Put("run.sh", "x")
		w.files.Put("blob", "\x00\x01\x02\xff\x00\x00\x00")
	})
	assert.Equal(t, tree{"a": "a", "fine": "ok"}, w.files.Dump())
	assert.Contains(t, notes, `".dir" (hidden), "a" (size), "blob" (binary), "run.sh" (extension).`)

	require.NoError(t, w.undo(guard.UndoRequest{}))
	assert.Equal(t, tree{"a": "a"}, w.files.Dump(), "undo takes the command's change, not the revert")
	revert := guard.UndoRequest{ID: outcome.Change.ID - 1}
	require.ErrorIs(t, w.undo(revert), domain.Forbidden)
	require.NoError(t, w.sibling(project).undo(revert))
	assert.Equal(t, "12345678901", w.files.Dump()["a"])
}

func TestBreachWithARemovalRevertsEverything(t *testing.T) {
	w := newWorld(t, tree{"a": "a", "b": "b"})
	outcome, notes := w.run(func() {
		w.mv("a", ".a")
		w.files.Put("b", "B")
	})
	assert.Equal(t, tree{"a": "a", "b": "b"}, w.files.Dump())
	assert.Contains(t, notes, "All that the command changed was reverted")
	assert.Empty(t, outcome.Change.Steps)
}

func TestRenameIsNoDelete(t *testing.T) {
	w := newWorld(t, tree{"dir/a": "a", "b": "b"}, func(s *setup) { s.AllowDelete = false })
	w.run(func() { w.mv("dir", "moved") })
	_, notes := w.run(func() { w.rm("b") })
	assert.Equal(t, tree{"moved": "<dir>", "moved/a": "a", "b": "b"}, w.files.Dump())
	assert.Contains(t, notes, `"b" (delete)`)
}

func TestFilesTooLargeForHistoryAreNeverLostToARevert(t *testing.T) {
	large := strings.Repeat("x", 5000)
	w := newWorld(t, tree{"large": large}, func(s *setup) { s.capacity = 4000 })
	w.run(func() { w.mv("large", ".large") })
	_, notes := w.run(func() { w.files.Put(".new", large+"y") })
	assert.Equal(t, tree{"large": large}, w.files.Dump())
	assert.Contains(t, notes+strings.Join(w.warnings, ""), "Set aside")
	require.Len(t, w.history.Aside(), 1)

	_, notes = w.run(func() { w.rm("large") })
	assert.Contains(t, notes, `undo cannot restore them: "large"`)
}

func TestOwnersEditOfAShieldedPathIsLeftAlone(t *testing.T) {
	w := newWorld(t, tree{".env": "old", ".vscode/a": "a"}, project)
	outcome, notes := w.run(func() {
		w.files.Put(".env", "new")
		w.files.Put(".vscode/b", "b")
	})
	assert.Equal(t, tree{".env": "new", ".vscode": "<dir>", ".vscode/a": "a", ".vscode/b": "b"}, w.files.Dump())
	assert.Empty(t, outcome.Change.Steps)
	assert.Empty(t, notes)
}

func TestRebuildableDirectoriesAreLeftOutButJudged(t *testing.T) {
	w := newWorld(t, tree{"node_modules/a": "a"}, project)
	outcome, notes := w.run(func() {
		w.rm("node_modules/a")
		w.files.Put("node_modules/b/.envrc", "x")
		w.files.Put("lock", "x")
	})
	assert.Equal(t, tree{"lock": "x", "node_modules": "<dir>", "node_modules/b": "<dir>"}, w.files.Dump())
	assert.Len(t, outcome.Change.Steps, 1)
	assert.Contains(t, notes, "(node_modules) are left out")
}

func TestNewRepositoryIsKeptWithoutHooksOrPrograms(t *testing.T) {
	w := newWorld(t, tree{"a": "a"}, project)
	_, notes := w.run(func() {
		w.files.Put(".git/hooks/pre-commit.sample", "x")
		w.files.Put(".git/config", "[user]\n\tname = A\n[core]\n\tfsmonitor = run\n")
		w.mv("a", "b")
	})
	dump := w.files.Dump()
	assert.NotContains(t, dump, ".git/hooks")
	assert.Contains(t, dump[".git/config"], "name = A")
	assert.NotContains(t, dump[".git/config"], "fsmonitor")
	assert.Contains(t, notes, "core.fsmonitor")
	assert.Equal(t, "a", dump["b"])

	require.NoError(t, w.undo(guard.UndoRequest{}))
	assert.Equal(t, tree{"a": "a"}, w.files.Dump())
}

func TestDirectoryMadeUnlistableHidesNothing(t *testing.T) {
	w := newWorld(t, nil, project)
	w.run(func() {
		w.files.Put("dir/.envrc", "x")
		require.NoError(t, w.files.Chmod(p("dir/.envrc"), 0))
		require.NoError(t, w.files.Chmod(p("dir"), 0o111))
	})
	assert.Equal(t, tree{"dir": "[511] <dir>"}, w.files.Dump())
}

func TestRunawayWriterIsStoppedAndReverted(t *testing.T) {
	for code, limit := range map[domain.Code]func(*setup){
		domain.QuotaExceeded: func(s *setup) { s.Quota = domain.NewQuota(10) },
		domain.FileTooLarge:  func(s *setup) { s.MaxFileSize = 10 },
	} {
		w := newWorld(t, tree{"a": "a"}, limit)
		w.play = untilKilled(func() { w.files.Put("flood", "12345678901") })
		_, err := w.Run(w.ctx, guard.Command{Script: "./work"})
		require.ErrorIs(t, err, code)
		assert.Equal(t, tree{"a": "a"}, w.files.Dump())
	}
}

func TestStoppedCommandIsStillRecorded(t *testing.T) {
	w := newWorld(t, nil)
	w.play = untilKilled(func() { w.files.Put("a", "a") })
	outcome, err := w.Run(w.ctx, guard.Command{Script: "./work", Timeout: time.Millisecond})
	require.ErrorIs(t, err, domain.Timeout)
	assert.NotZero(t, outcome.Change.ID)

	ctx, cancel := context.WithCancel(w.ctx)
	w.play = untilKilled(func() { w.files.Put("b", "b"); cancel() })
	outcome, err = w.Run(ctx, guard.Command{Script: "./work"})
	require.ErrorIs(t, err, context.Canceled)
	assert.NotZero(t, outcome.Change.ID)
}

func TestHistoryLostDuringACommandRevertsNothingOld(t *testing.T) {
	w := newWorld(t, tree{"large": "12345678901"}, func(s *setup) { s.MaxFileSize = 10 })
	w.run(func() { w.history.Lose(); w.files.Put("a", "a") })
	outcome, _ := w.run(func() { w.files.Put("a", "A") })
	require.Len(t, outcome.Change.Steps, 1)
	require.NoError(t, w.undo(guard.UndoRequest{}))
	assert.Equal(t, tree{"large": "12345678901", "a": "a"}, w.files.Dump())
}

func TestTierWithoutMasks(t *testing.T) {
	auto := func(s *setup) { s.tier = port.Tier{Name: "landlock", Gaps: []string{"Secrets are readable."}} }
	w := newWorld(t, tree{domain.QuotaFile: "[]"}, auto)
	w.run(func() {})

	w.files.Put(".env", "secret")
	_, err := w.Run(w.ctx, guard.Command{Script: "ls"})
	require.ErrorIs(t, err, domain.Unavailable)
	assert.ErrorContains(t, err, "--isolation landlock accepts these gaps: Secrets are readable.")

	chosen := w.sibling(auto, func(s *setup) { s.tier.Chosen = true })
	_, notes := chosen.run(func() { w.files.Put(".env", "changed") })
	assert.Equal(t, "secret", w.files.Dump()[".env"])
	assert.Contains(t, notes, `".env" (secret)`)
}

func TestCommandsThatNeverStart(t *testing.T) {
	for name, c := range map[string]struct {
		rules func(*setup)
		cmd   guard.Command
		want  domain.Code
	}{
		"off":         {func(s *setup) { s.AllowCommands = false }, guard.Command{Script: "ls"}, domain.Forbidden},
		"no tier":     {func(s *setup) { s.tier = port.Tier{} }, guard.Command{Script: "ls"}, domain.Unavailable},
		"no fallback": {func(s *setup) { s.fastPath.FallbackToSandbox = false }, guard.Command{Script: "touch a"}, domain.Forbidden},
		"empty":       {project, guard.Command{Script: " "}, domain.InvalidArgument},
		"NUL":         {project, guard.Command{Script: "ls\x00"}, domain.InvalidArgument},
		"secret dir":  {project, guard.Command{Script: "ls", Dir: p(".ssh")}, domain.Forbidden},
		"missing dir": {project, guard.Command{Script: "ls", Dir: p("nowhere")}, domain.FileNotFound},
	} {
		w := newWorld(t, tree{".ssh/key": ""}, c.rules)
		_, err := w.Run(w.ctx, c.cmd)
		require.ErrorIs(t, err, c.want, name)
		assert.Empty(t, w.isolator.Launches(), name)
		assert.Equal(t, err, w.audit.Events()[0].Err, name)
	}
}

func TestRateLimit(t *testing.T) {
	w := newWorld(t, nil, func(s *setup) { s.limits.RunsPerMinute = 1 })
	w.run(func() {})
	_, err := w.Run(w.ctx, guard.Command{Script: "ls"})
	assert.ErrorIs(t, err, domain.RateLimited)
}

func TestFailureNoticeMentionsRefusedHosts(t *testing.T) {
	w := newWorld(t, tree{".env": ""})
	w.play = func(ctx context.Context, _ port.Launch) port.Exit {
		memory.RefuseHost(ctx, "example.test:443")
		return port.Exit{Code: 1}
	}
	outcome, err := w.Run(w.ctx, guard.Command{Script: "cat a"})
	require.NoError(t, err)
	assert.Equal(t, 1, outcome.ExitCode)
	assert.Regexp(t, `^The network refused "example.test:443"; MCP_SANDBOX_ALLOWED_DOMAINS`, strings.Join(outcome.Notes, " "))
	event := w.audit.Events()[0]
	assert.Equal(t, "fast", event.Route)
	assert.NotEmpty(t, event.Reason)
}
