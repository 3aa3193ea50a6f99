package held

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/txn"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Pending returns what the owner has to decide, parents first. A directory that holds other records follows the decisions on those.
func (s *Shelf) Pending() (pending []domain.HeldChange, err error) {
	if err := s.Refresh(); err != nil {
		return nil, err
	}
	records, room := s.All(), int64(2*domain.MaxHeldBytes)
	for i, record := range records {
		if i+1 < len(records) && records[i+1].Path.Within(record.Path) && (record.Kind == domain.Directory || record.Kind == domain.Missing) {
			continue
		}
		change, err := s.describe(record, room)
		if err != nil {
			return nil, err
		}
		if !change.After.Digest.IsZero() {
			room -= change.After.Size
		}
		pending = append(pending, change)
	}
	return pending, nil
}

// describe gives a file a digest if it has at most room bytes. One without is far past the limit, and can only be discarded.
func (s *Shelf) describe(record domain.Held, room int64) (change domain.HeldChange, err error) {
	change.Held = record
	change.Real, _ = s.judge.Files.Stat(record.Path) // what keeps it from being looked at will also stop its approval
	change.Real.Path = record.Path
	if change.After, err = s.stateOf(record); err == nil && change.After.Kind == domain.File && change.After.Size <= min(room, domain.MaxHeldBytes) {
		change.After.Digest, err = s.digestOf(record)
	}
	return change, err
}

// checkAsShown fails unless a change and its path are as the owner saw them.
func (s *Shelf) checkAsShown(shown domain.HeldChange) error {
	record, ok := s.stored(shown.Path)
	room := shown.After.Size
	if shown.After.Digest.IsZero() {
		room = -1
	}
	now, err := s.describe(record, room)
	if err != nil {
		return err
	}
	isSame := now.Real.Kind == shown.Real.Kind && (now.Real.Kind == domain.Directory || now.Real.Stamp == shown.Real.Stamp)
	if !ok || !isSame || now.After != shown.After || now.Copy != shown.Copy || now.Appends != shown.Appends {
		return changedSinceShown(shown.Path)
	}
	return nil
}

func changedSinceShown(path domain.RelativePath) error {
	return domain.Conflict.Errorf("%q, or what is held for it, has changed since it was shown; nothing was touched, so look at it again", path)
}

// Apply makes the real paths as the changes have them. It checks no rule: the owner has decided.
func (s *Shelf) Apply(t *txn.Txn, changes []domain.HeldChange) error {
	if err := s.Reload(); err != nil {
		return err
	}
	for _, change := range changes {
		if err := s.checkAsShown(change); err != nil {
			return err
		}
	}
	t.Cautious = true
	changes = slices.SortedFunc(slices.Values(changes), func(a, b domain.HeldChange) int { return a.Path.Compare(b.Path) })
	for _, change := range slices.Backward(changes) {
		if change.Kind != domain.Missing {
			continue
		}
		if err := s.applyRemoval(t, change.Path); err != nil {
			return err
		}
	}
	for _, change := range changes {
		if change.Kind == domain.Missing {
			continue
		}
		if err := s.makeDirectory(t, change.Path.Parent()); err != nil {
			return err
		}
		if err := s.applyEntry(t, change); err != nil {
			return err
		}
	}
	return nil
}

// applyRemoval also removes the directories above whose removal is held, once they are empty.
func (s *Shelf) applyRemoval(t *txn.Txn, path domain.RelativePath) error {
	for first := true; !path.IsRoot(); path, first = path.Parent(), false {
		record, ok := s.stored(path)
		if !ok || record.Kind != domain.Missing {
			return nil
		}
		if err := s.clear(t, path); err != nil && (first || !errors.Is(err, domain.NotEmpty)) {
			return err
		}
	}
	return nil
}

// clear removes whatever is at a path, but never what a directory holds: the owner has not seen that.
func (s *Shelf) clear(t *txn.Txn, path domain.RelativePath) error {
	entry, err := s.judge.Files.Stat(path)
	if err != nil || entry.Kind == domain.Missing {
		return err
	}
	if entry.Kind == domain.Directory {
		if empty, err := disk.IsEmpty(s.judge.Files, path); err != nil || !empty {
			return cmp.Or(err, domain.NotEmpty.Errorf("the directory %q holds things whose removal was not approved; nothing was touched", path))
		}
	}
	return t.Remove(entry, nil)
}

