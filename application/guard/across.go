package guard

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// A move between two roots is a change in each, since each has its own lock and history. The copy comes first and the removal
// second, so that a kill between them leaves both and never neither. An undo keeps to the same order.

// Holds reports whether Locate would accept a path.
func (g *Guard) Holds(raw string) bool {
	_, err := g.ports.Files.Locate(raw)
	return err == nil
}

// Crossing is some moves from one root to another. The zero Crossing is ready for use.
type Crossing struct {
	key, target string
	copied      []transfer
}

// Arrive makes the copy that is the first half of a move from another guard's root. It keeps modification times,
// and fails unless the source may also be deleted.
func (tx *Tx) Arrive(c *Crossing, source *View, from, to domain.RelativePath, overwrite bool) error {
	t, err := tx.view().planTransfer(source, from, to, importing, overwrite)
	if err != nil {
		return err
	}
	c.key, c.target, c.copied = cmp.Or(c.key, rand.Text()), tx.View.guard.Root(), append(c.copied, t)
	tx.txn.Change.Twin = domain.Twin{Root: source.guard.Root(), Key: c.key}
	return tx.duplicate(t, importing)
}

// Depart is the second half, in the root that was copied from. It fails with Conflict if something there has changed since.
func (tx *Tx) Depart(c *Crossing) error {
	v := tx.view()
	for _, t := range c.copied {
		now, err := v.findExisting(t.from.Path, linkItself, domain.Changing)
		if err != nil {
			return err
		}
		beneath, err := disk.Beneath(v.call.Ctx, tx.files, now.Entry)
		if err != nil {
			return err
		}
		if !isSameVersion(t.from.Entry, now.Entry) || !slices.EqualFunc(t.beneath, beneath, isSameVersion) {
			return domain.Conflict.Errorf("%q changed while it was being moved; nothing was changed, so try again", t.from.Given)
		}
		for _, entry := range append(beneath, now.Entry) {
			tx.txn.Saw(entry)
		}
		if err := tx.remove(now); err != nil {
			return err
		}
	}
	tx.txn.Change.Twin = domain.Twin{Root: c.target, Key: c.key}
	return nil
}

func isSameVersion(a, b domain.Entry) bool {
	return a.Path == b.Path && a.Kind == b.Kind && a.Size == b.Size && (a.Kind == domain.Directory || a.Stamp.Modified == b.Stamp.Modified)
}

// Recall takes back an arrival whose departure has failed.
func (g *Guard) Recall(ctx context.Context, operation string, arrival domain.Change) error {
	_, err := g.undo(context.WithoutCancel(ctx), operation, UndoRequest{ID: arrival.ID, pairing: &pairing{}})
	return err
}

// pairing lets an undo take back changes that have twins.
type pairing struct {
	twin domain.Twin // of the undo itself

	keys      []string // if there are any, the changes to undo are those that bear them
	withUndos bool
}

// twinsError is the cause of a refusal to undo half of a move.
type twinsError struct{ changes []domain.Change }

func (twinsError) Error() string { return "the change has a twin in another root" }

func refuseHalves(changes []domain.Change) error {
	halves := slices.DeleteFunc(changes, func(change domain.Change) bool { return change.Twin.Key == "" })
	if len(halves) == 0 {
		return nil
	}
	return domain.Conflict.Wrapf(twinsError{halves}, "change %d is half of a move between two roots, so it is undone whole, by itself, and with both roots open; "+
		"nothing was touched. Pass force to undo it in this root alone", halves[0].ID)
}

// Undone is what an undo did in its own root and, if it took back a move between two, in the other.
type Undone struct {
	Change, TwinChange domain.Change
	TwinRoot           string
}

