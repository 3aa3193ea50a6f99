package guard_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
)

func brokered(s *setup) { s.tier.Brokers, s.AllowHidden = true, true }

// call plays a command under the broker.
func (w *world) call(act func(memory.Caller)) (guard.Outcome, string) {
	w.t.Helper()
	w.play = func(_ context.Context, launch port.Launch) port.Exit {
		act(memory.NewCaller(w.files, w.held, launch))
		return port.Exit{}
	}
	outcome, err := w.Run(w.ctx, guard.Command{Script: "./work"})
	require.NoError(w.t, err)
	return outcome, strings.Join(outcome.Notes, "\n")
}

// startCaller starts a job that only waits; the test makes calls on its behalf.
func (w *world) startCaller() (*guard.Job, memory.Caller) {
	job := w.startIdleJob()
	launches := w.isolator.Launches()
	return job, memory.NewCaller(w.files, w.held, launches[len(launches)-1])
}

func (w *world) heldChanges() (changes []domain.HeldChange) {
	require.NoError(w.t, w.Held(w.ctx, 1000, func(content guard.HeldContent) { changes = append(changes, content.HeldChange) }))
	return changes
}

func stepsOf(change domain.Change) (steps []string) {
	for _, step := range change.Steps {
		steps = append(steps, step.Verb()+" "+step.Path.String())
	}
	return steps
}

func TestABrokeredRunsChangeIsItsNetEffect(t *testing.T) {
	start := tree{"a": "a", "b": "b", "d": "<dir>", "d/f": "f", "node_modules": "<dir>", "node_modules/m": "m"}
	for name, c := range map[string]struct {
		act  func(memory.Caller)
		want []string
	}{
		"a temporary name":   {func(c memory.Caller) { _, _ = c.Write("a.exe", "A"), c.Rename("a.exe", "a") }, []string{"modified a"}},
		"a backup":           {func(c memory.Caller) { _, _, _ = c.Rename("a", "a~"), c.Write("a", "A"), c.Unlink("a~") }, []string{"modified a"}},
		"the same content":   {func(c memory.Caller) { _, _, _ = c.Write("a", "a"), c.Unlink("b"), c.Write("b", "b") }, nil},
		"a swap":             {func(c memory.Caller) { _, _, _ = c.Rename("a", "t"), c.Rename("b", "a"), c.Rename("t", "b") }, []string{"modified a", "modified b"}},
		"a move and an edit": {func(c memory.Caller) { _, _ = c.Rename("a", "c"), c.Append("c", "+") }, []string{"moved c", "modified c"}},
		"a directory":        {func(c memory.Caller) { _, _ = c.Rename("d", "e"), c.Rename("e", "g") }, []string{"moved g"}},
		"and more in it":     {func(c memory.Caller) { _, _ = c.Rename("d", "e"), c.Write("e/g", "g") }, []string{"created e", "moved e/f", "deleted d", "created e/g"}},
		"a way round history": {func(c memory.Caller) {
			_, _, _ = c.Rename("a", "node_modules/a"), c.Unlink("node_modules/a"), c.Write("node_modules/m", "m")
		}, []string{"deleted a"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, start, brokered, func(s *setup) { s.BlockDangerous = true })
			outcome, _ := w.call(c.act)
			assert.Equal(t, c.want, stepsOf(outcome.Change))
			if c.want != nil {
				require.NoError(t, w.undo(guard.UndoRequest{}))
			}
			assert.Equal(t, start, w.files.Dump())
		})
	}
}

