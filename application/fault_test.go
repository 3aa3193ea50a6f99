package application_test

import (
	"fmt"
	"io"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/sandboxtest"
)

type rigAction func(*rig) (domain.Change, error)

// scenario is a change to spoil, after some that go well.
type scenario struct {
	earlier []rigAction
	act     rigAction
}

func faultScenarios() map[string]scenario {
	write := func(name string) rigAction {
		return func(r *rig) (domain.Change, error) { return r.write(name, "new content") }
	}
	appendTo := func(name string) rigAction {
		return func(r *rig) (domain.Change, error) { return r.append(name, " and more") }
	}
	move := func(from, to string) rigAction {
		return func(r *rig) (domain.Change, error) {
			return r.Files.Move(r.t.Context(), r.path(from), r.path(to), true)
		}
	}
	duplicate := func(from, to string) rigAction {
		return func(r *rig) (domain.Change, error) {
			return r.Files.Copy(r.t.Context(), r.path(from), r.path(to), true)
		}
	}
	remove := func(name string) rigAction {
		return func(r *rig) (domain.Change, error) { return r.Files.Delete(r.t.Context(), r.path(name)) }
	}
	undo := func(request guard.UndoRequest) rigAction {
		return func(r *rig) (domain.Change, error) { return r.undo(request) }
	}
	scenarios := map[string]scenario{}
	for name, act := range map[string]rigAction{
		"create":                write("new"),
		"create with parents":   write("x/y/new"),
		"overwrite":             write("a"),
		"overwrite a hard link": write("d/a"),
		"append":                appendTo("a"),
		"append to a hard link": appendTo("d/a"),
		"delete a file":         remove("a"),
		"delete a link":         remove("c"),
		"move a file":           move("a", "x/moved"),
		"move over a file":      move("a", "b/a"),
		"move over a link":      move("a", "d/b"),
		"move a directory":      move("b", "x/moved"),
		"move over a directory": move("b", "d"),
		"copy over a file":      duplicate("a", "b/a"),
		"copy a directory":      duplicate("b", "x/copy"),
		"copy over a directory": duplicate("b/b", "d"),
		"edit three files":      func(r *rig) (domain.Change, error) { return r.edit("prose", "a", "b/a", "d/a") },
		"make directories":      func(r *rig) (domain.Change, error) { return r.Files.CreateDirectory(r.t.Context(), r.path("x/y")) },
		"delete a directory":    func(r *rig) (domain.Change, error) { return r.Files.DeleteDirectory(r.t.Context(), r.path("b"), true) },
	} {
		scenarios[name] = scenario{act: act}
		scenarios["undo "+name] = scenario{[]rigAction{act}, undo(guard.UndoRequest{})}
	}
	chain := []rigAction{write("b/a"), appendTo("b/a"), move("b", "x"), write("x/a"), appendTo("x/a"), move("a", "b"), remove("b"), move("x", "a")}
	scenarios["undo a chain"] = scenario{chain, undo(guard.UndoRequest{Since: 1})}
	scenarios["redo a chain"] = scenario{append(chain, undo(guard.UndoRequest{Since: 1})), undo(guard.UndoRequest{ID: 9})}
	return scenarios
}

// trial is a scenario with the trees that it leads from and to.
type trial struct {
	scenario
	before, after map[string]string
	lastID        domain.ChangeID // of the earlier changes
}

func (s scenario) prepare(t *testing.T) *rig {
	r := newRig(t)
	for _, act := range s.earlier {
		r.must(act(r))
	}
	return r
}

func eachTrial(t *testing.T, test func(*testing.T, trial)) {
	for name, s := range faultScenarios() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := s.prepare(t)
			tr := trial{scenario: s, before: r.files.Dump(), lastID: r.newest()}
			r.must(s.act(r))
			tr.after = r.files.Dump()
			require.NotEqual(t, tr.before, tr.after)
			test(t, tr)
		})
	}
}

