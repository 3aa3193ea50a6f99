package guard_test

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
)

func errorOf[T any](_ T, err error) error { return err }

func TestAViewOrTxIsUselessAfterItsCall(t *testing.T) {
	start := tree{"a": "a", ".gitignore": "x", ".git": "<dir>", ".git/info": "<dir>", ".git/info/exclude": "x", "dir": "<dir>"}
	w := newWorld(t, start)
	require.NoError(t, w.write("a", "b"))
	step, before := w.changes()[0].Steps[0], w.files.Dump()
	var view *guard.View
	var tx *guard.Tx
	require.NoError(t, w.Read(w.ctx, "test", func(v *guard.View) error { view = v; return nil }))
	require.NoError(t, w.update(func(given *guard.Tx) error { tx = given; return nil }))
	var afterPanic *guard.Tx
	assert.Panics(t, func() {
		_ = w.update(func(given *guard.Tx) error {
			afterPanic = given
			require.NoError(t, given.Remove(p("a")))
			panic("oops")
		})
	})
	require.Equal(t, before, w.files.Dump(), "a panic is taken back at once")

	a, b := p("a"), p("b")
	for _, v := range []*guard.View{view, &tx.View, &afterPanic.View, {}} {
		_, _, usageErr := v.Usage(1)
		var changesErr error
		for _, changesErr = range v.Changes(0) {
			break
		}
		for i, err := range []error{
			errorOf(v.Probe(a)), errorOf(v.Lstat(a)), errorOf(v.Stat(a)), errorOf(v.Open(a)), errorOf(v.OpenListed(domain.Entry{Path: a})),
			errorOf(v.List(p("."))), errorOf(v.Names(domain.Entry{})), errorOf(v.Change(1)), v.CheckBase64(a), v.CheckWrite(a, 1), usageErr, changesErr,
		} {
			assert.ErrorIs(t, err, domain.Unavailable, i)
		}
		content, ok := v.Content(a, step.Before.Digest, 10)
		assert.False(t, ok)
		assert.Empty(t, append(append(content, v.IgnoreFile(p("."))...), v.ExcludeFile(p("."))...))
		v.Progress("nobody hears this")
	}
	for _, tx := range []*guard.Tx{tx, afterPanic, {}} {
		for i, err := range []error{
			tx.Write(b, nil, guard.WriteOptions{}), tx.Append(a, []byte("x")), tx.Mkdir(b), tx.Remove(a), tx.RemoveDirectory(p("dir"), true),
			tx.Move(a, b, false), tx.Copy(a, b, false), tx.Undo(guard.UndoRequest{}),
		} {
			assert.ErrorIs(t, err, domain.Unavailable, i)
		}
	}
	assert.Equal(t, before, w.files.Dump())
}

func TestAChangeInsideAUseCaseFailsAtOnce(t *testing.T) {
	w := newWorld(t, tree{"a": "a"})
	w.play = func(context.Context, port.Launch) port.Exit { return port.Exit{} }
	other := newWorld(t, nil)
	nested := func() error {
		ctx := context.Background() // no context gives the nesting away
		assert.ErrorIs(t, errorOf(w.Update(ctx, "inner", func(tx *guard.Tx) error { return tx.Remove(p("a")) })), domain.InvalidArgument)
		assert.ErrorIs(t, errorOf(w.Run(ctx, guard.Command{Script: "./work"})), domain.InvalidArgument)
		assert.ErrorIs(t, errorOf(w.StartJob(ctx, guard.Command{Script: "./work"})), domain.InvalidArgument)
		return errors.Join(errorOf(w.Run(ctx, guard.Command{Script: "ls"})), errorOf(w.read("a")), other.write("b", "another root is free"))
	}
	assert.NoError(t, w.update(func(*guard.Tx) error { return nested() }))
	assert.NoError(t, w.Read(w.ctx, "test", func(view *guard.View) error {
		assert.ErrorIs(t, (&guard.Tx{View: *view}).Remove(p("a")), domain.Unavailable)
		return nested()
	}))
	assert.ErrorIs(t, errorOf(w.Update(guard.WithoutWrites(w.ctx), "test", func(tx *guard.Tx) error { return tx.Remove(p("a")) })), domain.InvalidArgument)
	assert.Equal(t, tree{"a": "a"}, w.files.Dump())
	assert.NoError(t, w.write("a", "afterwards"))
}

