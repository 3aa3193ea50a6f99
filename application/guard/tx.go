package guard

import (
	"errors"
	"io/fs"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// ownerAccess is the mode that lets a directory's owner work in it.
const ownerAccess fs.FileMode = 0o700

// Tx is a View that can also change the root. It sees its own changes. Each method checks the policy
// and the quota before it acts; if the use case returns an error, all that it did is taken back.
// It is not safe for concurrent use.
type Tx struct {
	View
	disk   *batch
	change domain.Change
	failed error // a step broke off half-way, so the Tx may not commit

	// What it displaces may be the only copy of someone's work, which nobody asked to lose.
	cautious   bool
	besideJobs bool // jobs are running, so the checkpoint must take in this change, or they would be blamed for it

	used, growth int64         // bytes in the root at the start, and added since
	kept         int64         // bytes put in history
	early        port.Snapshot // the file that is about to be replaced, if history has it already
}

func (c *call) update(use func(*Tx) error) (domain.Change, error) {
	if c.policy.Rules().ReadOnly {
		return domain.Change{}, domain.Forbidden.Errorf("the sandbox is read-only; MCP_SANDBOX_READ_ONLY=false or another profile would allow changes")
	}
	unlock, busy, err := c.lock()
	if err != nil {
		return domain.Change{}, err
	}
	defer unlock()
	return c.transact(func(tx *Tx) error {
		tx.besideJobs = busy
		return use(tx)
	})
}

// transact runs one transaction. It needs the lock. If use panics, the next lock rolls it back.
func (c *call) transact(use func(*Tx) error) (domain.Change, error) {
	tx := &Tx{
		View:   View{call: c, seen: map[domain.RelativePath]domain.Entry{}},
		disk:   c.newBatch(),
		change: domain.Change{Time: time.Now(), Door: c.event.Door, Operation: c.event.Operation},
	}
	if !c.policy.Rules().Quota.IsOff() {
		if err := c.ports.Index.Refresh(c.ctx); err != nil {
			return domain.Change{}, err
		}
		tx.used = c.ports.Index.Usage().Bytes
	}
	err := use(tx)
	if err == nil {
		err = tx.commit()
	}
	if err == nil {
		return tx.change, nil
	}
	if failure := tx.disk.rollBack(); failure != nil {
		c.warn("the failed change is not fully taken back yet (%s); that is tried again before the next one", domain.Explain(failure).Message)
	}
	return domain.Change{}, err
}

func (tx *Tx) commit() error {
	if err := errors.Join(tx.failed, tx.ctx.Err()); err != nil {
		return err
	}
	var found []difference
	var err error
	if tx.besideJobs {
		if found, err = tx.compareTouched(tx.change.Steps); err != nil {
			return err
		}
	}
	tx.change, err = tx.store(found, tx.change, tx.disk.commit)
	return err
}

// acted remembers the failure of a step that had begun to change the disk.
func (tx *Tx) acted(err error) error {
	if err != nil {
		tx.failed = err
	}
	return err
}

// checkQuota fails with QuotaExceeded unless the root may grow by this much more.
func (tx *Tx) checkQuota(growth int64) error {
	if growth <= 0 {
		return nil
	}
	return tx.policy.Rules().Quota.Check(tx.used, tx.growth+growth)
}

func (tx *Tx) record(step domain.Step) {
	tx.change.Steps = append(tx.change.Steps, step)
	tx.growth += growthOf(step)
}

func growthOf(step domain.Step) int64 {
	if step.Action == domain.Move {
		return 0
	}
	return step.After.Size - step.Before.Size
}

func pathsOf(steps []domain.Step) []domain.RelativePath {
	paths := make([]domain.RelativePath, 0, len(steps))
	for _, step := range steps {
		if step.Action == domain.Move {
			paths = append(paths, step.From)
		}
		paths = append(paths, step.Path)
	}
	return paths
}