// spoil runs the change with a fault at its nth call to a port. It returns nil if there are fewer calls.
func (tr trial) spoil(t *testing.T, kind faultKind, n int) (*rig, error) {
	r := tr.prepare(t)
	r.fault.kind, r.fault.countdown = kind, n
	_, err := tr.act(r)
	if r.fault.struck == "" {
		require.Greater(t, n, 5, "the change hardly used the ports")
		return nil, nil
	}
	return r, err
}

// requireSettled checks that the change is complete or absent, that history agrees, and that work can go on.
func (tr trial) requireSettled(r *rig, acknowledged bool, what string) (complete bool) {
	t := r.t
	require.False(t, r.journal.Unfinished(), what)
	if complete = acknowledged || maps.Equal(tr.after, r.files.Dump()); complete {
		require.Equal(t, tr.after, r.files.Dump(), what)
		require.Greater(t, r.newest(), tr.lastID, "history lacks the change: %s", what)
		_, err := r.undo(guard.UndoRequest{ID: r.newest()})
		require.NoError(t, err, what)
	} else {
		require.Equal(t, tr.lastID, r.newest(), "history lists what did not happen: %s", what)
	}
	require.Equal(t, tr.before, r.files.Dump(), what)
	if !complete {
		_, err := tr.act(r)
		require.NoError(t, err, what)
		require.Equal(t, tr.after, r.files.Dump(), what)
	}
	return complete
}

func TestAFaultAtAnyStepLeavesAChangeCompleteOrAbsent(t *testing.T) {
	eachTrial(t, func(t *testing.T, tr trial) {
		for _, kind := range []faultKind{refused, unsynced, diskFull} {
			for n := 1; ; n++ {
				r, err := tr.spoil(t, kind, n)
				if r == nil {
					break
				}
				what := fmt.Sprintf("%s at call %d, %s: %v", kind, n, r.fault.struck, err)
				if err != nil && kind != diskFull {
					require.Equal(t, tr.before, r.files.Dump(), "not taken back at once: %s", what)
				}
				*r.fault = fault{}
				require.NoError(t, r.guard.Recover(t.Context()), what)
				require.Equal(t, err == nil, tr.requireSettled(r, err == nil, what), what)
			}
		}
	})
}

func TestAKillAtAnyStepLeavesAChangeCompleteOrAbsent(t *testing.T) {
	eachTrial(t, func(t *testing.T, tr trial) {
		for n := 1; ; n++ {
			r, err := tr.spoil(t, killed, n)
			if r == nil {
				break
			}
			what := fmt.Sprintf("killed at call %d, %s", n, r.fault.struck)
			r.restart()
			tr.requireSettled(r, err == nil, what)
		}
	})
}

// Each recovery lives for one call longer than the last, so that they are killed at many steps.
func TestRecoveryCanItselfBeKilled(t *testing.T) {
	eachTrial(t, func(t *testing.T, tr trial) {
		for n := 1; ; n++ {
			r, err := tr.spoil(t, killed, n)
			if r == nil {
				break
			}
			what := fmt.Sprintf("killed at call %d, %s", n, r.fault.struck)
			for m := 1; r.journal.Unfinished(); m++ {
				require.Less(t, m, 200, what)
				r.start()
				r.fault.kind, r.fault.countdown = killed, m
				_ = r.guard.Recover(t.Context())
			}
			r.restart()
			tr.requireSettled(r, err == nil, what)
		}
	})
}

func TestStaleNotesAfterAPowerCutTakeNoAcknowledgedChangeBack(t *testing.T) {
	eachTrial(t, func(t *testing.T, tr trial) {
		for _, editedSince := range []bool{false, true} {
			r := tr.prepare(t)
			r.fault.kind = powerCut
			change, err := tr.act(r)
			require.NoError(t, err)
			if last := change.Steps[len(change.Steps)-1]; editedSince && last.After.Kind == domain.File {
				r.files.Put(last.Path.String(), "a later version, of a length of its own")
			}
			want := r.files.Dump()
			r.journal.Reboot()
			r.restart()
			require.Equal(t, want, r.files.Dump())
			require.Equal(t, change.ID, r.newest())
		}
	})
}

