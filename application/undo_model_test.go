package application_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// undoModel knows what the tree was before each change.
type undoModel struct {
	*rig
	random *rand.Rand
	before map[domain.ChangeID]map[string]string
	story  []string
	done   map[string]int // successful calls, by kind
	// outOfOrder means that a change was undone beneath later ones. A directory that it made then stays
	// for their sake, so undoing the rest one by one need not lead back to the first tree.
	outOfOrder bool
}

func TestUndoGivesBackTheFirstTree(t *testing.T) {
	t.Parallel()
	done := map[string]int{}
	for seed := range uint64(1000) {
		m := &undoModel{
			rig: newRig(t), random: rand.New(rand.NewPCG(seed, 4)), before: map[domain.ChangeID]map[string]string{},
			story: []string{fmt.Sprint("seed ", seed)}, done: done,
		}
		first := m.files.Dump()
		for range 5 + m.random.IntN(25) {
			if m.random.IntN(6) == 0 {
				m.restart()
			}
			if m.newest() > 0 && m.random.IntN(5) == 0 {
				m.takeSomeBack()
			} else {
				m.change()
			}
		}
		m.unwind(seed%2 == 0 || m.outOfOrder)
		m.requireTree(first)
	}
	for _, kind := range strings.Fields("write chmod append edit mkdir delete rmdir move copy undo since id redo") {
		require.Greater(t, done[kind], 100, "too few calls of %s succeeded to show anything", kind)
	}
}

func (m *undoModel) requireTree(want map[string]string) {
	if got := m.files.Dump(); !maps.Equal(want, got) {
		require.Equal(m.t, want, got, strings.Join(m.story, "\n"))
	}
}

// name returns a path that exists, or one of few enough that calls keep meeting.
func (m *undoModel) name() string {
	if existing := slices.Sorted(maps.Keys(m.files.Dump())); len(existing) > 0 && m.random.IntN(2) == 0 {
		return existing[m.random.IntN(len(existing))]
	}
	names := make([]string, 1+m.random.IntN(3))
	for i := range names {
		names[i] = string(rune('a' + m.random.IntN(5)))
	}
	return strings.Join(names, "/")
}

// try makes a call. One that fails must have changed nothing.
func (m *undoModel) try(kind, detail string, call func() (domain.Change, error)) (domain.Change, error) {
	before := m.files.Dump()
	change, err := call()
	m.story = append(m.story, fmt.Sprintf("%s %s: change %d, %v", kind, detail, change.ID, err))
	if change.ID == 0 {
		m.requireTree(before)
	} else {
		m.before[change.ID] = before
		m.done[kind]++
	}
	return change, err
}

func (m *undoModel) change() {
	ctx, one, other, flag := m.t.Context(), m.name(), m.name(), m.random.IntN(3) > 0
	from, to, content := m.path(one), m.path(other), fmt.Sprintf("text %d\n", m.random.IntN(4))
	calls := map[string]func() (domain.Change, error){
		"write":  func() (domain.Change, error) { return m.write(one, content) },
		"append": func() (domain.Change, error) { return m.append(one, content) },
		"edit":   func() (domain.Change, error) { return m.edit("more text", one, other) },
		"mkdir":  func() (domain.Change, error) { return m.Files.CreateDirectory(ctx, from) },
		"delete": func() (domain.Change, error) { return m.Files.Delete(ctx, from) },
		"rmdir":  func() (domain.Change, error) { return m.Files.DeleteDirectory(ctx, from, flag) },
		"move":   func() (domain.Change, error) { return m.Files.Move(ctx, from, to, flag) },
		"copy":   func() (domain.Change, error) { return m.Files.Copy(ctx, from, to, flag) },
		"chmod": func() (domain.Change, error) {
			written, err := m.Files.Write(ctx, application.WriteRequest{Path: from, Content: "\x00\xff", Raw: true, Executable: &flag})
			return written.Change, err
		},
	}
	kind := slices.Sorted(maps.Keys(calls))[m.random.IntN(len(calls))]
	if _, err := m.try(kind, fmt.Sprint(one, " ", other, " ", flag), calls[kind]); err != nil {
		require.NotEqual(m.t, domain.Internal, domain.Explain(err).Code, strings.Join(m.story, "\n"))
	}
}

func (m *undoModel) tryUndo(kind string, request guard.UndoRequest) (domain.Change, error) {
	return m.try(kind, fmt.Sprintf("%+v", request), func() (domain.Change, error) { return m.undo(request) })
}

// takeSomeBack undoes in one of the three ways, and may then undo that.
func (m *undoModel) takeSomeBack() {
	id := 1 + domain.ChangeID(m.random.IntN(int(m.newest())))
	var undo domain.Change
	switch m.random.IntN(3) {
	case 0:
		undo, _ = m.tryUndo("undo", guard.UndoRequest{})
	case 1:
		undo, _ = m.tryUndo("since", guard.UndoRequest{Since: id})
		m.requireTree(m.before[id])
	default:
		undo, _ = m.tryUndo("id", guard.UndoRequest{ID: id, Force: m.random.IntN(2) == 0}) // a later change may stand in its way
		m.outOfOrder = m.outOfOrder || undo.ID > id+1
	}
	if undo.ID != 0 && m.random.IntN(2) == 0 {
		_, _ = m.tryUndo("redo", guard.UndoRequest{ID: undo.ID})
		m.requireTree(m.before[undo.ID])
	}
}

func (m *undoModel) unwind(atOnce bool) {
	if atOnce {
		_, _ = m.tryUndo("since", guard.UndoRequest{Since: 1})
		return
	}
	for range m.newest() {
		if _, err := m.tryUndo("undo", guard.UndoRequest{}); err != nil {
			return
		}
	}
}
