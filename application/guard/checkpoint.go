package guard

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// clockTick is how long after a write another may leave the same Stamp.
const clockTick = 20 * time.Millisecond

// checkpoint is this process's copy of the stored checkpoint: every path of the root as it last was,
// with the content of what a command could change. The write lock guards it.
type checkpoint struct {
	version   int64
	snapshots map[domain.RelativePath]port.Snapshot // the root's own marks it as complete
	bytes     int64                                 // of stored content
	unsaved   map[domain.RelativePath]bool          // files whose content is wanted, but did not fit
	feed      port.Feed
	suspects  map[domain.RelativePath]bool // paths that may differ from their snapshots
	unmasked  bool                         // commands run in a tier without masks, and could change anything
}

// difference is one path whose snapshot is out of date.
type difference struct {
	before, after port.Snapshot
}

// changed reports whether more than the Stamp differs. Content that is not stored is judged by its Stamp.
func (d difference) changed() bool {
	before, after := d.before.State, d.after.State
	if before.Kind == domain.File && after.Kind == domain.File && (before.Digest.IsZero() || after.Digest.IsZero()) {
		return before.Mode != after.Mode || identityOf(d.before) != identityOf(d.after)
	}
	return before != after
}

func (p *checkpoint) isComplete() bool {
	_, ok := p.snapshots[domain.RelativePath{}]
	return ok
}

// loadCheckpoint reads the stored checkpoint, unless this process has the current one.
func (c *call) loadCheckpoint() error {
	p := &c.checkpoint
	version, err := c.ports.History.CheckpointVersion()
	if err != nil || p.snapshots != nil && version == p.version {
		return err
	}
	stored, err := c.ports.History.Checkpoint()
	if err != nil {
		return err
	}
	p.version, p.bytes, p.suspects = version, 0, nil
	p.snapshots, p.unsaved = make(map[domain.RelativePath]port.Snapshot, len(stored)), map[domain.RelativePath]bool{}
	c.remember(stored)
	return nil
}

func (g *Guard) remember(snapshots []port.Snapshot) {
	p := &g.checkpoint
	for _, snapshot := range snapshots {
		p.bytes += storedSize(snapshot.State) - storedSize(p.snapshots[snapshot.Path].State)
		p.snapshots[snapshot.Path] = snapshot
		delete(p.unsaved, snapshot.Path)
		if snapshot.State.Kind == domain.Missing {
			delete(p.snapshots, snapshot.Path)
		} else if snapshot.State.Kind == domain.File && snapshot.State.Digest.IsZero() && g.wantsContent(snapshot.Path) {
			p.unsaved[snapshot.Path] = true
		}
	}
}

func storedSize(state domain.State) int64 {
	if state.Digest.IsZero() {
		return 0
	}
	return state.Size
}

// wantsContent reports whether a command could change this file, and it is not rebuildable.
func (g *Guard) wantsContent(path domain.RelativePath) bool {
	if g.policy.IsRebuildable(path, domain.File) {
		return false
	}
	rule := g.policy.Write(path, domain.File)
	return !g.policy.Enforces(rule) || rule == domain.ProtectedRule && domain.IsGitConfig(path) || g.checkpoint.unmasked && rule != domain.WriteDirsRule
}

// gatherSuspects takes the paths that the index has seen change, or all if this process has not followed them.
func (g *Guard) gatherSuspects() {
	p := &g.checkpoint
	if p.feed == nil {
		p.feed = g.ports.Index.Follow()
	}
	paths, all := p.feed.Take()
	if p.suspects == nil {
		p.suspects, all = map[domain.RelativePath]bool{}, true
	}
	for _, path := range paths {
		p.suspects[path] = true
	}
	p.suspects[domain.RelativePath{}] = true
	if !all {
		return
	}
	for path := range p.snapshots {
		p.suspects[path] = true
	}
	g.ports.Index.Walk(domain.RelativePath{}, func(entry domain.Entry) bool {
		p.suspects[entry.Path] = true
		return true
	})
}

// compare finds how a refreshed index differs from the checkpoint, in the order of a walk, and puts
// new content in history. Until save, the checkpoint stays as it was. A nil only looks at every suspect.
func (c *call) compare(only func(domain.RelativePath) bool) ([]difference, error) {
	c.gatherSuspects()
	p := &c.checkpoint
	var found []difference
	for path := range p.suspects {
		if only != nil && !only(path) {
			continue
		}
		before, after := p.snapshots[path], c.observe(path)
		before.Path = path
		if c.isCurrent(before, after) {
			delete(p.suspects, path)
		} else {
			found = append(found, difference{before, after})
		}
	}
	if err := c.capture(found); err != nil {
		c.ports.History.Abandon()
		return nil, err
	}
	slices.SortFunc(found, func(a, b difference) int { return a.after.Path.Compare(b.after.Path) })
	return found, nil
}

// observe makes a snapshot without content. The quota file and special files count as missing:
// one is rebuilt, and the others cannot be.
func (g *Guard) observe(path domain.RelativePath) port.Snapshot {
	entry := g.ports.Index.Lookup(path)
	if path.IsRoot() {
		entry, _ = g.ports.Files.Stat(path)
		entry.Kind = domain.Directory
	}
	switch {
	case entry.Kind == domain.Missing || entry.Kind == domain.Special || domain.IsQuotaFile(path):
		return port.Snapshot{Path: path}
	case entry.Kind == domain.Directory:
		entry.Stamp = domain.Stamp{Inode: entry.Stamp.Inode}
	}
	return port.Snapshot{Path: path, State: stateOf(entry), Stamp: entry.Stamp}
}

