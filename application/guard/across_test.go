package guard_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
)

// moveTo moves a file to another root, over any that is there.
func (w *world) moveTo(other *world, name string) {
	var crossing guard.Crossing
	require.NoError(w.t, w.Read(w.ctx, "move", func(source *guard.View) error {
		return other.update(func(tx *guard.Tx) error { return tx.Arrive(&crossing, source, p(name), p(name), true) })
	}))
	require.NoError(w.t, w.update(func(tx *guard.Tx) error { return tx.Depart(&crossing) }))
}

func (w *world) undoWith(ctx context.Context, other *world, request guard.UndoRequest) (guard.Undone, error) {
	return w.UndoAcross(ctx, "undo", request, func(string) *guard.Guard { return other.Guard })
}

func TestAFileIsInSomeRootAtEveryStepOfAnUndoAndARedo(t *testing.T) {
	var from, to *world
	watched := func(s *setup) {
		s.onCommit = func() { assert.Contains(t, []string{from.files.Dump()["a"], to.files.Dump()["a"]}, "small") }
	}
	from, to = newWorld(t, tree{"a": "small"}, watched), newWorld(t, tree{"a": strings.Repeat("large", 100)}, watched)
	from.moveTo(to, "a")
	undone, err := to.undoWith(to.ctx, from, guard.UndoRequest{})
	require.NoError(t, err)
	assert.Equal(t, tree{"a": "small"}, from.files.Dump())
	_, err = from.undoWith(from.ctx, to, guard.UndoRequest{ID: undone.TwinChange.ID})
	require.NoError(t, err)
	assert.Empty(t, from.files.Dump())
}

func TestTheOwnersDecisionIsNotUndoneThroughItsTwin(t *testing.T) {
	from, to := newWorld(t, tree{"a": "a"}, brokered), newWorld(t, nil)
	from.moveTo(to, "a")
	from.call(func(c memory.Caller) { require.NoError(t, c.Write(".envrc", "x")) })
	_, err := from.Approve(from.ctx, from.heldChanges())
	require.NoError(t, err)
	undone, err := from.undoWith(guard.AsOwner(from.ctx), to, guard.UndoRequest{Since: 1})
	require.NoError(t, err)

	_, err = to.undoWith(to.ctx, from, guard.UndoRequest{ID: undone.TwinChange.ID})
	assert.ErrorIs(t, err, domain.Forbidden)
	assert.Equal(t, tree{"a": "a"}, from.files.Dump())
}
