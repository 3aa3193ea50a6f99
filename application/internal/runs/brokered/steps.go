package brokered

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// The steps on real entries. Each is noted in the log before it is taken, with what it destroys kept.

const (
	// alwaysCopied is the size up to which a file is kept although history is full of the run's larger ones.
	alwaysCopied = 1 << 20

	listable  = 0o500 // the mode in which a directory's owner can see what it holds
	setIDBits = fs.ModeSetuid | fs.ModeSetgid
)

// take notes edits, the first of which shows whether the step was taken, and then acts.
func (r *recording) take(act func() error, edits ...edit) error {
	traces := make([]port.Trace, len(edits))
	for i, e := range edits {
		traces[i] = e.trace
	}
	if err := r.log.Note(traces...); err != nil {
		return err
	}
	if err := act(); err != nil {
		for i, e := range edits {
			traces[i] = e.node.Trace
		}
		_ = r.log.Note(traces...) // recovery also checks the last note against the disk
		return err
	}
	r.ledger.apply(edits...)
	return nil
}

// nodeOf returns the node of an entry that is there, and starts one if the run has not touched it.
func (r *recording) nodeOf(entry domain.Entry) (n *node, err error) {
	if n = r.ledger.at[entry.Path]; n != nil {
		return n, nil
	}
	state := disk.StateOf(entry)
	if entry.Kind == domain.Link {
		if state.Target, err = r.files.ReadLink(entry.Path); err != nil {
			return nil, errChanged
		}
	}
	n = r.ledger.blank()
	r.ledger.apply(n.edit(func(t *port.Trace) {
		t.From, t.To, t.Before, t.After, t.Stamp = entry.Path, entry.Path, state, state, entry.Stamp
		t.Modified = disk.ModifiedOf(entry)
	}))
	return n, nil
}

// reconcile ends the run's account of a path that someone else has changed since: what they left is theirs,
// so it must be kept before the run destroys it.
func (r *recording) reconcile(entry domain.Entry) error {
	n := r.ledger.at[entry.Path]
	switch {
	case n != nil && n.isAsLeft(entry):
		return nil
	case n == nil:
		if n = r.ledger.origin[entry.Path]; n == nil || entry.Kind == domain.Missing || entry.Kind == domain.Special {
			return nil
		}
	}
	nodes := r.ledger.withDisplaced(n)
	if forbidden := r.forbidden(netEffects(nodes)); len(forbidden) > 0 {
		return r.refuse(r.verdictAtEnd(forbidden[0])) // to record that would be to let it stand
	}
	return r.recordOvertaken(nodes)
}

func (n *node) isAsLeft(entry domain.Entry) bool {
	switch {
	case entry.Kind != n.After.Kind || n.Contested:
		return false
	case entry.Kind == domain.Directory:
		return true
	case n.isUnsealed():
		return !n.status().Foreign && entry.Stamp.Inode == n.Stamp.Inode
	}
	return entry.Stamp.Inode == n.Stamp.Inode && entry.Stamp.Modified == n.Stamp.Modified && entry.Size == n.After.Size
}

// observe fills in what only the disk knows once a step is taken.
func (r *recording) observe(n *node) {
	entry, err := r.files.Stat(n.To)
	if err != nil || entry.Kind != n.After.Kind {
		return // it was overtaken at once, which the next look will find
	}
	r.ledger.apply(n.edit(func(t *port.Trace) {
		if t.Stamp = entry.Stamp; entry.Kind == domain.Link {
			t.After.Target, _ = r.files.ReadLink(n.To)
		} else {
			t.After.Mode, t.After.Size = entry.Mode, entry.Size
		}
	}))
}

func (r *recording) create(call port.FileCall, kind domain.Kind, do perform) error {
	if err := r.checkIndexLock(call.Path); err != nil {
		return err
	}
	n, created := r.ledger.blank(), domain.Entry{}
	err := r.take(func() error { return do(port.Places{New: true, Created: &created}) }, n.arrival(call.Path, kind))
	switch {
	case errors.Is(err, domain.AlreadyExists):
		return errChanged
	case err != nil:
		return err
	case created.Kind == domain.File:
		n.Stamp, n.After.Mode = created.Stamp, created.Mode
	default:
		r.observe(n)
	}
	if call.Op == port.OpenFile { // one that was made without a name may have any number of descriptors
		r.watch(n, 1)
	}
	return nil
}