func (s *Shelf) makeDirectory(t *txn.Txn, dir domain.RelativePath) error {
	for step := range dir.Descent() {
		entry, err := s.judge.Files.Stat(step)
		if err != nil {
			return err
		} else if entry.Kind == domain.Directory {
			continue
		}
		record, _ := s.stored(step)
		if entry.Kind != domain.Missing && (record.Kind != domain.Directory || !record.IsBasedOn(entry)) {
			return domain.Conflict.Errorf("%q is no longer a directory; nothing was touched", step)
		}
		if err := cmp.Or(s.clear(t, step), t.Mkdir(step)); err != nil {
			return err
		}
		if state, _ := s.stateOf(record); state.Kind == domain.Directory { // one that was not held keeps the default mode
			if err := t.Chmod(step, state.Mode|disk.OwnerAccess); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Shelf) applyEntry(t *txn.Txn, change domain.HeldChange) error {
	if change.Kind == domain.Directory {
		return cmp.Or(s.makeDirectory(t, change.Path), t.Chmod(change.Path, change.After.Mode|disk.OwnerAccess))
	}
	if change.Real.Kind == domain.Directory {
		if err := s.clear(t, change.Path); err != nil {
			return err
		}
	}
	current, err := s.judge.Files.Stat(change.Path)
	if current.Path = change.Path; err != nil {
		return err
	}
	if change.Kind == domain.Link {
		return t.PutLink(current, change.After.Target)
	}
	if s.IsEditedStandIn(change.Held) {
		return domain.Conflict.Errorf("what is held for %q was made from its stand-in, and would erase the real values, so it can only be discarded; nothing was touched", change.Path)
	}
	if change.After.Digest.IsZero() {
		return domain.FileTooLarge.Errorf("what is held for %q is past the limit on held changes, or gone, so it can only be discarded; nothing was touched", change.Path)
	}
	content, err := s.Head(change.Held, change.After.Size+1)
	if err != nil {
		return err
	} else if sha256.Sum256(content) != change.After.Digest { // a job may still be writing it
		return changedSinceShown(change.Path)
	}
	attributes := port.Attributes{Mode: change.After.Mode, ExactMode: true}
	if current.Kind == domain.File {
		attributes.Like = current.Path
	}
	if !change.Appends || current.Kind != domain.File {
		return t.PutBytes(current, content, attributes)
	}
	secret, err := s.judge.Files.Open(current.Path)
	if err != nil {
		return err
	}
	defer secret.Close()
	return t.PutFile(current, io.MultiReader(disk.Content(secret), bytes.NewReader(content)), attributes)
}

// IsEditedStandIn reports whether a command has written back over a dotenv file what it read in its place.
func (s *Shelf) IsEditedStandIn(record domain.Held) bool {
	const looked = 64 << 10
	if !domain.IsDotenv(record.Path) || record.Kind != domain.File || record.Base == domain.Missing || record.Appends {
		return false
	}
	content, _ := s.Head(record, looked)
	return domain.IsMadeFromStandIn(content)
}

// Discard drops changes that are still as the owner saw them.
func (s *Shelf) Discard(changes []domain.HeldChange) error {
	if err := s.Reload(); err != nil {
		return err
	}
	for _, change := range changes {
		if err := s.checkAsShown(change); err != nil {
			return err
		}
	}
	return s.Forget(changes)
}

// Forget drops the records of changes that were decided, and those of the directories that only followed them.
func (s *Shelf) Forget(changes []domain.HeldChange) error {
	decided, above, needed := disk.PathSet{}, disk.PathSet{}, disk.PathSet{}
	for _, change := range changes {
		decided[change.Path] = true
		for dir := range change.Path.Parent().Descent() {
			above[dir] = true
		}
	}
	var drop []domain.RelativePath
	for _, record := range slices.Backward(s.All()) {
		follows := above[record.Path] && !needed[record.Path] && (record.Kind == domain.Directory || record.Kind == domain.Missing)
		if decided[record.Path] || follows {
			drop = append(drop, record.Path)
			continue
		}
		for dir := range record.Path.Parent().Descent() {
			needed[dir] = true
		}
	}
	for _, record := range s.earlierRecords() {
		if decided[livePath(record.Path)] {
			drop = append(drop, record.Path)
		}
	}
	return s.Update(drop)
}
