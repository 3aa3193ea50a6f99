package guard_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func TestAnApprovalCoversOneUpdateWithTheShownContent(t *testing.T) {
	w := newWorld(t, tree{".envrc": "old"}, project)
	write := func(ctx context.Context, content string) error {
		_, err := w.Update(ctx, "test", func(tx *guard.Tx) error { return tx.Write(p(".envrc"), []byte(content), guard.WriteOptions{}) })
		return err
	}
	ask := func() *guard.Question {
		questions := w.Questions(write(guard.WithAsking(w.ctx), "new"), "", nil)
		require.Len(t, questions, 1)
		require.NoError(t, w.Pose(w.ctx, questions[0]))
		return questions[0]
	}
	answer := func(q *guard.Question, answer guard.Answer) error {
		_, err := w.Answer(w.ctx, q, answer)
		return err
	}
	assert.Empty(t, w.Questions(write(w.ctx, "new"), "", nil))

	q := ask()
	require.ErrorIs(t, write(guard.WithApproval(w.ctx, q), "new"), domain.Forbidden, "not answered")
	require.ErrorIs(t, answer(q, guard.No), domain.Forbidden)
	require.ErrorIs(t, answer(q, guard.Yes), domain.Forbidden, "answered already")

	q = ask()
	require.NoError(t, answer(q, guard.Yes))
	require.ErrorIs(t, write(guard.WithApproval(w.ctx, q), "other"), domain.Conflict)
	require.ErrorIs(t, write(guard.WithApproval(w.ctx, q), "new"), domain.Forbidden, "used up")
	require.Equal(t, "old", w.files.Dump()[".envrc"])

	q = ask()
	require.NoError(t, answer(q, guard.Yes))
	require.NoError(t, write(guard.WithApproval(w.ctx, q), "new"))
	assert.Equal(t, "new", w.files.Dump()[".envrc"])
}