// add takes a step that makes an entry.
func (r *recording) add(path domain.RelativePath, kind domain.Kind, act func() error) (*node, error) {
	n := r.ledger.blank()
	err := r.take(act, n.arrival(path, kind))
	if err == nil {
		r.observe(n)
	}
	return n, err
}

func (r *recording) watch(n *node, descriptors int) {
	if watch := r.tracker.parts.Watch; watch != nil && n.watch == nil {
		n.watch = watch.Watch(n.To, descriptors)
	}
	r.sealer.notice(len(r.ledger.unsealed))
}

func (r *recording) open(entry domain.Entry, do perform) error {
	names, err := r.makeOwn(entry)
	if err != nil {
		return err
	}
	edits := make([]edit, len(names))
	for i, n := range names {
		if err := r.keepCopy(n); err != nil {
			return err
		}
		edits[i] = n.edit(func(t *port.Trace) { t.Written, t.Sealed, t.After.Digest = true, false, domain.Digest{} })
		if !n.isUnsealed() {
			r.watch(n, 0)
		}
	}
	err = r.take(func() error {
		// A write through a mapping would leave the bits, and give new content the right to run as the owner.
		if entry.Mode&setIDBits != 0 && r.files.CheckWritable(entry.Path) == nil {
			if err := r.files.Chmod(entry.Path, entry.Mode&^setIDBits); err != nil {
				return err
			}
		}
		return names[0].open(func() error { return do(port.Places{}) })
	}, edits...)
	for _, n := range names {
		if !n.isUnsealed() {
			n.unwatch()
		}
	}
	return err
}