func TestAPowerCutInASingleStepLeavesTheOldFileOrTheNew(t *testing.T) {
	for _, name := range []string{"create", "overwrite", "append", "undo append", "delete a file", "undo delete a link"} {
		tr := trial{scenario: faultScenarios()[name]}
		whole := tr.prepare(t)
		before := whole.files.Dump()
		whole.must(tr.act(whole))
		for n := 1; ; n++ {
			r, _ := tr.spoil(t, killed, n)
			if r == nil {
				break
			}
			what := fmt.Sprintf("%s, cut at call %d, %s", name, n, r.fault.struck)
			r.journal.Reboot()
			r.restart()
			require.Contains(t, []map[string]string{before, whole.files.Dump()}, r.files.Dump(), what)
		}
	}
}

func TestFilesAreWholeEvenBeforeRecovery(t *testing.T) {
	r := newRig(t)
	tr := trial{scenario: faultScenarios()["edit three files"], before: r.files.Dump()}
	r.must(tr.act(r))
	tr.after = r.files.Dump()
	for n := 1; ; n++ {
		if r, _ = tr.spoil(t, killed, n); r == nil {
			break
		}
		for name, old := range tr.before {
			assert.Contains(t, []string{old, tr.after[name]}, r.files.Dump()[name], "%s, killed at %s", name, r.fault.struck)
		}
	}
}

func TestRecoveryKeepsWhatTheOwnerWroteAfterTheKill(t *testing.T) {
	for _, name := range []string{"overwrite", "delete a file", "append", "move over a file", "edit three files", "undo append"} {
		tr := trial{scenario: faultScenarios()[name]}
		for n := 1; ; n++ {
			r, _ := tr.spoil(t, killed, n)
			if r == nil {
				break
			}
			what := fmt.Sprintf("%s, killed at call %d, %s", name, n, r.fault.struck)
			const edit = "the owner's own edit, which is longer than any other"
			r.files.Put("a", edit)
			r.restart()
			require.Contains(t, r.files.Dump()["a"], edit, what)
			for left := range r.files.Dump() {
				require.False(t, domain.IsBookkeeping(r.path(left)), "%s is left: %s", left, what)
			}
		}
	}
}

func TestRecoveryGivesAnUnreadableFileNoReadableName(t *testing.T) {
	var setAside int
	tr := trial{scenario: faultScenarios()["overwrite"]}
	for n := 1; ; n++ {
		r, _ := tr.spoil(t, killed, n)
		if r == nil {
			break
		}
		r.files.Put("a", "the owner's own edit")
		r.rules.Secrets = []string{"/a"}
		r.restart()
		for name := range r.files.Dump() {
			require.NotContains(t, name, "recovered")
		}
		for _, content := range r.history.Aside() {
			setAside++
			require.Equal(t, "text of a\r\n", string(content))
		}
	}
	assert.Positive(t, setAside)
}

// growingFiles lets a program append to "log" whenever a file is made.
type growingFiles struct{ *memory.FileSystem }

func (f growingFiles) Create(path domain.RelativePath, content io.Reader, attributes port.Attributes) (domain.Entry, error) {
	defer f.Put("log", f.Dump()["log"]+"theirs\n")
	return f.FileSystem.Create(path, content, attributes)
}

func TestUndoOfAnAppendCutsOffNothingThatCameMeanwhile(t *testing.T) {
	s := sandboxtest.New(t, domain.Rules{}, func(c *guard.Config) { c.Ports.Files = growingFiles{c.Ports.Files.(*memory.FileSystem)} })
	s.Files.Put("log", "old\n")
	_, err := s.App.Files.Append(t.Context(), application.AppendRequest{Path: foreignPath(t, "log"), Content: "ours\n"})
	require.NoError(t, err)
	_, err = s.App.History.Undo(t.Context(), guard.UndoRequest{})
	assert.ErrorIs(t, err, domain.Conflict)
	assert.Equal(t, map[string]string{"log": "old\nours\ntheirs\n"}, s.Files.Dump())
}
