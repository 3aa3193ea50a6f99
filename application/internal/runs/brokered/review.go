package brokered

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitrules"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/runs"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/txn"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// All of these need the root's lock and the Tracker's mutex.

// conclude judges what is left when a run has ended, reverts what must not stand, and records the rest.
func (r *recording) conclude(c *call.Call) (overQuota, err error) {
	r.judge.Referents.Expire()
	r.makeListable()
	r.sealNow(r.ledger.all())
	if err := r.finishHolding(); err != nil {
		return nil, err
	}
	if overQuota = r.checkQuota(c, r.ledger.growth); !errors.Is(overQuota, domain.QuotaExceeded) {
		overQuota = nil // a root that cannot be measured is no reason to take work back
	}
	nodes := r.ledger.all()
	effects, err := r.store(netEffects(nodes))
	if err != nil {
		r.tracker.parts.Store.History.Abandon()
		return overQuota, err
	}
	if doomed, standing, notice := r.chooseReverts(effects, overQuota != nil); len(doomed) > 0 {
		if failure := r.revert(doomed, standing, notice); failure != nil {
			return overQuota, domain.Unavailable.Wrapf(failure, "what broke the rules could not be reverted, and is still there: %s", domain.Explain(failure).Message)
		}
		if effects, err = r.store(standing); err != nil {
			return overQuota, err
		}
	}
	change, err := r.commit(effects)
	if r.tellHeld(); err != nil || len(r.named) == 0 {
		return overQuota, err
	}
	return overQuota, r.shelf.Tie(r.log.ID(), change.ID)
}

// makeListable gives directories their owner's read and search permission back: what they hold could not be checked otherwise.
func (r *recording) makeListable() {
	closed := slices.DeleteFunc(r.ledger.all(), func(n *node) bool {
		return n.After.Kind != domain.Directory || n.After.Mode&listable == listable || n.After.Mode == n.Before.Mode && n.existed()
	})
	slices.SortFunc(closed, func(a, b *node) int { return a.To.Compare(b.To) })
	var opened []domain.RelativePath
	for _, n := range closed {
		if entry, err := r.files.Stat(n.To); err == nil && entry.Mode == n.After.Mode && r.files.Chmod(n.To, entry.Mode|listable) == nil {
			r.observe(n)
			opened = append(opened, n.To)
		}
	}
	if len(opened) > 0 {
		r.tell(domain.Notice{Kind: domain.MadeListable, Paths: opened})
	}
}

// verdictAtEnd takes git's plumbing and boilerplate as harmless, since nothing else of that kind gets past the call.
func (r *recording) verdictAtEnd(e effect) domain.Verdict {
	isVetted := gitrules.IsPlumbing(e.Path) || gitrules.IsBoilerplate(e.Path, cmp.Or(e.After.Kind, e.Before.Kind))
	return e.Judge(r.call, r.judge, isVetted, func() ([]byte, error) { return r.oldHead(e, text.SniffLength) })
}

// commit records the effects as one change, and says which history cannot take back.
func (r *recording) commit(effects []effect) (change domain.Change, err error) {
	store := r.tracker.parts.Store
	var omitted runs.Omissions
	steps := make([]domain.Step, 0, len(effects))
	var contested []domain.RelativePath
	for _, e := range effects {
		if r.isLeftOut(e) {
			omitted.AddRebuildable(r.judge.Policy, e.Path)
			continue
		}
		if !e.isRestorable() {
			r.lostBytes += e.Before.Size
		}
		if !e.isRestorable() && store.History.Capacity() > 0 {
			omitted.AddUnsaved(e.Path)
			e.Before.Digest = domain.UnknownDigest()
		}
		if e.Action == domain.Set && e.now != nil && e.now.Contested {
			e.After.Digest = domain.UnknownDigest()
		}
		if steps = append(steps, e.Step); e.After.Digest == domain.UnknownDigest() {
			contested = append(contested, e.Path)
		}
	}
	if steps = r.withoutCommitted(steps); len(steps) == 0 {
		store.History.Abandon()
	} else if change, _, err = store.Run(r.call, func(tx *txn.Txn) error {
		tx.Change = domain.Change{
			Time: time.Now(), Door: domain.CommandDoor, Operation: r.traced.Operation, Detail: r.traced.Command, Steps: steps,
			Run: r.log.ID(), SizeBefore: r.sizeBefore,
		}
		return r.storeShown(steps)
	}); err != nil {
		return change, err
	}
	r.tell(omitted.Notices()...)
	if len(contested) > 0 {
		r.tell(domain.Notice{Kind: domain.ChangedMeanwhile, Paths: contested})
	}
	r.tellChange(change)
	return change, nil
}

