package brokered

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitrules"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// History also gets the new content of a small change, so that it can show the diff after the person has edited the files.
const (
	maxShownFiles   = 64
	maxShownContent = 256 << 10
)

// store puts the old content of the effects in history, smallest first while it fits, and gives them their digests.
// It returns those that change something.
func (r *recording) store(effects []effect) ([]effect, error) {
	var wanted []*effect
	for i := range effects {
		if e := &effects[i]; e.Before.Kind == domain.File && !e.keepsContent() {
			e.Before.Digest, e.Modified = domain.Digest{}, e.was.Modified
			wanted = append(wanted, e)
		}
	}
	slices.SortStableFunc(wanted, func(a, b *effect) int { return cmp.Compare(a.Before.Size, b.Before.Size) })
	room := r.tracker.parts.Store.History.Capacity()
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0))
	for _, e := range wanted {
		if isToBeHad := e.was.Kept || r.needsKeeping(e.was) && e.was.exists(); isToBeHad && e.Before.Size <= room {
			room -= e.Before.Size
			work.Go(func() error { return r.storeOld(e) })
		}
	}
	if err := work.Wait(); err != nil {
		return nil, err
	}
	for i := range effects {
		r.completeDigest(&effects[i])
	}
	return slices.DeleteFunc(effects, func(e effect) bool {
		return e.Action == domain.Set && e.Before == e.After && !e.Before.Digest.IsZero()
	}), nil
}

// storeOld leaves an effect without a digest if its content is not to be had.
func (r *recording) storeOld(e *effect) (err error) {
	history := r.tracker.parts.Store.History
	if e.was.Kept {
		content, size, err := r.log.OpenKept(e.was.ID)
		if errors.Is(err, domain.FileNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		defer content.Close()
		e.Before.Size = size
		e.Before.Digest, err = history.Put(content, size)
		return err
	}
	// It was only moved, so its new place still has it.
	if file, unreadable := r.files.Open(e.was.To); unreadable == nil {
		defer file.Close()
		if e.was.isAsLeft(file.Entry()) {
			e.Before.Digest, err = history.Put(disk.Content(file), e.Before.Size)
		}
	}
	return err
}

// completeDigest hashes a file that arrived by a rename, so that undo notices a later edit.
func (r *recording) completeDigest(e *effect) {
	if e.Action != domain.Set || e.After.Kind != domain.File || !e.After.Digest.IsZero() || e.keepsContent() ||
		r.judge.Policy.IsRebuildable(e.Path, domain.File) || e.now.Written || !r.mayHash(e.Path, e.After.Size) {
		return
	}
	digest, _ := disk.Digest(r.files, e.Path) // if it cannot be read, its size must do
	if entry, err := r.files.Stat(e.Path); err == nil && !e.now.isAsLeft(entry) {
		digest = domain.UnknownDigest()
	}
	e.After.Digest = digest
}

// storeShown puts new content in history where there is little of it. git's refs and index are stored too:
// they say what it did, and whether it has done more since.
func (r *recording) storeShown(steps []domain.Step) error {
	history := r.tracker.parts.Store.History
	var files, records []domain.Step
	var recordBytes int64
	for _, step := range steps {
		switch {
		case step.Action != domain.Set || step.After.Digest.IsZero():
		case gitrules.MayTellState(step.Path):
			records, recordBytes = append(records, step), recordBytes+step.After.Size
		case len(files) <= maxShownFiles && step.After.Size <= maxShownContent && !gitrules.IsInternal(step.Path):
			files = append(files, step)
		}
	}
	if len(files) > maxShownFiles || int64(len(files))*maxShownContent > history.Capacity() {
		files = nil
	}
	if recordBytes > history.Capacity()/8 {
		records = nil
	}
	for _, step := range slices.Concat(files, records) {
		// Content that has changed since has another digest, to which nothing refers.
		if content, err := disk.Head(r.files, step.Path, step.After.Size); err == nil {
			if _, err := history.Put(bytes.NewReader(content), int64(len(content))); err != nil {
				return err
			}
		}
	}
	return nil
}

// oldHead returns the start of what an effect replaced, which is empty if that was not kept.
func (r *recording) oldHead(e effect, limit int64) ([]byte, error) {
	if e.was == nil || !e.was.Kept {
		return nil, nil
	}
	content, _, err := r.log.OpenKept(e.was.ID)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, limit))
}
