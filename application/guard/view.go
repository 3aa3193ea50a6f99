package guard

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	maxIgnoreFile = 4 << 20
	usagePatience = 5 * time.Second
)

// View is the root as the policy lets it be read, for the length of one call. Its methods fail with
// Forbidden on what the policy hides, and the entries that they return bear resolved paths.
// The View of a Read is safe for concurrent use.
type View struct {
	*call
	seen map[domain.RelativePath]domain.Entry // in a Tx: files as they were when it read them
}

// Listing is the readable part of a directory, sorted by name.
type Listing struct {
	Entries  []domain.Entry
	Withheld int // entries that the policy hides
}

// Probe describes what path leads to, with Kind Missing if that is nothing.
func (v *View) Probe(path domain.RelativePath) (domain.Entry, error) {
	return v.describe(path, followLink)
}

// Lstat is Probe, but describes a link itself.
func (v *View) Lstat(path domain.RelativePath) (domain.Entry, error) {
	return v.describe(path, linkItself)
}

// Stat is Probe, but fails with FileNotFound, suggesting near names.
func (v *View) Stat(path domain.RelativePath) (domain.Entry, error) {
	entry, err := v.Probe(path)
	if err == nil && entry.Kind == domain.Missing {
		return entry, v.notFound(path)
	}
	return entry, err
}

func (v *View) describe(path domain.RelativePath, mode linkMode) (domain.Entry, error) {
	t, err := v.find(path, mode)
	if err == nil {
		err = v.check(v.policy.Read, t, v.judgedKind(t.Path, t.Kind))
	}
	if err != nil {
		return domain.Entry{}, err
	}
	return t.Entry, nil
}

// Open opens the file that path leads to. It fails with FileNotFound, with InvalidArgument on a
// directory, and with Forbidden on a special file, or on a binary one where those are off.
func (v *View) Open(path domain.RelativePath) (port.File, error) {
	entry, err := v.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case entry.Kind == domain.Directory:
		return nil, domain.InvalidArgument.Errorf("%q is a directory, not a file; list it instead", path)
	case entry.Kind == domain.Special:
		return nil, refuseSpecial(path)
	}
	return v.open(entry.Path)
}

// OpenListed is a quicker Open for an entry that this View returned. It is not audited by path.
func (v *View) OpenListed(entry domain.Entry) (port.File, error) {
	if rule := v.policy.Read(entry.Path, domain.File); v.policy.Enforces(rule) {
		return nil, rule.Refuse(entry.Path)
	}
	return v.open(entry.Path)
}

func (v *View) open(resolved domain.RelativePath) (port.File, error) {
	file, err := v.ports.Files.Open(resolved)
	if err != nil {
		return nil, err
	}
	if !v.policy.Rules().AllowBinary {
		if err := v.checkTextOf(resolved, contentOf(file)); err != nil {
			_ = file.Close()
			return nil, err
		}
	}
	if v.seen != nil {
		v.seen[resolved] = file.Entry()
	}
	return file, nil
}

// List describes the entries of the directory that path leads to. It fails with FileNotFound,
// and with InvalidArgument on anything else.
func (v *View) List(path domain.RelativePath) (Listing, error) {
	dir, err := v.Stat(path)
	if err != nil {
		return Listing{}, err
	}
	if dir.Kind != domain.Directory {
		return Listing{}, domain.InvalidArgument.Errorf("%q is not a directory", path)
	}
	return v.filter(v.ports.Files.List(dir.Path))
}

// Names is a quicker List, for walking down from an entry that this View returned. It gives only
// each entry's Path and Kind, and is not audited by path.
func (v *View) Names(dir domain.Entry) (Listing, error) {
	if rule := v.policy.Read(dir.Path, domain.Directory); v.policy.Enforces(rule) {
		return Listing{}, rule.Refuse(dir.Path)
	}
	return v.filter(v.ports.Files.Names(dir.Path))
}

func (v *View) filter(entries []domain.Entry, err error) (Listing, error) {
	var listing Listing
	listing.Entries = slices.DeleteFunc(entries, func(entry domain.Entry) bool {
		if v.listable(entry) {
			return false
		}
		if !domain.IsBookkeeping(entry.Path) {
			listing.Withheld++
		}
		return true
	})
	return listing, err
}

// IgnoreFile returns the .gitignore of a readable directory, given by its resolved path, even where
// dot files are hidden. Like git, it takes one that is a link or cannot be read to be empty.
// The content must not reach the caller of a use case.
func (v *View) IgnoreFile(dir domain.RelativePath) []byte {
	return v.patternsIn(dir, dir.Child(".gitignore"))
}

// ExcludeFile is IgnoreFile for the .git/info/exclude of a repository at dir.
func (v *View) ExcludeFile(dir domain.RelativePath) []byte {
	return v.patternsIn(dir, dir.Child(".git").Child("info").Child("exclude"))
}

func (v *View) patternsIn(dir, path domain.RelativePath) []byte {
	if !v.readable(dir, domain.Directory) {
		return nil
	}
	file, err := v.ports.Files.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(contentOf(file), maxIgnoreFile))
	return content
}

// CheckBase64 fails with Forbidden if raw bytes may not be sent to or from path.
func (v *View) CheckBase64(path domain.RelativePath) error {
	if !v.policy.Rules().AllowBinary {
		return domain.BinaryRule.Refuse(path)
	}
	return nil
}

// Progress tells the caller how long work is going.
func (v *View) Progress(message string) {
	if v.caller.Progress != nil {
		v.caller.Progress(message)
	}
}

// Usage adds up the whole root, and returns its largest readable files, largest first.
func (v *View) Usage(largest int) (domain.Usage, []domain.Entry, error) {
	// A transaction that is half done would be counted with its temporary files. A command holds the
	// lock for longer and has none, so the wait is bounded.
	patience, cancel := context.WithTimeout(v.ctx, usagePatience)
	defer cancel()
	if unlock, err := v.ports.Journal.Lock(patience); err == nil {
		defer unlock()
	}
	if err := v.ports.Index.Refresh(v.ctx); err != nil {
		return domain.Usage{}, nil, err
	}
	var top []domain.Entry
	v.ports.Index.Walk(domain.RelativePath{}, func(entry domain.Entry) bool {
		if entry.Kind != domain.File || len(top) == largest && (largest == 0 || entry.Size < top[largest-1].Size) || !v.listable(entry) {
			return true
		}
		at, _ := slices.BinarySearchFunc(top, entry, largerFirst)
		top = slices.Insert(top, at, entry)
		top = top[:min(len(top), largest)]
		return true
	})
	return v.ports.Index.Usage(), top, nil
}

func largerFirst(a, b domain.Entry) int {
	return cmp.Or(cmp.Compare(b.Size, a.Size), a.Path.Compare(b.Path))
}