func (g *Guard) isCurrent(known, observed port.Snapshot) bool {
	bare := known.State
	bare.Digest, bare.Target = domain.Digest{}, ""
	if bare != observed.State || known.Stamp != observed.Stamp {
		return false
	}
	// One that did not fit is tried again once there is room.
	return !g.checkpoint.unsaved[known.Path] || !g.fits(known, g.ports.History.Capacity()-g.checkpoint.bytes)
}

// fits reports whether a file's content may be stored. A repository's settings always are, since
// what a command set in them could not be put back otherwise.
func (g *Guard) fits(file port.Snapshot, room int64) bool {
	size := file.State.Size
	return size <= room && g.ports.History.Capacity() > 0 || size <= maxGitConfig && domain.IsGitConfig(file.Path)
}

// capture completes the new snapshots with their content, small files first, while it fits.
func (c *call) capture(found []difference) error {
	room := c.ports.History.Capacity() - c.checkpoint.bytes
	for _, d := range found {
		room += storedSize(d.before.State)
	}
	slices.SortFunc(found, func(a, b difference) int { return cmp.Compare(a.after.State.Size, b.after.State.Size) })
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0) + 1)
	var failed atomic.Bool
	for i := range found {
		if err := c.proceed("checkpointed", i, len(found)); err != nil || failed.Load() {
			return errors.Join(work.Wait(), err)
		}
		snapshot := &found[i].after
		switch state := snapshot.State; {
		case state.Kind == domain.Link:
			snapshot.State.Target, _ = c.ports.Files.ReadLink(snapshot.Path) // if it is gone, the index will say so next
		case state.Kind == domain.File && c.fits(*snapshot, room) && c.wantsContent(snapshot.Path):
			room -= state.Size
			work.Go(func() error {
				err := c.captureFile(snapshot)
				failed.CompareAndSwap(false, err != nil)
				return err
			})
		}
	}
	return work.Wait()
}

func (g *Guard) captureFile(snapshot *port.Snapshot) error {
	file, err := g.ports.Files.Open(snapshot.Path)
	if err != nil {
		return nil // a file that is unreadable, or just went, is one without a checkpoint
	}
	defer file.Close()
	entry := file.Entry()
	snapshot.State, snapshot.Stamp = stateOf(entry), entry.Stamp
	if time.Since(time.Unix(0, entry.Stamp.Changed)).Abs() < clockTick {
		snapshot.Stamp.Changed = 0 // matches no file, so the next look reads it again
	}
	snapshot.State.Digest, err = g.ports.History.Put(contentOf(file), entry.Size)
	return err
}

// save stores new snapshots together with the change, if any, that accounts for them.
func (c *call) save(found []difference, change domain.Change) (domain.Change, error) {
	if len(found) == 0 {
		return change, nil
	}
	change, err := c.store(found, change, c.ports.History.Commit)
	if err != nil {
		c.ports.History.Abandon()
	}
	return change, err
}

// store has commit write a change and new snapshots as one record, and numbers the change.
func (c *call) store(found []difference, change domain.Change, commit func(port.Record) (port.Receipt, error)) (domain.Change, error) {
	p := &c.checkpoint
	var record port.Record
	if c.ports.History.Capacity() > 0 {
		record.Change = change
	}
	for _, d := range found {
		record.Snapshots = append(record.Snapshots, d.after)
	}
	receipt, err := commit(record)
	if err != nil {
		return change, err
	}
	c.remember(record.Snapshots)
	for _, d := range found {
		delete(p.suspects, d.after.Path)
	}
	if len(found) > 0 {
		p.version = receipt.CheckpointVersion
	}
	if change.ID = receipt.ID; len(change.Steps) > 0 {
		c.ports.Report.Touch(pathsOf(change.Steps))
	}
	return change, nil
}

// takeCheckpoint brings the checkpoint up to date, so that whatever differs later is a run's doing.
func (c *call) takeCheckpoint(tier port.Tier) error {
	if p := &c.checkpoint; p.unmasked == tier.Masks {
		p.unmasked, p.snapshots = !tier.Masks, nil
	}
	if err := errors.Join(c.ports.Index.Settle(c.ctx), c.loadCheckpoint()); err != nil {
		return err
	}
	found, err := c.compare(nil)
	if err == nil {
		_, err = c.save(found, domain.Change{})
	}
	return err
}

// compareTouched is compare for the paths that these steps have changed.
func (c *call) compareTouched(steps []domain.Step) ([]difference, error) {
	if len(steps) == 0 || !c.checkpoint.isComplete() {
		return nil, nil
	}
	touched := map[domain.RelativePath]bool{}
	moved := map[domain.RelativePath]bool{}
	for _, step := range steps {
		for _, path := range pathsOf([]domain.Step{step}) {
			touched[path], moved[path] = true, moved[path] || step.Action == domain.Move
		}
	}
	if err := c.ports.Index.Refresh(c.ctx); err != nil {
		return nil, err
	}
	return c.compare(func(path domain.RelativePath) bool {
		return touched[path] || withinSet(moved, path) && c.policy.Read(path, domain.Directory) != domain.PrivateRule
	})
}
