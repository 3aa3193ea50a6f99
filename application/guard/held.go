package guard

import (
	"context"
	"errors"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/txn"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// These are for the owner, whom the policy does not bind. Nothing that an assistant can reach may call them, except on the owner's Answer.

// HeldContent is a held change with both sides of it, where they are files of at most the size asked for, or links.
type HeldContent struct {
	domain.HeldChange
	Old, New []byte
	Whole    bool // neither side was too large, or unreadable
}

// Held yields what commands wrote to Protected and Secret paths, in the order of a walk.
func (g *Guard) Held(ctx context.Context, limit int64, yield func(HeldContent)) error {
	return g.do(ctx, domain.OwnerDoor, "list_held", func(*call.Call) error {
		if g.shelf == nil {
			return nil
		}
		pending, err := g.shelf.Pending()
		for _, change := range pending {
			if err := ctx.Err(); err != nil {
				return err
			}
			yield(g.heldContent(change, limit))
		}
		return err
	})
}

func (g *Guard) heldContent(change domain.HeldChange, limit int64) HeldContent {
	content := HeldContent{HeldChange: change, New: []byte(change.After.Target)}
	var oldErr, newErr error
	switch {
	case change.Appends: // the secret itself need not be on the screen
	case change.Real.Kind == domain.Link:
		var target string
		target, oldErr = g.ports.Files.ReadLink(change.Path)
		content.Old = []byte(target)
	case change.Real.Kind == domain.File:
		content.Old, oldErr = disk.Head(g.ports.Files, change.Path, limit+1)
	}
	if change.After.Kind == domain.File {
		content.New, newErr = g.shelf.Head(change.Held, limit+1)
	}
	content.Whole = errors.Join(oldErr, newErr) == nil && int64(max(len(content.Old), len(content.New))) <= limit
	return content
}

// Approve applies held changes as one change, which only the owner can undo. It fails with Conflict if one is no longer as Held gave it.
func (g *Guard) Approve(ctx context.Context, changes []domain.HeldChange) (change domain.Change, err error) {
	err = g.decide(ctx, "approve", changes, func(c *call.Call) error {
		change, err = g.runner.Tracker().Change(c, func(t *txn.Txn) error { return g.shelf.Apply(t, changes) })
		if c.Event.Change = change.ID; err != nil {
			return err
		}
		return g.shelf.Forget(changes)
	})
	return change, err
}

// Discard drops held changes for good. It fails as Approve does.
func (g *Guard) Discard(ctx context.Context, changes []domain.HeldChange) error {
	return g.decide(ctx, "discard", changes, func(*call.Call) error { return g.shelf.Discard(changes) })
}

func (g *Guard) decide(ctx context.Context, operation string, changes []domain.HeldChange, work func(*call.Call) error) error {
	if len(changes) == 0 || g.shelf == nil {
		return nil
	}
	return g.do(ctx, domain.OwnerDoor, operation, func(c *call.Call) error {
		for _, change := range changes {
			c.Mention(change.Path)
		}
		return g.locked(c, func() error { return work(c) })
	})
}

// followUndo keeps what commands see of held changes in step with an undo. The undo stands whatever happens here.
func (g *Guard) followUndo(c *call.Call) {
	if g.shelf == nil {
		return
	}
	undos, known := g.newView(c).newUndos(), map[domain.ChangeID]bool{}
	hidden, err := g.shelf.FollowUndo(func(id domain.ChangeID) bool {
		if _, ok := known[id]; !ok {
			change, _ := g.ports.History.Change(id) // one that history has dropped was not undone
			known[id], _, _ = undos.took(change)
		}
		return known[id]
	})
	if names := g.shelf.TakeSetAside(); len(names) > 0 {
		c.Warnf("%d held files of the undone change made way for their earlier versions, and are set aside in the state directory, as in %q", len(names), names[0])
	}
	if err != nil {
		c.Warnf("commands may still see what was held along with the undone change: %s", domain.Explain(err).Message)
	} else if len(hidden) > 0 {
		c.Warnf("what the change wrote to protected or secret paths, such as %q, stays held for the user, and commands no longer see it", hidden[len(hidden)-1])
	}
}