func TestSomeRulesBindTheCallAndTheRestTheEnd(t *testing.T) {
	start := tree{"in": "<dir>", "in/a": "a", "out": "<dir>", "out/.hidden": "h"}
	w := newWorld(t, start, brokered, func(s *setup) { s.AllowHidden, s.WriteDirs = false, paths("out") })
	_, notes := w.call(func(c memory.Caller) {
		assert.ErrorIs(t, c.Write("in/a", "A"), domain.Forbidden)
		assert.ErrorIs(t, c.Write(".envrc", "x"), domain.Forbidden)
		assert.ErrorIs(t, c.Unlink("out/.hidden"), domain.Forbidden)
		assert.ErrorIs(t, c.Link("in/a", "out/a"), port.CrossDevice)
		assert.NoError(t, c.Write("out/.new", "x"))
		assert.NoError(t, c.Mkdir("out/.vscode"))
		assert.NotContains(t, w.files.Dump(), "out/.vscode", "a protected path is held, though it is also hidden")
	})
	assert.Equal(t, start, w.files.Dump())
	assert.Regexp(t, `refused: "in/a" \(write_dirs\).*"out/.hidden" \(hidden\)(?s).*Reverted.*"out/.new"`, notes)
}

func TestWithDeletesBannedWhatCouldNotComeBackIsNotRemoved(t *testing.T) {
	start := tree{"small": "s", "large": strings.Repeat("x", 5000), "node_modules": "<dir>", "node_modules/m": "m"}
	w := newWorld(t, start, brokered, func(s *setup) { s.AllowDelete, s.capacity = false, 4000 })
	w.call(func(c memory.Caller) {
		assert.NoError(t, c.Unlink("small"))
		assert.ErrorIs(t, c.Unlink("large"), domain.Forbidden)
		assert.ErrorIs(t, c.Unlink("node_modules/m"), domain.Forbidden)
	})
	assert.Equal(t, start, w.files.Dump())
}

func TestAJobsTemporaryNameIsNotHeldAgainstIt(t *testing.T) {
	w := newWorld(t, nil, brokered, func(s *setup) { s.BlockDangerous = true })
	job, c := w.startCaller()
	require.NoError(t, c.Write("a.exe", "a"))
	require.NoError(t, c.Write("b.exe", "b"))
	assert.Contains(t, job.News().Notes[0], "will be reverted")
	require.NoError(t, c.Rename("a.exe", "a"))
	assert.Contains(t, strings.Join(stop(job).Notes, " "), `Reverted, because they break a rule: "b.exe"`)
	assert.Equal(t, tree{"a": "a"}, w.files.Dump())
}

func TestAJobsRevertKeepsWhatMayBeAllThatIsLeftOfAFile(t *testing.T) {
	for _, isKilled := range []bool{false, true} {
		packed := strings.Repeat("z", 5000)
		small := func(s *setup) { s.BlockDangerous, s.capacity = true, 4000 }
		w := newWorld(t, tree{"data": strings.Repeat("x", 9000)}, brokered, small)
		job, c := w.startCaller()
		require.NoError(t, errors.Join(c.Write("data.exe", packed), c.Unlink("data")))
		job.News() // which records the removal by itself
		if isKilled {
			w.traces.Kill()
			require.NoError(t, w.sibling(brokered, small).Recover(w.ctx))
		} else {
			stop(job)
		}
		assert.Empty(t, w.files.Dump())
		assert.Equal(t, map[string][]byte{"set-aside/1/data.exe": []byte(packed)}, w.history.Aside())
	}
}

func TestAForbiddenNameDoesNotStandBecauseItsWayBackIsTaken(t *testing.T) {
	w := newWorld(t, tree{"a": "first"}, brokered, func(s *setup) { s.BlockDangerous = true })
	job, c := w.startCaller()
	require.NoError(t, c.Rename("a", "a.exe"))
	require.NoError(t, w.write("a", "second"))
	assert.ErrorIs(t, c.Write("a", "third"), domain.Forbidden, "or history would have to take the rename first")
	stop(job)
	assert.Equal(t, tree{"a": "second"}, w.files.Dump())

	lenient := w.sibling(brokered)
	require.NoError(t, lenient.undo(guard.UndoRequest{ID: lenient.changes()[0].ID}))
	assert.Equal(t, tree{"a": "second", "a.exe": "first"}, w.files.Dump())
}

