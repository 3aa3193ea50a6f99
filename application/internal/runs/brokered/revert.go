package brokered

import (
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/runs"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/txn"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/undo"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// All of these need the root's lock and the Tracker's mutex.

// chooseReverts splits the effects into those to take back and those that stand.
func (r *recording) chooseReverts(effects []effect, overQuota bool) (doomed, standing []effect, notice domain.Notice) {
	condemned := disk.PathSet{}
	for _, e := range effects {
		if verdict := r.verdictAtEnd(e); !verdict.Permits() {
			condemned[e.Path], notice.Breaches = true, append(notice.Breaches, domain.Breach{Path: e.Path, Rule: verdict.Rule})
		}
	}
	// What it removed may live on only in what broke the rule, as after gzip.
	removes := slices.ContainsFunc(effects, func(e effect) bool { return e.Removes() && !e.IsLeftOut(r.judge.Policy) })
	switch notice.Breaches = runs.Topmost(notice.Breaches); {
	case overQuota:
		notice.Kind, doomed = domain.RevertedOverQuota, effects
	case len(condemned) > 0 && removes:
		notice.Kind, doomed = domain.RevertedForRemoval, effects
	case len(condemned) == 0:
		standing = effects
	default:
		notice.Kind = domain.RevertedBreaches
		for _, e := range effects {
			if condemned.Covers(e.Path) {
				doomed = append(doomed, e)
			} else {
				standing = append(standing, e)
			}
		}
	}
	notice.Partial = slices.ContainsFunc(doomed, func(e effect) bool { return !e.isRestorable() })
	return doomed, standing, notice
}

// revert takes steps back as a change of its own, which keeps what it removes. It leaves room in history for the steps that stand.
func (r *recording) revert(doomed, standing []effect, notice domain.Notice) error {
	var steps []domain.Step
	var lost, left []domain.RelativePath
	for _, e := range doomed {
		if e.isRestorable() {
			steps = append(steps, e.Step)
		} else {
			lost = append(lost, e.Path)
		}
	}
	spared, forbidden, leftSet := r.expendable(doomed, standing), r.forbidden(doomed), disk.PathSet{}
	store := r.tracker.parts.Store
	change, _, err := store.Run(r.call, func(tx *txn.Txn) (err error) {
		tx.Change.Door, tx.Change.Operation, tx.Change.Detail = domain.CommandDoor, "revert", r.traced.Command
		tx.Preserved = spared
		for _, e := range standing {
			tx.LeaveRoom(e.Before.Size)
		}
		if left, err = (undo.Undoer{Judge: r.judge, History: store.History}).RevertOwn(r.call, tx, steps); err != nil {
			return err
		}
		for _, path := range left {
			leftSet[path] = true
		}
		return r.removeStranded(tx, forbidden, leftSet)
	})
	if err != nil {
		return err
	}
	if notice.Kind == domain.RevertedBreaches {
		notice.Breaches = slices.DeleteFunc(notice.Breaches, func(breach domain.Breach) bool { return leftSet[breach.Path] })
	}
	if notice.Kind != domain.RevertedBreaches || len(notice.Breaches) > 0 {
		r.tell(notice)
	}
	if len(lost) > 0 {
		r.tell(domain.Notice{Kind: domain.NotReverted, Paths: lost})
	}
	if len(left) > 0 {
		r.tell(domain.Notice{Kind: domain.LeftToOthers, Paths: left})
	}
	if change.ID != 0 {
		r.tell(domain.Notice{Kind: domain.RevertKept, Change: change.ID})
	}
	// What the run overwrote at a path that is left as it is would be lost, and no change can list it.
	for _, e := range doomed {
		if e.was != nil && e.was.Kept && leftSet[e.Path] {
			if err := r.setAside(e); err != nil {
				return err
			}
		}
	}
	var reverted []*node
	for _, e := range doomed {
		reverted = append(reverted, e.was, e.now)
	}
	return r.noteRecorded(slices.DeleteFunc(reverted, func(n *node) bool { return n == nil }))
}

// expendable returns the run's own output that need not outlast history: what cannot be all that is left of a file that was lost.
func (r *recording) expendable(doomed, standing []effect) disk.PathSet {
	const mostExpanded = 100
	lostBytes, paths := r.lostBytes, disk.PathSet{}
	for _, e := range slices.Concat(doomed, slices.DeleteFunc(slices.Clone(standing), r.isLeftOut)) {
		if !e.isRestorable() {
			lostBytes += e.Before.Size
		}
	}
	for _, e := range doomed {
		paths[e.Path] = e.now != nil && e.now.Written && !e.now.Contested && e.After.Size > mostExpanded*lostBytes
	}
	return paths
}

// forbidden returns the effects that leave an entry which breaks a rule, and which nobody else has changed since.
func (r *recording) forbidden(effects []effect) []effect {
	return slices.DeleteFunc(slices.Clone(effects), func(e effect) bool {
		if e.now == nil || r.verdictAtEnd(e).Permits() {
			return true
		}
		entry, err := r.files.Stat(e.Path)
		return err != nil || !e.now.isAsLeft(entry)
	})
}

// removeStranded removes, and keeps, the forbidden files that could not be moved back because someone has taken their old places.
func (r *recording) removeStranded(tx *txn.Txn, forbidden []effect, left disk.PathSet) error {
	for _, e := range forbidden {
		if e.Action != domain.Move || e.After.Kind == domain.Directory || !left[e.From] {
			continue
		}
		if entry, _ := r.files.Stat(e.Path); entry.Kind == e.After.Kind {
			delete(tx.Preserved, e.Path)
			if err := tx.Remove(entry, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *recording) setAside(e effect) error {
	content, _, err := r.log.OpenKept(e.was.ID)
	if err != nil {
		return err
	}
	defer content.Close()
	name, err := r.tracker.parts.Store.History.SetAside(e.Path, content)
	if err == nil {
		r.tell(domain.Notice{Kind: domain.SetAsideAs, Names: []string{name}})
	}
	return err
}