// makeOwn returns the nodes that a change to an entry's inode would show in, its own first. A file with names that
// the run did not give it gets a copy of its own, since one of those may be protected or outside the root.
func (r *recording) makeOwn(entry domain.Entry) ([]*node, error) {
	n, err := r.nodeOf(entry)
	if err != nil || !entry.Shared {
		return []*node{n}, err
	}
	if n.names != nil && !slices.ContainsFunc(*n.names, func(other *node) bool { return other.Recorded && other.exists() }) {
		others := slices.DeleteFunc(slices.Clone(*n.names), func(other *node) bool { return other == n || !other.exists() })
		return append([]*node{n}, others...), nil
	}
	file, err := r.files.Open(entry.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return []*node{n}, r.replaceInode(n, entry, disk.Content(file), disk.AttributesOf(entry))
}

func (r *recording) replaceInode(n *node, entry domain.Entry, content io.Reader, attributes port.Attributes) error {
	if err := r.tracker.parts.Store.Replace(r.call, entry, content, attributes); err != nil {
		return err
	}
	if n.unwatch(); n.names != nil {
		*n.names = slices.DeleteFunc(*n.names, func(other *node) bool { return other == n })
		n.names = nil
	}
	r.observe(n)
	return nil
}

// put writes a file on the run's behalf, in place of one or of nothing. No descriptor of the process leads to it.
func (r *recording) put(entry domain.Entry, content []byte, mode fs.FileMode) (err error) {
	if err := r.reconcile(entry); err != nil {
		return err
	}
	var n *node
	if entry.Kind == domain.Missing {
		n, err = r.add(entry.Path, domain.File, func() error {
			return r.tracker.parts.Store.Replace(r.call, entry, bytes.NewReader(content), port.Attributes{Mode: mode, ExactMode: true})
		})
	} else if n, err = r.nodeOf(entry); err == nil {
		if err = r.keepCopy(n); err == nil {
			err = r.take(func() error {
				return r.tracker.parts.Store.Replace(r.call, entry, bytes.NewReader(content), disk.AttributesOf(entry))
			}, n.edit(func(t *port.Trace) { t.Written, t.Sealed, t.Stamp = true, false, domain.Stamp{} }))
		}
	}
	if err == nil {
		r.observe(n)
		r.sealNow([]*node{n})
	}
	return err
}

// needsKeeping reports whether an entry still has the content from before the run, and history would want it.
func (r *recording) needsKeeping(n *node) bool {
	capacity := r.tracker.parts.Store.History.Capacity()
	return n.Before.Kind == domain.File && !n.Kept && !n.Written && capacity > 0 && n.Before.Size <= capacity &&
		!r.judge.Policy.IsRebuildable(n.From, domain.File)
}

// keepCopy keeps a file that stays where it is for now. One that cannot be read, or does not fit, is told of at the end.
func (r *recording) keepCopy(n *node) error {
	room, size := r.tracker.parts.Store.History.Capacity()-r.keptBytes, n.Before.Size
	if size <= alwaysCopied {
		room += r.tracker.parts.Store.History.Capacity()
	}
	if !r.needsKeeping(n) || size > room {
		return nil
	}
	file, err := r.files.Open(n.To)
	if errors.Is(err, domain.PermissionDenied) {
		return nil
	} else if err != nil {
		return errChanged
	}
	defer file.Close()
	if err := r.log.Keep(n.ID, file); err != nil {
		return err
	}
	if now, err := r.files.Stat(n.To); err != nil || !n.isAsLeft(now) {
		return errChanged
	}
	r.keptBytes, n.copied = r.keptBytes+size, size
	r.ledger.apply(n.edit(func(t *port.Trace) { t.Kept = true }))
	return nil
}

func (r *recording) remove(entry domain.Entry, do perform) error {
	n, err := r.nodeOf(entry)
	if err != nil {
		return err
	}
	if rules := r.judge.Policy.Rules(); !rules.AllowDelete && n.Before.Kind == domain.File && !n.Kept {
		// The deletion will be reverted unless something takes the file's place, so it must be possible to.
		if err := r.keepCopy(n); err != nil {
			return err
		} else if !n.Kept {
			return r.refuse(domain.Verdict{Rule: domain.DeleteRule, Path: entry.Path})
		}
	}
	return r.destroy(n, entry, do)
}

// destroy takes a step that ends an entry, along with the edits that come first. If it can, the file itself is what is kept.
func (r *recording) destroy(n *node, entry domain.Entry, do perform, first ...edit) error {
	end := func(keep string) error {
		gone := n.edit(func(t *port.Trace) { t.After, t.Kept = domain.State{}, t.Kept || keep != "" })
		return r.take(func() error { return do(port.Places{Keep: keep}) }, append(first, gone)...)
	}
	if r.needsKeeping(n) && !entry.Shared {
		keep, err := r.log.KeepLocation(n.ID)
		if err != nil {
			return err
		}
		if err := end(keep); !errors.Is(err, port.CrossDevice) {
			return err
		}
	}
	if err := r.keepCopy(n); err != nil {
		return err
	}
	return end("")
}

// removeAll removes entries, given parents first, on the run's behalf.
func (r *recording) removeAll(entries []domain.Entry) error {
	for _, entry := range slices.Backward(entries) {
		if err := r.reconcile(entry); err != nil {
			return err
		}
		if err := r.removeOne(entry); err != nil {
			return err
		}
	}
	return nil
}

func (r *recording) removeOne(entry domain.Entry) error {
	if entry.Kind == domain.Special {
		return r.files.Remove(entry.Path)
	}
	n, err := r.nodeOf(entry)
	if err != nil {
		return err
	}
	return r.destroy(n, entry, func(places port.Places) error {
		if places.Keep != "" {
			return port.CrossDevice
		}
		return r.files.Remove(entry.Path)
	})
}

func (r *recording) setAttribute(call port.FileCall, entry domain.Entry, do perform) error {
	if call.Op == port.SetMode && entry.Kind == domain.Directory && call.Mode&listable != listable && r.judge.Referents.NeedsOpen(entry.Path) {
		return r.refuse(domain.Verdict{Rule: domain.ProtectedRule, Path: entry.Path})
	}
	act := func() error { return do(port.Places{}) }
	if r.ledger.at[entry.Path] == nil && !entry.Shared && call.Op == port.SetAttribute {
		return act()
	}
	names, err := r.makeOwn(entry)
	if err != nil {
		return err
	}
	// Sealing reads the mode of a file that is being written, so only that of another needs a note.
	var edits []edit
	for _, n := range names {
		if call.Op == port.SetMode && !n.isUnsealed() {
			edits = append(edits, n.edit(func(t *port.Trace) { t.After.Mode = call.Mode }))
		}
	}
	if len(edits) > 0 {
		err = r.take(act, edits...)
	} else {
		err = act()
	}
	for _, n := range names {
		if n.version++; !n.isUnsealed() {
			r.observe(n)
		}
	}
	return err
}
