package guard

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"io/fs"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/judge"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/txn"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Tx changes the root, and reads it through its View, which sees those changes. Each method checks the
// policy and the quota before it acts; if the use case returns an error, all that it did is taken back.
// Its methods fail with Unavailable once its use case has returned. It is not safe for concurrent use.
type Tx struct {
	View View
	// Deprecated: Keep the Guard that gave the Tx.
	Guard *Guard

	txn     *txn.Txn
	files   port.FileReader
	used    int64 // bytes in the root at the start
	consent *consent
}

func (g *Guard) newTx(c *call.Call, t *txn.Txn) (tx *Tx, err error) {
	tx = &Tx{View: *g.newView(c), Guard: g, txn: t, files: g.ports.Files, consent: g.takeConsent(c.Ctx)}
	tx.View.txn = t
	tx.used, err = tx.View.quotaUsed()
	t.Change.SizeBefore = tx.used
	return tx, err
}

// view returns a View that refuses everything unless the Tx came from an Update.
func (tx *Tx) view() *View {
	if tx.txn == nil {
		return &View{}
	}
	return &tx.View
}

// quotaUsed measures the root only if it has a quota.
func (v *View) quotaUsed() (int64, error) {
	if v.guard.policy.Rules().Quota.IsOff() {
		return 0, nil
	}
	err := v.guard.ports.Index.Refresh(v.call.Ctx)
	return v.guard.ports.Index.Usage().Bytes, err
}

// checkQuota fails with QuotaExceeded unless the root may grow by this much more.
func (tx *Tx) checkQuota(growth int64) error {
	if growth <= 0 {
		return nil
	}
	return tx.View.guard.policy.Rules().Quota.Check(tx.used, tx.txn.Growth()+growth)
}

// WriteOptions adjusts a Write.
type WriteOptions struct {
	// Executable sets or clears the execute bits. Nil keeps a file's mode, and makes a new one plain.
	Executable *bool
}

func (o WriteOptions) attributes(current domain.Entry) port.Attributes {
	const execute, read fs.FileMode = 0o111, 0o444
	attributes := port.Attributes{Mode: 0o666}
	if current.Kind == domain.File {
		attributes = disk.AttributesOf(current)
		// As with a write in place, new content does not inherit the right to run as its owner.
		attributes.Mode &^= fs.ModeSetuid | fs.ModeSetgid
	}
	switch {
	case o.Executable == nil:
	case *o.Executable:
		attributes.Mode |= attributes.Mode & read >> 2
	default:
		attributes.Mode &^= execute
	}
	return attributes
}

// CheckWrite fails as Write would for size bytes at path, without writing. It knows no content,
// and counts the quota as it stands. What the owner could be asked about passes.
func (v *View) CheckWrite(path domain.RelativePath, size int64) error {
	if v.checkOpen() == nil && isAsking(v.call.Ctx) {
		defer v.call.AssumeApproval(anyPath)()
	}
	return v.checkWrite(path, size)
}

func (v *View) checkWrite(path domain.RelativePath, size int64) error {
	t, err := v.findWritable(path)
	if err != nil {
		return err
	}
	if err := v.checkContent(t, size); err != nil {
		return err
	}
	if _, _, err := v.namesToCreate(t); err != nil {
		return err
	}
	used, err := v.quotaUsed()
	if err != nil {
		return err
	}
	return v.guard.policy.Rules().Quota.Check(used, size-t.Size)
}

// Write atomically replaces or creates the file that path leads to, and its missing parents.
// A replaced file keeps its mode and, where permitted, its owner and extended attributes.
func (tx *Tx) Write(path domain.RelativePath, content []byte, options WriteOptions) error {
	return tx.withConsent(
		func() error { return tx.write(path, content, options) },
		func() (plannedFile, error) { return tx.planWrite(path, content, options, false) })
}

func (tx *Tx) write(path domain.RelativePath, content []byte, options WriteOptions) error {
	v, size := tx.view(), int64(len(content))
	t, err := v.findWritable(path)
	if err != nil {
		return err
	}
	if err := cmp.Or(v.checkContent(t, size, judge.Bytes(content)), tx.checkQuota(size-t.Size)); err != nil {
		return err
	}
	if t.Path, err = tx.makeParents(t); err != nil {
		return err
	}
	tx.warnIfShared(t)
	return tx.txn.PutBytes(t.Entry, content, options.attributes(t.Entry))
}

// warnIfShared comes before new content. It is never written in place, since another name of the file may be protected or outside the root.
func (tx *Tx) warnIfShared(t judge.Target) {
	if t.Shared {
		tx.View.call.Warnf("%q had other names (hard links), which keep the old content", t.Given)
	}
}