func TestWhatHistoryLeavesOutTakesNoneOfItsRoom(t *testing.T) {
	report := strings.Repeat("r", 3000)
	w := newWorld(t, tree{"report": report, "node_modules/a": report[:2000]}, brokered, func(s *setup) { s.capacity = 4000 })
	w.call(func(c memory.Caller) { require.NoError(t, errors.Join(c.Unlink("node_modules/a"), c.Unlink("report"))) })
	require.NoError(t, w.undo(guard.UndoRequest{}))
	assert.Equal(t, report, w.files.Dump()["report"])
}

func TestALongJobGoesOnKeepingWhatItOverwrites(t *testing.T) {
	version := func(i int) string { return strings.Repeat(fmt.Sprint(i%10), 1000) }
	w := newWorld(t, tree{"a": version(0)}, brokered, func(s *setup) { s.capacity = 4000 })
	job, c := w.startCaller()
	for i := 1; i <= 12; i++ {
		require.NoError(t, c.Write("a", version(i)))
		job.News()
	}
	stop(job)
	require.NoError(t, w.undo(guard.UndoRequest{}))
	assert.Equal(t, tree{"a": version(11)}, w.files.Dump())
}

func TestTheWholeOfALongScriptSaysWhetherItReadsBackWhatIsHeld(t *testing.T) {
	w := newWorld(t, nil, brokered)
	w.play = func(context.Context, port.Launch) port.Exit { return port.Exit{} }
	_, err := w.Run(w.ctx, guard.Command{Script: "./work " + strings.Repeat("x", 5000) + "; echo x > .envrc; cat .envrc"})
	require.NoError(t, err)
	assert.True(t, w.isolator.Launches()[0].Brokering.ShowsHeld)
}

func TestSettingsThatACommandCouldNotSeeAreAllHeld(t *testing.T) {
	const actual = "[user]\n\tname = A\n"
	w := newWorld(t, tree{".git/config": actual}, brokered)
	w.call(func(c memory.Caller) {
		for _, more := range []string{"[core]\n\tpager = one\n", "[core]\n\teditor = two\n"} {
			require.NoError(t, c.Write(".git/config.lock", actual+more))
			require.NoError(t, c.Rename(".git/config.lock", ".git/config"))
		}
	})
	assert.Equal(t, tree{".git": "<dir>", ".git/config": actual}, w.files.Dump())
	_, err := w.Approve(w.ctx, w.heldChanges())
	require.NoError(t, err)
	assert.Regexp(t, `(?s)editor = two.*pager = one`, w.files.Dump()[".git/config"])
}

func TestApprovalBindsOnlyWhatWasShown(t *testing.T) {
	w := newWorld(t, nil, brokered)
	w.call(func(c memory.Caller) { require.NoError(t, c.Write(".envrc", "shown")) })
	shown := w.heldChanges()
	w.call(func(c memory.Caller) { require.NoError(t, c.Write(".envrc", "other")) })
	_, err := w.Approve(w.ctx, shown)
	assert.ErrorIs(t, err, domain.Conflict)
	assert.ErrorIs(t, w.Discard(w.ctx, shown), domain.Conflict)

	shown = w.heldChanges()
	w.files.Put(".envrc", "the person's")
	_, err = w.Approve(w.ctx, shown)
	assert.ErrorIs(t, err, domain.Conflict)
	assert.Equal(t, tree{".envrc": "the person's"}, w.files.Dump())
}

func TestPlainUndoPassesOverWhatComparingFoundBesideAJob(t *testing.T) {
	w := newWorld(t, nil)
	w.startIdleJob()
	require.NoError(t, w.write("tool", "t"))
	w.files.Put("mine", "the person's")
	require.NoError(t, w.undo(guard.UndoRequest{}))
	assert.Equal(t, tree{"mine": "the person's"}, w.files.Dump())
	assert.Contains(t, w.warnings[0], "passed over: change 2")
}