// UndoAcross is Undo that can reach other roots. guardOf returns nil for one that is not open.
func (g *Guard) UndoAcross(ctx context.Context, operation string, request UndoRequest, guardOf func(root string) *Guard) (done Undone, err error) {
	done.Change, err = g.undo(ctx, operation, request)
	halves, isRefused := errors.AsType[twinsError](err)
	if !isRefused {
		return done, err
	}
	root, isSince := halves.changes[0].Twin.Root, request.Since != 0 || !request.SinceTime.IsZero()
	key := rand.Text()
	there := UndoRequest{Force: request.Force, pairing: &pairing{twin: domain.Twin{Root: g.Root(), Key: key}, withUndos: isSince}}
	other := guardOf(root)
	for _, half := range halves.changes {
		if there.pairing.keys = append(there.pairing.keys, half.Twin.Key); half.Twin.Root != root || !request.Path.IsRoot() {
			other = nil
		}
	}
	if request.pairing = (&pairing{}); !isSince {
		request.ID = halves.changes[0].ID
	}
	if other != nil {
		request.pairing.twin = domain.Twin{Root: root, Key: key}
		done, err = undoBoth(ctx, operation, g, other, request, there)
	}
	if request.Force && (other == nil || errors.Is(err, errNoTwin)) {
		request.pairing.twin = domain.Twin{}
		done = Undone{}
		done.Change, err = g.undo(ctx, operation, request)
	}
	return done, err
}

func undoBoth(ctx context.Context, operation string, g, other *Guard, here, there UndoRequest) (done Undone, err error) {
	type half struct {
		guard   *Guard
		request UndoRequest
		change  *domain.Change
	}
	done.TwinRoot = other.Root()
	halves := []half{{g, here, &done.Change}, {other, there, &done.TwinChange}}
	for _, h := range halves {
		h.request.DryRun = true
		if *h.change, err = h.guard.undo(ctx, operation, h.request); err != nil {
			return Undone{}, err
		}
	}
	if here.DryRun {
		return done, nil
	}
	ours, theirs := done.Change.Steps, done.TwinChange.Steps
	if cmp.Or(cmp.Compare(direction(ours), direction(theirs)), cmp.Compare(domain.Growth(ours...), domain.Growth(theirs...))) < 0 {
		slices.Reverse(halves)
	}
	if *halves[0].change, err = halves[0].guard.undo(ctx, operation, halves[0].request); err != nil {
		return Undone{}, err
	}
	if *halves[1].change, err = halves[1].guard.undo(context.WithoutCancel(ctx), operation, halves[1].request); err != nil {
		return done, domain.Rephrase(err, "the files are back where they came from, but are also still in the other root: %s", domain.Explain(err).Message)
	}
	return done, nil
}

// direction is 1 for steps that only bring entries, -1 for those that only take some away, and 0 for both, as in an overwrite.
func direction(steps []domain.Step) (sign int) {
	if slices.ContainsFunc(steps, func(step domain.Step) bool { return step.After.Kind != domain.Missing }) {
		sign++
	}
	if slices.ContainsFunc(steps, func(step domain.Step) bool { return step.Before.Kind != domain.Missing }) {
		sign--
	}
	return sign
}

var errNoTwin = errors.New("history lacks the twin")

// twins returns the changes that a pairing names, newest first.
func (v *View) twins(p *pairing) (changes []Recorded, err error) {
	for change, err := range v.Changes(0) {
		if err != nil {
			return nil, err
		}
		if slices.Contains(p.keys, change.Twin.Key) && (p.withUndos || !change.Undone) {
			if !v.mayUndo(change) {
				return nil, errOwners(change.ID)
			}
			if changes = append(changes, change); len(changes) == len(p.keys) {
				return changes, nil
			}
		}
	}
	return nil, domain.Conflict.Wrapf(errNoTwin, "the change is half of a move between two roots, and the other half is already undone or no longer in history; "+
		"nothing was touched. Pass force to undo it in this root alone")
}

// NextUndo returns the time of the change that a plain undo would take back, which is zero if there is none.
func (v *View) NextUndo() time.Time {
	if changes, err := v.newestOwn(domain.RelativePath{}); err == nil {
		return changes[0].Time
	}
	return time.Time{}
}
