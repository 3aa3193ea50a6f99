package guard

import (
	"crypto/sha256"
	"errors"
	"io"
	"iter"
	"slices"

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
			changes, err := v.ports.History.Changes(before, page)
			if err = errors.Join(err, v.ctx.Err()); err != nil {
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

// Change returns one change. It fails with FileNotFound, also if none of its steps may be read.
func (v *View) Change(id domain.ChangeID) (Recorded, error) {
	change, err := v.ports.History.Change(id)
	if err != nil && !errors.Is(err, domain.FileNotFound) {
		return Recorded{}, err
	}
	seen, err := v.see(change, map[domain.ChangeID]bool{})
	if err == nil && len(seen.Steps) == 0 {
		err = domain.FileNotFound.Errorf("history has no change %d; it lists those that it has, and drops the oldest past MCP_SANDBOX_HISTORY_SIZE", id)
	}
	return seen, err
}

func (v *View) see(change domain.Change, undone map[domain.ChangeID]bool) (seen Recorded, err error) {
	seen.Change = change
	seen.Steps = slices.DeleteFunc(slices.Clone(change.Steps), func(step domain.Step) bool {
		return slices.ContainsFunc(endsOf(step), func(end domain.Entry) bool { return !v.readable(end.Path, end.Kind) })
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
			undo, err := v.ports.History.Change(id)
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

// endsOf returns each path of a step with each kind that it has there, which is what rules judge.
func endsOf(step domain.Step) []domain.Entry {
	var ends []domain.Entry
	if step.Action == domain.Move {
		ends = append(ends, domain.Entry{Path: step.From, Kind: step.After.Kind})
	}
	if step.After.Kind != domain.Missing {
		ends = append(ends, domain.Entry{Path: step.Path, Kind: step.After.Kind})
	}
	if step.Before.Kind != step.After.Kind && step.Before.Kind != domain.Missing {
		ends = append(ends, domain.Entry{Path: step.Path, Kind: step.Before.Kind})
	}
	if len(ends) == 0 {
		ends = append(ends, domain.Entry{Path: step.Path})
	}
	return ends
}

// Content returns up to limit bytes' worth of a recorded step's content: from history, or from the
// file if it still holds it. ok is false if the content is larger, or gone.
func (v *View) Content(path domain.RelativePath, digest domain.Digest, limit int64) (content []byte, ok bool) {
	if digest.IsZero() || !v.readable(path, domain.File) {
		return nil, false
	}
	if stored, err := v.ports.History.Open(digest); err == nil {
		defer stored.Close()
		content, err = io.ReadAll(io.LimitReader(stored, limit+1))
		return content, err == nil && int64(len(content)) <= limit
	}
	file, err := v.ports.Files.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	content, err = io.ReadAll(io.LimitReader(contentOf(file), limit))
	return content, err == nil && sha256.Sum256(content) == digest
}

// stored reads all of some small content from history.
func (g *Guard) stored(digest domain.Digest, limit int64) ([]byte, error) {
	content, err := g.ports.History.Open(digest)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, limit))
}
