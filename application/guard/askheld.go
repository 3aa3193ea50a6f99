package guard

import (
	"crypto/sha256"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// heldQuestion offers what a command's notices say is held, as far as it may be offered. The rest waits for the command line.
func (g *Guard) heldQuestion(command string, notices []domain.Notice) *Question {
	changes := g.heldBy(notices)
	offerable := slices.DeleteFunc(slices.Clone(changes), func(change domain.HeldChange) bool { return !g.mayOffer(change) })
	q := g.showHeld(offerable)
	if len(q.held) < len(changes) {
		// A removal may be one end of a move, whose other end is not offered.
		q = g.showHeld(slices.DeleteFunc(offerable, func(change domain.HeldChange) bool { return change.Kind == domain.Missing }))
		q.Partial = true
	}
	if len(q.held) == 0 {
		return nil
	}
	q.Command = command
	return q
}

func (g *Guard) heldBy(notices []domain.Notice) []domain.HeldChange {
	named := disk.PathSet{}
	for _, notice := range notices {
		switch notice.Kind {
		case domain.GitKeysHeld:
			named[notice.Paths[0]] = true
		case domain.WritesHeld:
			for _, breach := range notice.Breaches {
				named[breach.Path] = true
			}
		default:
		}
	}
	if len(named) == 0 || g.shelf == nil {
		return nil
	}
	pending, _ := g.shelf.Pending() // what cannot be listed is not offered, and stays held
	return slices.DeleteFunc(pending, func(change domain.HeldChange) bool { return !named.Covers(change.Path) })
}

// mayOffer reports whether only the Protected rule stands against a change. A link is never offered, since it may lead out of the root.
func (g *Guard) mayOffer(change domain.HeldChange) bool {
	if change.Rule != domain.ProtectedRule || change.Appends || change.IsOvertaken() || change.Kind == domain.Link || change.Real.Kind == domain.Link {
		return false
	}
	step := domain.Step{Action: domain.Set, Path: change.Path, Before: disk.StateOf(change.Real), After: change.After}
	return !slices.ContainsFunc(g.judge.Acts(domain.ByTool, step), func(act domain.Act) bool {
		act.Approved = true
		return !g.policy.Judge(act).Permits()
	})
}

func (g *Guard) showHeld(changes []domain.HeldChange) *Question {
	q := &Question{Topic: HeldChanges, guard: g}
	var shown showing
	for _, change := range changes {
		if len(shown.files) == maxShownFiles {
			break
		}
		content := g.heldContent(change, maxShownFile)
		// A job may have written the copy since it was listed, and Approve applies what was listed.
		if !content.Whole || change.Kind == domain.File && sha256.Sum256(content.New) != change.After.Digest {
			continue
		}
		if _, ok := shown.add(change.Path, disk.StateOf(change.Real), change.After, content.Old, content.New); ok {
			q.held = append(q.held, change)
		}
	}
	q.Files = shown.files
	return q
}
