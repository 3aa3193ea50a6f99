package guard

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitrules"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/judge"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/txn"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/ignore"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

const (
	maxIgnoreFile = 4 << 20
	usagePatience = 5 * time.Second
)

// View is the root as the policy lets it be read. Its methods fail with Forbidden on what the policy hides,
// and with Unavailable once its use case has returned. The entries that they return bear resolved paths.
// The View of a Read is safe for concurrent use.
type View struct {
	// Deprecated: Keep the Guard that gave the View.
	Guard *Guard

	guard   *Guard
	call    *call.Call
	expired *atomic.Bool
	txn     *txn.Txn // if this is the View of a Tx
}

func (g *Guard) newView(c *call.Call) *View {
	return &View{Guard: g, guard: g, call: c, expired: &atomic.Bool{}}
}

func (v *View) checkOpen() error {
	if v.expired == nil || v.expired.Load() {
		return domain.Unavailable.Errorf("a View or a Tx works only until the function that was given it returns")
	}
	return nil
}

// check asks the policy about doing something to a target.
func (v *View) check(verb domain.Verb, t judge.Target, contents ...judge.Content) error {
	return v.guard.judge.Check(v.call, v.guard.judge.Act(verb, t), contents...)
}

// checkListed is check for reading a resolved path that this View returned. It warns of nothing, since a walk would of everything.
func (v *View) checkListed(path domain.RelativePath, kind domain.Kind) error {
	if err := v.checkOpen(); err != nil {
		return err
	}
	return v.guard.judge.Verdict(domain.Reading, path, kind).Err()
}

func (v *View) listable(entry domain.Entry) bool {
	return !domain.IsBookkeeping(entry.Path) && v.guard.judge.Readable(entry.Path, entry.Kind)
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
		err = v.check(domain.Reading, t)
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
		return nil, judge.RefuseSpecial(path)
	}
	return v.open(entry.Path)
}

// OpenListed is a quicker Open for an entry that this View returned. It is not audited by path.
func (v *View) OpenListed(entry domain.Entry) (port.File, error) {
	if err := v.checkListed(entry.Path, domain.File); err != nil {
		return nil, err
	}
	return v.open(entry.Path)
}

// IsPlaceholder reports whether opening a listed file would first download it.
func (v *View) IsPlaceholder(entry domain.Entry) bool {
	cloud := v.guard.ports.Cloud
	return cloud != nil && cloud.IsPlaceholder(entry.Path) && v.checkListed(entry.Path, domain.File) == nil
}

func (v *View) open(resolved domain.RelativePath) (port.File, error) {
	file, err := v.guard.ports.Files.Open(resolved)
	if err != nil {
		return nil, err
	}
	if !v.guard.policy.Rules().AllowBinary {
		head, err := io.ReadAll(io.LimitReader(disk.Content(file), text.SniffLength))
		act := domain.Act{Verb: domain.Reading, Path: resolved, Kind: domain.File, Binary: text.IsBinary(resolved.Name(), head)}
		if err := cmp.Or(err, v.guard.policy.Judge(act).Err()); err != nil {
			_ = file.Close()
			return nil, err
		}
	}
	if v.txn != nil {
		v.txn.Saw(file.Entry())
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
	return v.filter(v.guard.ports.Files.List(dir.Path))
}

// Names is a quicker List, for walking down from an entry that this View returned. It gives only
// each entry's Path and Kind, and is not audited by path.
func (v *View) Names(dir domain.Entry) (Listing, error) {
	if err := v.checkListed(dir.Path, domain.Directory); err != nil {
		return Listing{}, err
	}
	return v.filter(v.guard.ports.Files.Names(dir.Path))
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
	return v.patternsIn(dir, gitrules.IgnoreFile(dir))
}

// ExcludeFile is IgnoreFile for the .git/info/exclude of a repository at dir. It is nil only if dir is not the top of a work tree.
func (v *View) ExcludeFile(dir domain.RelativePath) []byte {
	if v.checkListed(dir, domain.Directory) != nil || !gitrules.IsTop(v.guard.ports.Files, dir) {
		return nil
	}
	return append([]byte{}, v.patternsIn(dir, gitrules.ExcludeFile(dir))...)
}

// IgnoresAbove returns the ignore files that bind the root from above it, where it lies below the top of a checkout.
func (v *View) IgnoresAbove() ignore.Outer {
	if v.checkOpen() != nil {
		return nil
	}
	return v.guard.judge.IgnoresAbove()
}

func (v *View) patternsIn(dir, path domain.RelativePath) []byte {
	if v.checkListed(dir, domain.Directory) != nil {
		return nil
	}
	content, _ := disk.Head(v.guard.ports.Files, path, maxIgnoreFile)
	return content
}

// CheckBase64 fails with Forbidden if raw bytes may not be sent to or from path.
func (v *View) CheckBase64(path domain.RelativePath) error {
	if err := v.checkOpen(); err != nil {
		return err
	}
	verdict := v.guard.policy.Judge(domain.Act{Verb: domain.Reading, Binary: true}) // the path is judged when it is used
	verdict.Path = path
	return verdict.Err()
}

// Progress tells the caller how long work is going.
func (v *View) Progress(message string) {
	if v.checkOpen() == nil {
		v.call.Progress(message)
	}
}

// Usage adds up the whole root, and returns its largest readable files, largest first.
// In a Tx, the files that it has replaced or removed still count.
func (v *View) Usage(largest int) (domain.Usage, []domain.Entry, error) {
	if err := v.checkOpen(); err != nil {
		return domain.Usage{}, nil, err
	}
	if v.txn == nil && !slices.ContainsFunc(v.guard.calls.enclosing(), func(outer useCase) bool { return outer.holdsLock }) {
		// A transaction that is half done would be counted with its temporary files. A command holds the
		// lock for longer and has none, so the wait is bounded.
		patience, cancel := context.WithTimeout(v.call.Ctx, usagePatience)
		defer cancel()
		if unlock, err := v.guard.ports.Journal.Lock(patience); err == nil {
			defer unlock()
		}
	}
	if err := v.guard.ports.Index.Refresh(v.call.Ctx); err != nil {
		return domain.Usage{}, nil, err
	}
	var top []domain.Entry
	v.guard.ports.Index.Walk(domain.RelativePath{}, func(entry domain.Entry) bool {
		if entry.Kind != domain.File || len(top) == largest && (largest == 0 || entry.Size < top[largest-1].Size) || !v.listable(entry) {
			return true
		}
		at, _ := slices.BinarySearchFunc(top, entry, largerFirst)
		top = slices.Insert(top, at, entry)
		top = top[:min(len(top), largest)]
		return true
	})
	return v.guard.ports.Index.Usage(), top, nil
}

func largerFirst(a, b domain.Entry) int {
	return cmp.Or(cmp.Compare(b.Size, a.Size), a.Path.Compare(b.Path))
}