func TestWhatComparingRevertsIsHeldOrSetAside(t *testing.T) {
	w := newWorld(t, nil, project, func(s *setup) { s.BlockDangerous = true })
	w.run(func() {
		w.files.Put(".env", "the person's")
		w.files.Put("mine.exe", "theirs too")
	})
	assert.Equal(t, map[string][]byte{"set-aside/1/mine.exe": []byte("theirs too")}, w.history.Aside())
	_, err := w.Approve(w.ctx, w.heldChanges())
	require.NoError(t, err)
	assert.Equal(t, tree{".env": "the person's"}, w.files.Dump())

	w.run(func() {
		for i := range 150 {
			w.files.Put(fmt.Sprint(i, ".exe"), fmt.Sprint("number ", i))
		}
	})
	assert.Contains(t, string(w.history.Aside()["set-aside/2/reverted.tar"]), "number 149")
}

// randomCall may well fail, as a program's calls do.
func randomCall(random *rand.Rand, c memory.Caller) {
	a, b, content := randomShared(random), randomShared(random), fmt.Sprint(random.IntN(3))
	switch random.IntN(12) {
	case 0, 1:
		_ = c.Write(a, content)
	case 2:
		_ = c.Append(a, content)
	case 3, 4:
		_ = c.Mkdir(a)
	case 5:
		_ = c.Unlink(a)
	case 6:
		_ = c.Rmdir(a)
	case 7, 8:
		_ = c.Rename(a, b)
	case 9:
		_ = c.Link(a, b)
	case 10:
		_ = c.Symlink(a, "nowhere")
	case 11:
		_ = c.Chmod(a, 0o700)
	}
}

func randomShared(random *rand.Rand) string {
	name := func() string { return []string{"a", "b", "c"}[random.IntN(3)] }
	return []string{"", "", "src/", name() + "/", name() + "/" + name() + "/"}[random.IntN(5)] + name()
}

func TestAKillJustAfterACommitListsNothingTwice(t *testing.T) {
	for name, written := range map[string]string{"of the change": "fine", "of a revert": "bad.exe"} {
		t.Run(name, func(t *testing.T) {
			start := tree{"dir": "<dir>", "dir/a": "a"}
			var w *world
			w = newWorld(t, start, brokered, func(s *setup) { s.BlockDangerous, s.onCommit = true, func() { w.traces.Kill() } })
			_, job := w.startCaller()
			w.play = func(_ context.Context, launch port.Launch) port.Exit {
				c := memory.NewCaller(w.files, w.held, launch)
				assert.NoError(t, errors.Join(job.Write("log", "x"), c.Unlink("dir/a"), c.Write(written, "x")))
				return port.Exit{}
			}
			_, err := w.Run(w.ctx, guard.Command{Script: "./work"})
			require.ErrorContains(t, err, "killed")

			next := w.sibling(brokered)
			require.NoError(t, next.write("later", "x"))
			assert.Len(t, next.changes(), 3)
			for err = nil; err == nil; {
				err = next.undo(guard.UndoRequest{})
			}
			require.ErrorIs(t, err, domain.FileNotFound)
			assert.Equal(t, start, next.files.Dump())
		})
	}
}

func TestAKillJustAfterARevertLosesNothingThatItLeftAlone(t *testing.T) {
	var w *world
	w = newWorld(t, tree{"dir": "<dir>", "dir/a": "first", "b": "b"}, brokered, func(s *setup) { s.BlockDangerous, s.onCommit = true, func() { w.traces.Kill() } })
	w.play = func(_ context.Context, launch port.Launch) port.Exit {
		c := memory.NewCaller(w.files, w.held, launch)
		assert.NoError(t, errors.Join(c.Chmod("dir", 0o700), c.Unlink("dir/a"), c.Unlink("b"), c.Write("bad.exe", "x")))
		w.files.Put("dir/a", "the person's")
		return port.Exit{}
	}
	_, err := w.Run(w.ctx, guard.Command{Script: "./work"})
	require.ErrorContains(t, err, "killed")

	next := w.sibling(brokered)
	require.NoError(t, next.write("later", "x"))
	assert.Equal(t, "the person's", next.files.Dump()["dir/a"])
	require.NoError(t, next.undo(guard.UndoRequest{ID: 2, Force: true}))
	assert.Equal(t, "first", next.files.Dump()["dir/a"])
}

