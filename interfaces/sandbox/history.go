package sandbox

import (
	"context"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

// ChangeID numbers a root's changes from 1, in order.
type ChangeID = domain.ChangeID

// Recorded is a Change as history has it, which says whether it is Undone.
type Recorded = guard.Recorded

// UndoRequest says what to take back: the change with an ID, or the one in Since and all after it.
// The zero UndoRequest takes back the newest change that is neither undone nor itself an undo.
// Force overwrites what was changed afterwards.
type UndoRequest = guard.UndoRequest

// History returns up to limit changes (at most 1,000; 0 is 20) that are older than before, newest first. A zero before starts at the newest.
func (s *Sandbox) History(ctx context.Context, before ChangeID, limit int) ([]Recorded, error) {
	return whileOpen(ctx, s, "history", func(ctx context.Context) ([]Recorded, error) {
		page, err := s.core.App.History.List(ctx, application.HistoryQuery{Before: before, Limit: limit})
		return page.Changes, err
	})
}

// Diff returns a change as a unified diff.
func (s *Sandbox) Diff(ctx context.Context, id ChangeID) (string, error) {
	return whileOpen(ctx, s, "history", func(ctx context.Context) (string, error) {
		_, diff, _, err := wording.Diff(ctx, s.core.App.History, id, 0)
		return diff, err
	})
}

// Undo takes changes back, as a new change. If someone has changed one of their paths since, it fails
// with [ErrConflict] and touches nothing.
func (s *Sandbox) Undo(ctx context.Context, request UndoRequest) (Change, error) {
	return whileOpen(ctx, s, "undo", func(ctx context.Context) (Change, error) { return s.core.App.History.Undo(ctx, request) })
}