func TestAChangeBesideAUseCaseIsNoNestedOne(t *testing.T) {
	w := newWorld(t, nil)
	assert.NoError(t, w.Read(w.ctx, "test", func(*guard.View) error {
		done := make(chan error)
		go func() { done <- w.write("a", "a") }()
		return <-done
	}))
}

func TestWorkersThatCopyBetweenRootsAreNotTakenForNested(t *testing.T) {
	a, b := newWorld(t, nil), newWorld(t, nil)
	var reading, written, workers sync.WaitGroup
	reading.Add(2)
	written.Add(2)
	for _, pair := range [][2]*world{{a, b}, {b, a}} {
		workers.Go(func() {
			assert.NoError(t, pair[0].Read(t.Context(), "copy", func(*guard.View) error {
				reading.Done()
				reading.Wait()
				defer written.Wait()
				defer written.Done()
				return pair[1].write("a", "a")
			}))
		})
	}
	workers.Wait()
}

type reportFunc func()

func (f reportFunc) Touch([]domain.RelativePath) { f() }

func TestATxIsUselessWhileItsChangeCommits(t *testing.T) {
	var kept *guard.Tx
	var late error
	g := open(t, domain.Rules{}, func(c *guard.Config) { c.Ports.Report = reportFunc(func() { late = writeA(kept) }) })
	require.NoError(t, errorOf(g.Update(t.Context(), "test", func(tx *guard.Tx) error {
		kept = tx
		return writeA(tx)
	})))
	assert.ErrorIs(t, late, domain.Unavailable)
}

func TestCloseStopsAJobAndRecordsIt(t *testing.T) {
	w := newWorld(t, nil)
	job := w.startIdleJob()
	w.files.Put("log", "1")
	w.Close()
	assert.Len(t, job.News().Changes, 1)
	assert.Equal(t, 137, job.ExitCode())
}

func TestRecoveryThatMustWaitIsNotAudited(t *testing.T) {
	w := newWorld(t, nil)
	other := w.sibling()
	w.run(func() { assert.NoError(t, other.Recover(other.ctx)) })
	assert.Len(t, w.audit.Events(), 1)
}

// impatientJournal fails a test in place of waiting for a lock that is taken.
type impatientJournal struct {
	port.Journal
	t *testing.T
}

func (j impatientJournal) Lock(context.Context) (func(), error) {
	unlock, err := j.TryLock()
	require.NotNil(j.t, unlock, "the lock is taken")
	return unlock, err
}

func TestUsageInATxDoesNotWaitForItsOwnLock(t *testing.T) {
	g := open(t, domain.Rules{}, func(c *guard.Config) { c.Ports.Journal = impatientJournal{c.Ports.Journal, t} })
	assert.NoError(t, errorOf(g.Update(t.Context(), "test", func(tx *guard.Tx) error {
		_, _, err := tx.View.Usage(0)
		return errors.Join(err, g.Read(t.Context(), "inner", func(view *guard.View) error {
			_, _, err := view.Usage(0)
			return err
		}))
	})))
}

func onFakes(t *testing.T, rules domain.Rules) guard.Config {
	policy, err := domain.NewPolicy(rules)
	require.NoError(t, err)
	files := memory.NewFileSystem()
	return guard.Config{Policy: policy, Ports: guard.Ports{
		Files: files, Index: memory.NewIndex(files), History: memory.NewHistory(1 << 20), Journal: memory.NewJournal(), Audit: memory.NewAudit(),
	}}
}

func open(t *testing.T, rules domain.Rules, change func(*guard.Config)) *guard.Guard {
	config := onFakes(t, rules)
	change(&config)
	g, err := guard.Open(config)
	require.NoError(t, err)
	return g
}

func writeA(tx *guard.Tx) error { return tx.Write(p("a"), []byte("a"), guard.WriteOptions{}) }