func TestAKillJustAfterAJobsPartIsRecordedListsOnlyTheRest(t *testing.T) {
	large := strings.Repeat("x", 2<<20) // so that its rewrite waits for the job's end
	roomy := func(s *setup) { s.capacity = 1 << 30 }
	var w *world
	w = newWorld(t, tree{"large": large}, brokered, roomy, func(s *setup) { s.onCommit = func() { w.traces.Kill() } })
	job, calls := w.startCaller()
	require.NoError(t, errors.Join(calls.Write("small", "x"), calls.Write("large", "x")))
	job.News()

	next := w.sibling(brokered, roomy)
	require.NoError(t, next.write("later", "x"))
	var listed [][]string
	for _, change := range next.changes() {
		listed = append(listed, stepsOf(change.Change))
	}
	assert.Equal(t, [][]string{{"created later"}, {"modified large"}, {"created small"}}, listed)
}

// inFakeTime spares a test the waits for the lock.
func inFakeTime(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// In each sequence file tools, commands and a job change the same few paths, in any order and between each other's calls,
// while the person works beside them. Now and then the server is killed.
func TestThePersonsWorkOutlastsEverySequence(t *testing.T) {
	start := tree{"a": "a", "b": "<dir>", "b/a": "ba", "b/b": "<dir>", "b/b/c": "bbc", "src": "<dir>", "src/c": "c", "src/mine": "first"}
	strict := func(s *setup) { s.BlockDangerous, s.capacity = true, 1<<30 }
	for seed := range uint64(1000) {
		inFakeTime(t, fmt.Sprint(seed), func(t *testing.T) {
			random, w, theirs := rand.New(rand.NewPCG(seed, 0)), newWorld(t, start, brokered, strict), maps.Clone(start)
			person := func() {
				name := []string{"mine", "src/mine", "src/mine.exe", "src/.env", ".envrc"}[random.IntN(5)]
				if theirs[name] = fmt.Sprint("the person's ", random.Int()); random.IntN(3) == 0 {
					delete(theirs, name)
					w.rm(name)
				} else {
					w.files.Put(name, theirs[name])
				}
			}
			job, jobCalls := w.startCaller()
			for range 40 {
				switch random.IntN(20) {
				case 0:
					_ = w.write(randomShared(random), fmt.Sprint(random.IntN(3)))
				case 1:
					_ = w.move(randomShared(random), randomShared(random), true)
				case 2:
					job.News()
				case 3, 4:
					w.call(func(c memory.Caller) {
						for range 8 {
							if randomCall(random, c); random.IntN(4) == 0 {
								person()
							} else if random.IntN(6) == 0 {
								randomCall(random, jobCalls)
							}
						}
					})
				case 5:
					next := w.sibling(brokered, strict)
					w.traces.Kill()
					w.journal.Kill()
					person()
					w = next
					job, jobCalls = w.startCaller()
				case 6, 7, 8:
					person()
				default:
					randomCall(random, jobCalls)
				}
			}
			stop(job)

			for _, change := range w.changes() {
				assert.NotRegexp(t, `mine|\.env`, fmt.Sprint(stepsOf(change.Change)))
			}
			var err error
			for err == nil {
				err = w.undo(guard.UndoRequest{})
			}
			require.ErrorIs(t, err, domain.FileNotFound)
			require.Equal(t, theirs, w.files.Dump())
		})
	}
}