// isLeftOut takes in what moved within rebuildable directories, but nothing that was moved into one.
func (r *recording) isLeftOut(e effect) bool {
	policy := r.judge.Policy
	if n := cmp.Or(e.was, e.now); n.existed() && !policy.IsRebuildable(n.From, n.Before.Kind) {
		return false
	}
	return policy.IsRebuildable(e.Path, cmp.Or(e.After.Kind, e.Before.Kind))
}

// noteRecorded tells the log, but not yet the ledger, that history has some nodes.
func (r *recording) noteRecorded(nodes []*node) error {
	traces := make([]port.Trace, len(nodes))
	for i, n := range nodes {
		traces[i] = port.Trace{ID: n.ID, Recorded: true}
	}
	return r.log.Note(traces...)
}

// recordPart records some nodes while the run goes on, and drops them from the ledger.
func (r *recording) recordPart(nodes []*node, effects []effect) error {
	store := r.tracker.parts.Store
	err := store.Recover(r.call)
	if err == nil {
		effects, err = r.store(effects)
	}
	if err == nil {
		_, err = r.commit(effects)
	}
	if err != nil {
		store.History.Abandon()
		return err
	}
	_ = r.noteRecorded(nodes) // at worst, recovery lists them again
	for _, n := range nodes {
		if n.Kept {
			r.log.Forget(n.ID)
			r.keptBytes -= n.copied
		}
		r.ledger.apply(n.edit(func(t *port.Trace) { t.Recorded = true }))
	}
	return nil
}

// recordOvertaken records nodes that someone else has changed since the run did.
func (r *recording) recordOvertaken(nodes []*node) error {
	r.sealNow(nodes)
	return r.recordPart(nodes, netEffects(nodes))
}

// recordFinished records what a run that goes on has finished with. A large file that it rewrites waits for its end,
// so that history gets one copy and not one for every change beside it. So does what breaks a rule: it may be a temporary name.
func (r *recording) recordFinished(evenIfLarge ...*node) {
	isLargeRewrite := func(n *node) bool {
		return n.Written && n.exists() && n.Before.Size > maxSealedEarly && !slices.Contains(evenIfLarge, n)
	}
	r.sealNow(slices.DeleteFunc(r.ledger.closed(), isLargeRewrite))
	waiting := slices.DeleteFunc(r.ledger.all(), func(n *node) bool { return !n.isUnsealed() && !isLargeRewrite(n) })
	var breaches []domain.Breach
	for _, e := range netEffects(r.ledger.without(waiting)) {
		if verdict := r.verdictAtEnd(e); !verdict.Permits() {
			waiting = append(waiting, e.was, e.now)
			if verdict.Rule != domain.SecretRule {
				breaches = append(breaches, domain.Breach{Path: e.Path, Rule: verdict.Rule})
			}
		}
	}
	if breaches = runs.Topmost(breaches); r.run.Job && !slices.Equal(breaches, r.pending) && len(breaches) > 0 {
		r.tell(domain.Notice{Kind: domain.BreachesPending, Breaches: breaches})
	}
	r.pending = breaches
	r.isBehind = false
	if nodes := r.ledger.without(waiting); len(nodes) > 0 {
		if err := r.recordPart(nodes, netEffects(nodes)); err != nil {
			r.isBehind = true
			r.tell(domain.Notice{Kind: domain.NotRecordedYet, Err: err})
		}
	}
}