// Append adds to the end of the file that path leads to, creating it if it is missing.
func (tx *Tx) Append(path domain.RelativePath, content []byte) error {
	return tx.withConsent(
		func() error { return tx.append(path, content) },
		func() (plannedFile, error) { return tx.planWrite(path, content, WriteOptions{}, true) })
}

func (tx *Tx) append(path domain.RelativePath, content []byte) error {
	v, size := tx.view(), int64(len(content))
	t, err := v.findWritable(path)
	switch {
	case err != nil:
		return err
	case t.Kind == domain.Missing:
		return tx.write(path, content, WriteOptions{})
	case size == 0:
		return nil
	}
	// The added bytes mean nothing without the file's start: UTF-16 has its mark there.
	joined := func() ([]byte, error) {
		head, err := disk.Head(v.guard.ports.Files, t.Path, 64)
		return append(head, content...), err
	}
	if err := cmp.Or(v.checkContent(t, t.Size+size, joined), tx.checkQuota(size)); err != nil {
		return err
	}
	tx.warnIfShared(t)
	if err := tx.txn.Append(t.Entry, bytes.NewReader(content), size, sha256.Sum256(content)); err != nil {
		return err
	}
	return tx.txn.KeepForDiff(content)
}

// Mkdir makes a directory and its missing parents. One that exists is left as it is.
func (tx *Tx) Mkdir(path domain.RelativePath) error {
	v := tx.view()
	t, err := v.find(path, followLink)
	if err != nil {
		return err
	}
	if t.Kind == domain.Directory {
		return v.check(domain.Reading, t)
	}
	if err := v.guard.judge.Check(v.call, domain.Act{Verb: domain.Creating, Path: t.Path, Given: t.Given, Kind: domain.Directory}); err != nil {
		return err
	}
	if t.Kind != domain.Missing {
		return domain.AlreadyExists.Errorf("%q exists and is not a directory", path)
	}
	if t.Path, err = tx.makeParents(t); err != nil {
		return err
	}
	return tx.txn.Mkdir(t.Path)
}

// findWritable resolves a path to a file that may be written, or to the place for a new one.
func (v *View) findWritable(path domain.RelativePath) (judge.Target, error) {
	t, err := v.find(path, followLink)
	if err != nil {
		return t, err
	}
	if t.Kind == domain.Directory {
		return t, cmp.Or(v.check(domain.Changing, t), domain.InvalidArgument.Errorf("%q is a directory; name a file", path))
	}
	if err := v.checkContent(t, 0, v.guard.judge.OnDisk(t.Entry)); err != nil || t.Kind == domain.Missing {
		return t, err
	}
	if t.Kind != domain.File {
		return t, judge.RefuseSpecial(path)
	}
	return t, v.guard.ports.Files.CheckWritable(t.Path)
}

// checkContent asks the policy about a file of this size and content at a target.
func (v *View) checkContent(t judge.Target, size int64, contents ...judge.Content) error {
	return v.guard.judge.Check(v.call, domain.Act{Verb: domain.Changing, Path: t.Path, Given: t.Given, Kind: domain.File, Size: size}, contents...)
}

// namesToCreate returns the deepest part of a target's path that exists, and the names that lead on from there.
// It fails if the target could not be created.
func (v *View) namesToCreate(t judge.Target) (existing domain.RelativePath, names []domain.FileName, err error) {
	entry := t.Entry
	for existing = t.Path; entry.Kind == domain.Missing; {
		name, err := domain.NewFileName(existing.Name())
		if err != nil {
			return existing, nil, err
		}
		existing, names = existing.Parent(), slices.Insert(names, 0, name)
		if entry, err = v.guard.ports.Files.Stat(existing); err != nil {
			return existing, nil, err
		}
	}
	if len(names) > 0 && entry.Kind != domain.Directory {
		err = domain.InvalidPath.Errorf("%q cannot be created, because a part of its path is not a directory", t.Given)
	} else if len(names) > 1 {
		err = v.guard.judge.Check(v.call, domain.Act{Verb: domain.Creating, Path: existing.Join(names[0]), Kind: domain.Directory, Parent: true})
	}
	return existing, names, err
}

// makeParents makes the directories that a target lacks, and returns the path to put it at.
// Every new part of that path is a FileName, so nothing is created that another system could not hold.
func (tx *Tx) makeParents(t judge.Target) (domain.RelativePath, error) {
	path, names, err := tx.View.namesToCreate(t)
	for i := 0; i < len(names) && err == nil; i++ {
		path = path.Join(names[i])
		if i < len(names)-1 {
			err = tx.txn.Mkdir(path)
		}
	}
	return path, err
}
