package guard

import (
	"bytes"
	"crypto/sha256"
	"io/fs"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// WriteOptions adjusts a Write.
type WriteOptions struct {
	// Executable sets or clears the execute bits. Nil keeps a file's mode, and makes a new one plain.
	Executable *bool
}

// CheckWrite fails as Write would for size bytes at path, without writing. It knows no content,
// and counts the quota as it stands.
func (v *View) CheckWrite(path domain.RelativePath, size int64) error {
	t, err := v.findWritable(path)
	if err != nil {
		return err
	}
	if err := v.policy.CheckSize(path, size); err != nil {
		return err
	}
	if _, err := v.missingParents(t); err != nil {
		return err
	}
	quota := v.policy.Rules().Quota
	if quota.IsOff() {
		return nil
	}
	if err := v.ports.Index.Refresh(v.ctx); err != nil {
		return err
	}
	return quota.Check(v.ports.Index.Usage().Bytes, size-t.Size)
}

// Write atomically replaces or creates the file that path leads to, and its missing parents.
// A replaced file keeps its mode and, where permitted, its owner and extended attributes.
func (tx *Tx) Write(path domain.RelativePath, content []byte, options WriteOptions) error {
	t, err := tx.findWritable(path)
	if err != nil {
		return err
	}
	if err := tx.checkContent(t, content, int64(len(content))); err != nil {
		return err
	}
	if err := tx.makeParents(t); err != nil {
		return err
	}
	return tx.putBytes(t.Entry, content, options.attributes(t.Entry))
}

// Append adds to the end of the file that path leads to, creating it if it is missing.
func (tx *Tx) Append(path domain.RelativePath, content []byte) error {
	t, err := tx.findWritable(path)
	switch {
	case err != nil:
		return err
	case t.Kind == domain.Missing:
		return tx.Write(path, content, WriteOptions{})
	case len(content) == 0:
		return nil
	}
	if err := tx.checkAppended(t, content); err != nil {
		return err
	}
	if err := tx.append(t.Entry, bytes.NewReader(content), int64(len(content)), sha256.Sum256(content)); err != nil {
		return err
	}
	return tx.keepForDiff(content)
}

// Mkdir makes a directory and its missing parents. One that exists is left as it is.
func (tx *Tx) Mkdir(path domain.RelativePath) error {
	t, err := tx.find(path, followLink)
	if err != nil {
		return err
	}
	if t.Kind == domain.Directory {
		return tx.check(tx.policy.Read, t, domain.Directory)
	}
	if err := tx.check(tx.policy.Write, t, domain.Directory); err != nil {
		return err
	}
	if err := tx.checkDirectoryOps(path); err != nil {
		return err
	}
	if t.Kind != domain.Missing {
		return domain.AlreadyExists.Errorf("%q exists and is not a directory", path)
	}
	if err := tx.makeParents(t); err != nil {
		return err
	}
	return tx.mkdir(t.Path)
}

// findWritable resolves a path to a file that may be written, or to the place for a new one.
func (c *call) findWritable(path domain.RelativePath) (target, error) {
	t, err := c.find(path, followLink)
	if err != nil {
		return t, err
	}
	kind := domain.File
	if t.Kind == domain.Directory {
		kind = domain.Directory
	}
	if err := c.check(c.policy.Write, t, kind); err != nil {
		return t, err
	}
	switch t.Kind {
	case domain.Missing:
		return t, nil
	case domain.Directory:
		return t, domain.InvalidArgument.Errorf("%q is a directory; name a file", path)
	case domain.File:
		if err := c.checkTextOnDisk(t.Entry, t.Path); err != nil {
			return t, err
		}
		return t, c.ports.Files.CheckWritable(t.Path)
	default:
		return t, refuseSpecial(path)
	}
}

// checkContent applies the size, binary and quota rules to a file that will begin with head and have size bytes.
func (tx *Tx) checkContent(t target, head []byte, size int64) error {
	if err := tx.policy.CheckSize(t.given, size); err != nil {
		return err
	}
	if err := tx.checkText(t.Path, head); err != nil {
		return err
	}
	return tx.checkQuota(size - t.Size)
}

// checkAppended is checkContent for an append, whose bytes mean nothing without the file's start: UTF-16 has its mark there.
func (tx *Tx) checkAppended(t target, content []byte) error {
	var head []byte
	if !tx.policy.Rules().AllowBinary {
		file, err := tx.ports.Files.Open(t.Path)
		if err != nil {
			return err
		}
		defer file.Close()
		head = make([]byte, min(t.Size, 64))
		if _, err := contentOf(file).Read(head); err != nil && len(head) > 0 {
			return err
		}
		head = append(head, content...)
	}
	return tx.checkContent(t, head, t.Size+int64(len(content)))
}

// missingParents checks that a target could be created, and returns the directories that it lacks, top first.
func (c *call) missingParents(t target) ([]domain.RelativePath, error) {
	if t.Kind != domain.Missing {
		return nil, nil
	}
	var missing []domain.RelativePath
	for path := t.Path; ; path = path.Parent() {
		if _, err := domain.NewFileName(path.Name()); err != nil {
			return nil, err
		}
		parent, err := c.ports.Files.Stat(path.Parent())
		switch {
		case err != nil:
			return nil, err
		case parent.Kind == domain.Directory && len(missing) > 0:
			return missing, c.checkDirectoryOps(missing[0])
		case parent.Kind == domain.Directory:
			return nil, nil
		case parent.Kind != domain.Missing:
			return nil, domain.InvalidPath.Errorf("%q cannot be created, because a part of its path is not a directory", t.given)
		}
		missing = append([]domain.RelativePath{path.Parent()}, missing...)
	}
}

func (tx *Tx) makeParents(t target) error {
	missing, err := tx.missingParents(t)
	if err != nil {
		return err
	}
	for _, dir := range missing {
		if err := tx.mkdir(dir); err != nil {
			return err
		}
	}
	return nil
}

func (o WriteOptions) attributes(current domain.Entry) port.Attributes {
	const execute, read fs.FileMode = 0o111, 0o444
	attributes := port.Attributes{Mode: 0o666}
	if current.Kind == domain.File {
		attributes = attributesOf(current)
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
