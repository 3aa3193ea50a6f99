package sandbox

import (
	"context"
	"iter"
	"slices"
	"time"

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
// Force overwrites what was changed afterwards. With DryRun nothing changes, and Undo returns what would.
type UndoRequest = guard.UndoRequest

// History returns up to limit changes (at most 1,000; 0 is 20) that are older than before, newest first. A zero before starts at the newest.
func (s *Sandbox) History(ctx context.Context, before ChangeID, limit int) ([]Recorded, error) {
	return whileOpen(ctx, s, "history", func(ctx context.Context) ([]Recorded, error) {
		page, err := s.core.App.History.List(ctx, application.HistoryQuery{Before: before, Limit: limit})
		return page.Changes, err
	})
}

// Diff returns a change as a unified diff, with a line each for git's own files and for ignored output.
func (s *Sandbox) Diff(ctx context.Context, id ChangeID) (string, error) {
	return whileOpen(ctx, s, "history", func(ctx context.Context) (string, error) {
		_, diff, _, err := wording.Diff(ctx, s.core.App.History, id, domain.RelativePath{}, 0, 0)
		return diff, err
	})
}

// Undo takes changes back, as a new change. If someone has changed one of their paths since, it fails
// with [ErrConflict] and touches nothing.
func (s *Sandbox) Undo(ctx context.Context, request UndoRequest) (Change, error) {
	return whileOpen(ctx, s, "undo", func(ctx context.Context) (Change, error) { return s.core.App.History.Undo(ctx, request) })
}

// UndoPath is Undo for one file or directory within the chosen changes.
func (s *Sandbox) UndoPath(ctx context.Context, path string, request UndoRequest) (Change, error) {
	return whileOpen(ctx, s, "undo", func(ctx context.Context) (_ Change, err error) {
		if request.Path, err = s.core.App.Locate(ctx, "undo", path); err != nil {
			return Change{}, err
		}
		return s.core.App.History.Undo(ctx, request)
	})
}

// NetRequest chooses the changes for NetDiff. The zero NetRequest is the latest stretch of work, back to a pause of 30 minutes.
type NetRequest struct {
	Since     ChangeID  // this change and all after it
	SinceTime time.Time // all changes from this time on
	Paths     []string  // only these files and directories
}

// FileDiff is the net difference of one file, link or directory.
type FileDiff = application.FileDiff

// NetDiff is what some changes did, taken together.
type NetDiff struct {
	Changes []Recorded // oldest first
	Outline domain.Outline
	Files   []FileDiff
	Text    string // a summary, and then the Files in the form that git apply reads
}

// NetDiff adds changes up. It fails with [ErrNotFound] on a change, time or path of which history has nothing.
func (s *Sandbox) NetDiff(ctx context.Context, request NetRequest) (NetDiff, error) {
	return whileOpen(ctx, s, "history", func(ctx context.Context) (diff NetDiff, err error) {
		located := guard.NetRequest{Since: request.Since, SinceTime: request.SinceTime, Paths: make([]domain.RelativePath, len(request.Paths))}
		for i, path := range request.Paths {
			if located.Paths[i], err = s.core.App.Locate(ctx, "history", path); err != nil {
				return diff, err
			}
		}
		err = s.core.App.History.Net(ctx, located, func(net *guard.Net, files iter.Seq[FileDiff]) error {
			diff = NetDiff{Changes: net.Changes, Outline: net.Outline, Files: slices.Collect(files)}
			diff.Text = wording.NetSummary(net, wording.UTC) + wording.Patches(diff.Files)
			return nil
		})
		return diff, err
	})
}