func TestAMissingPortIsNamed(t *testing.T) {
	for name, remove := range map[string]func(*guard.Config){
		"Policy": func(c *guard.Config) { c.Policy = nil }, "Files": func(c *guard.Config) { c.Ports.Files = nil },
		"Index": func(c *guard.Config) { c.Ports.Index = nil }, "History": func(c *guard.Config) { c.Ports.History = nil },
		"Journal": func(c *guard.Config) { c.Ports.Journal = nil }, "Audit": func(c *guard.Config) { c.Ports.Audit = nil },
	} {
		config := onFakes(t, domain.Rules{Quota: domain.NewQuota(10)})
		remove(&config)
		assert.EqualError(t, errorOf(guard.Open(config)), "invalid_argument: the guard was given no "+name)

		g := guard.New(config.Policy, config.Limits, nil, config.Ports)
		assert.EqualError(t, errorOf(g.Update(t.Context(), "test", writeA)), "invalid_argument: the guard was given no "+name)
	}
}

func TestWhatIsOptionalHasADefault(t *testing.T) {
	g := open(t, domain.Rules{AllowCommands: true, AllowPython: true}, func(*guard.Config) {})
	assert.Equal(t, domain.Limits{MaxOutput: 48 << 10, Timeout: 30 * time.Second, MaxTimeout: 10 * time.Minute}, g.Limits())
	assert.NoError(t, errorOf(g.Update(t.Context(), "test", writeA)))
	assert.EqualValues(t, "fast", g.Route(guard.Command{Script: "ls"}).Route)
	assert.ErrorContains(t, errorOf(g.Run(t.Context(), guard.Command{Script: "ls"})), "without an isolator")
	assert.ErrorContains(t, errorOf(g.Tier(t.Context())), "without an isolator")

	python := guard.NewPython(g, memory.NewPython(map[string]memory.PythonFunction{
		"__main__": func(context.Context, *memory.PythonScope, json.RawMessage) (string, *port.PythonError) {
			return "1", nil
		},
	}), domain.PythonRules{})
	assert.NoError(t, errorOf(python.Run(t.Context(), guard.PythonSource{Code: "1"}, nil, 0)))

	config := onFakes(t, domain.Rules{})
	config.Limits.MaxOutput = -1
	assert.ErrorIs(t, errorOf(guard.Open(config)), domain.InvalidArgument)
}

func TestAClosedGuardRefuses(t *testing.T) {
	g := open(t, domain.Rules{}, func(*guard.Config) {})
	g.Close()
	assert.ErrorIs(t, errorOf(g.Update(t.Context(), "test", writeA)), domain.Unavailable)
}

func TestARefusalCarriesItsRuleAndNamesNoVariable(t *testing.T) {
	g := open(t, domain.Rules{MaxFileSize: 5, Quota: domain.NewQuota(3)}, func(*guard.Config) {})
	for rule, use := range map[domain.Rule]func(*guard.Tx) error{
		domain.SecretRule:       func(tx *guard.Tx) error { return tx.Write(p(".env"), nil, guard.WriteOptions{}) },
		domain.DirectoryOpsRule: func(tx *guard.Tx) error { return tx.Write(p("a/b"), nil, guard.WriteOptions{}) },
		domain.SizeRule:         func(tx *guard.Tx) error { return tx.Append(p("a"), []byte("123456")) },
		domain.QuotaRule:        func(tx *guard.Tx) error { return tx.Append(p("a"), []byte("1234")) },
		domain.DeleteRule:       func(tx *guard.Tx) error { return errors.Join(writeA(tx), tx.Remove(p("a"))) },
	} {
		refusal := domain.Explain(errorOf(g.Update(t.Context(), "test", use)))
		assert.Equal(t, rule, refusal.Rule)
		assert.NotContains(t, refusal.Message, "MCP_SANDBOX")
	}
}

func TestAnIgnoredFailureOfUndoCommitsNothing(t *testing.T) {
	w := newWorld(t, tree{"a": "12345"}, func(s *setup) { s.Quota = domain.NewQuota(6) })
	require.NoError(t, w.remove("a"))
	require.NoError(t, w.write("b", "12345"))
	assert.ErrorIs(t, w.update(func(tx *guard.Tx) error {
		_ = tx.Undo(guard.UndoRequest{ID: 1})
		return nil
	}), domain.QuotaExceeded)
	assert.Equal(t, tree{"b": "12345"}, w.files.Dump())
}
