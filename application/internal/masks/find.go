package masks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Restrictions is the topmost of the root's entries that a process may not read, or may not write.
type Restrictions map[domain.RelativePath]restriction

// restriction is why a process may not write an entry and, if masked, not read it either.
type restriction struct {
	rule   domain.Rule
	kind   domain.Kind
	masked bool
}

// isOpenSecret reports whether the owner lets commands read what is restricted.
func (r restriction) isOpenSecret() bool {
	return r.rule == domain.SecretRule && !r.masked && r.kind != domain.Link
}

// unlistable masks a directory that cannot be listed: nobody knows what it hides, yet a command could open that by name.
var unlistable = restriction{domain.SecretRule, domain.Directory, true}

// Current returns the restrictions as the index has them. It costs what has changed since it was last called.
func (p *Planner) Current() Restrictions {
	p.used.Store(true)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.follow()
	return maps.Clone(p.restricted)
}

// Additions counts the entries that have become restricted so far, so that a caller can notice new ones.
func (p *Planner) Additions() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.follow()
	return p.additions
}

func (p *Planner) follow() {
	if p.feed == nil {
		p.feed = p.index.Follow()
	}
	disk.Follow(p.index, p.feed, func() { p.restricted = Restrictions{} }, func(entry domain.Entry) {
		_, was := p.restricted[entry.Path]
		delete(p.restricted, entry.Path)
		own := p.restrictionOf(entry)
		if own.rule == domain.NoRule {
			return
		}
		above := p.restrictionOf(domain.Entry{Path: entry.Path.Parent(), Kind: domain.Directory, Mode: disk.OwnerAccess})
		if above.rule == domain.NoRule || own.masked && !above.masked {
			p.restricted[entry.Path] = own
			if !was {
				p.additions++
			}
		}
	})
}

// Restricts reports whether a process would find this entry masked or frozen.
func (p *Planner) Restricts(entry domain.Entry) bool {
	return p.restrictionOf(entry).rule != domain.NoRule
}

func (p *Planner) restrictionOf(entry domain.Entry) restriction {
	if entry.Kind == domain.Missing || entry.Path.IsRoot() || domain.IsBookkeeping(entry.Path) {
		return restriction{}
	}
	switch why := p.unreadable(entry); {
	case !why.masked && entry.Kind == domain.Directory && entry.Mode&0o400 == 0:
		return unlistable
	case why.rule != domain.NoRule:
		return why
	}
	if p.judge.Verdict(domain.Changing, entry.Path, entry.Kind).Rule == domain.ProtectedRule {
		return restriction{domain.ProtectedRule, entry.Kind, false}
	}
	return restriction{}
}

// unreadable is the restriction of an entry that may not be read. A link needs no mask: its target has one.
// Nor does a secret that the owner has opened to commands.
func (p *Planner) unreadable(entry domain.Entry) restriction {
	verdict := p.judge.Verdict(domain.Reading, entry.Path, entry.Kind)
	if verdict.Permits() || domain.IsBookkeeping(entry.Path) {
		return restriction{}
	}
	return restriction{verdict.Rule, entry.Kind, entry.Kind != domain.Link && !p.judge.Policy.OpensToCommands(entry.Path, entry.Kind)}
}

// ForReading returns at least the restrictions that bind a process which writes nothing. The first time, it reads
// only names, which takes a fraction of the time that building the index does: many programs run one command and end.
func (p *Planner) ForReading(ctx context.Context) (Restrictions, error) {
	if p.used.Swap(true) {
		if err := disk.Skim(ctx, p.index, nil); err != nil {
			return nil, err
		}
		return p.Current(), nil
	}
	scan := &nameScan{planner: p, found: Restrictions{}}
	if shortlister, ok := p.index.(port.Shortlister); ok {
		scan.shortlists = shortlister.Shortlists(fmt.Sprintf("%#v", p.judge.Policy.Rules()))
		defer scan.shortlists.Save()
	}
	scan.helpers.SetLimit(runtime.GOMAXPROCS(0) - 1)
	err := scan.enter(ctx, domain.RelativePath{})
	return scan.found, cmp.Or(scan.helpers.Wait(), err)
}

// nameScan finds the entries to mask by walking the root on several goroutines.
type nameScan struct {
	planner    *Planner
	shortlists port.Shortlists // may be nil
	helpers    errgroup.Group

	mu    sync.Mutex
	found Restrictions
}

func (s *nameScan) enter(ctx context.Context, dir domain.RelativePath) error {
	entries, err := s.names(dir)
	switch {
	case errors.Is(err, domain.PermissionDenied) && !dir.IsRoot():
		s.restrict(dir, unlistable)
	case errors.Is(err, domain.FileNotFound), errors.Is(err, domain.Forbidden): // it has just gone
	case err != nil:
		return err
	}
	for _, entry := range entries {
		why := s.planner.unreadable(entry)
		if why.masked || why.isOpenSecret() {
			s.restrict(entry.Path, why)
		}
		if !why.masked && entry.Kind == domain.Directory && !s.helpers.TryGo(func() error { return s.enter(ctx, entry.Path) }) {
			if err := s.enter(ctx, entry.Path); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// names may leave out the files that need no mask. Only their names decide that, which is not so for a link.
func (s *nameScan) names(dir domain.RelativePath) ([]domain.Entry, error) {
	if s.shortlists == nil {
		return s.planner.judge.Files.Names(dir)
	}
	return s.shortlists.Names(dir, func(entry domain.Entry) bool {
		return entry.Kind != domain.File || s.planner.unreadable(entry).rule != domain.NoRule
	})
}

func (s *nameScan) restrict(path domain.RelativePath, why restriction) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.found[path] = why
}
