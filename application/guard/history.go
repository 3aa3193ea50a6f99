package guard

import (
	"crypto/sha256"
	"errors"
	"iter"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Recorded is a change as the policy lets it be seen.
type Recorded struct {
	domain.Change
	Undone   bool
	Withheld int // steps left out because their paths may not be read
}

// Changes yields the changes older than before, newest first; zero starts at the newest.
// A change with no readable step is left out.
func (v *View) Changes(before domain.ChangeID) iter.Seq2[Recorded, error] {
	return func(yield func(Recorded, error) bool) {
		undone := map[domain.ChangeID]bool{}
		for page := 4; ; page = min(2*page, 256) {
			changes, err := v.changesBefore(before, page)
			if err != nil {
				yield(Recorded{}, err)
				return
			}
			for _, change := range changes {
				before = change.ID
				seen, err := v.see(change, undone)
				if (err != nil || len(seen.Steps) > 0) && !yield(seen, err) {
					return
				}
			}
			if len(changes) < page {
				return
			}
		}
	}
}

func (v *View) changesBefore(before domain.ChangeID, limit int) ([]domain.Change, error) {
	if err := v.checkOpen(); err != nil {
		return nil, err
	}
	changes, err := v.guard.ports.History.Changes(before, limit)
	return changes, errors.Join(err, v.call.Ctx.Err())
}

// Change returns one change. It fails with FileNotFound, also if none of its steps may be read.
func (v *View) Change(id domain.ChangeID) (Recorded, error) {
	if err := v.checkOpen(); err != nil {
		return Recorded{}, err
	}
	change, err := v.guard.ports.History.Change(id)
	if err != nil && !errors.Is(err, domain.FileNotFound) {
		return Recorded{}, err
	}
	seen, err := v.see(change, map[domain.ChangeID]bool{})
	if err == nil && len(seen.Steps) == 0 {
		err = domain.RaiseHistorySize.For(domain.FileNotFound.Errorf("history has no change %d; it lists those that it has, and drops the oldest when it is full", id))
	}
	return seen, err
}

func (v *View) see(change domain.Change, undone map[domain.ChangeID]bool) (seen Recorded, err error) {
	seen.Change = change
	seen.Steps = slices.DeleteFunc(slices.Clone(change.Steps), func(step domain.Step) bool {
		return slices.ContainsFunc(step.Acts(domain.ByTool), func(act domain.Act) bool { return !v.guard.judge.Readable(act.Path, act.Kind) })
	})
	if seen.Withheld = len(change.Steps) - len(seen.Steps); seen.Withheld > 0 {
		seen.Detail = "" // a command line names what it wrote
	}
	seen.Undone, err = v.isUndone(change, undone)
	return seen, err
}

// isUndone reports whether an undo that still stands names the change. known saves asking twice.
func (v *View) isUndone(change domain.Change, known map[domain.ChangeID]bool) (bool, error) {
	undone := false
	for _, id := range change.UndoneBy {
		if _, ok := known[id]; !ok {
			undo, err := v.guard.ports.History.Change(id)
			if err == nil {
				_, err = v.isUndone(undo, known)
			}
			if err != nil {
				return false, err
			}
		}
		undone = undone || !known[id]
	}
	known[change.ID] = undone
	return undone, nil
}

// Content returns up to limit bytes' worth of a recorded step's content: from history, or from the
// file if it still holds it. ok is false if the content is larger, or gone.
func (v *View) Content(path domain.RelativePath, digest domain.Digest, limit int64) (content []byte, ok bool) {
	if digest.IsZero() || v.checkListed(path, domain.File) != nil {
		return nil, false
	}
	if content, err := disk.StoredHead(v.guard.ports.History, digest, limit+1); err == nil {
		return content, int64(len(content)) <= limit
	}
	content, err := disk.Head(v.guard.ports.Files, path, limit)
	return content, err == nil && sha256.Sum256(content) == digest
}
