package guard

import (
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// survey is the few entries of the root that matter to a command before and while it runs. It follows
// the index, so a command costs what changed since the last one.
type survey struct {
	mu          sync.Mutex
	feed        port.Feed
	restricted  map[domain.RelativePath]restriction // the topmost of what may not be read or written
	rebuildable map[domain.RelativePath]bool        // the topmost directories that checkpoints leave out
	oversize    map[domain.RelativePath]domain.Entry
	additions   int // to restricted, ever
}

// restriction is why a command may not write an entry and, if masked, not read it either.
type restriction struct {
	rule   domain.Rule
	kind   domain.Kind
	masked bool
}

// unlistable masks a directory that cannot be listed: nobody knows what it hides, yet a command could open that by name.
var unlistable = restriction{domain.SecretRule, domain.Directory, true}

// surveyed calls use with a survey that is as current as the index.
func (g *Guard) surveyed(use func(*survey)) {
	s := &g.survey
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.feed == nil {
		s.feed = g.ports.Index.Follow()
	}
	paths, all := s.feed.Take()
	if all {
		g.surveyAll()
	}
	for _, path := range paths {
		entry := g.ports.Index.Lookup(path)
		entry.Path = path
		g.surveyEntry(entry)
	}
	use(s)
}

func (g *Guard) surveyAll() {
	s := &g.survey
	s.restricted, s.rebuildable, s.oversize = map[domain.RelativePath]restriction{}, map[domain.RelativePath]bool{}, map[domain.RelativePath]domain.Entry{}
	g.ports.Index.Walk(domain.RelativePath{}, func(entry domain.Entry) bool {
		g.surveyEntry(entry)
		return true
	})
}

func (g *Guard) surveyEntry(entry domain.Entry) {
	s, path := &g.survey, entry.Path
	_, was := s.restricted[path]
	delete(s.restricted, path)
	delete(s.rebuildable, path)
	delete(s.oversize, path)
	if entry.Kind == domain.Missing || path.IsRoot() {
		return
	}
	if limit := g.policy.Rules().MaxFileSize; limit > 0 && entry.Size > limit {
		s.oversize[path] = entry
	}
	if entry.Kind == domain.Directory && g.policy.IsRebuildable(path, entry.Kind) && !g.policy.IsRebuildable(path, domain.File) {
		s.rebuildable[path] = true
	}
	own := g.restrictionOf(entry)
	if own.rule == domain.NoRule {
		return
	}
	above := g.restrictionOf(domain.Entry{Path: path.Parent(), Kind: domain.Directory, Mode: ownerAccess})
	if above.rule == domain.NoRule || own.masked && !above.masked {
		s.restricted[path] = own
		if !was {
			s.additions++
		}
	}
}

// denialOf is the restriction of an entry that may not be read. A link needs no mask: its target has one.
func (g *Guard) denialOf(entry domain.Entry) restriction {
	rule := g.policy.Read(entry.Path, g.judgedKind(entry.Path, entry.Kind))
	if !g.policy.Enforces(rule) || domain.IsBookkeeping(entry.Path) {
		return restriction{}
	}
	return restriction{rule, entry.Kind, entry.Kind != domain.Link}
}

func (g *Guard) restrictionOf(entry domain.Entry) restriction {
	if entry.Path.IsRoot() || domain.IsBookkeeping(entry.Path) {
		return restriction{}
	}
	if why := g.denialOf(entry); why.rule != domain.NoRule {
		return why
	}
	if entry.Kind == domain.Directory && entry.Mode&0o400 == 0 {
		return unlistable
	}
	if rule := g.policy.Write(entry.Path, g.judgedKind(entry.Path, entry.Kind)); rule == domain.ProtectedRule {
		return restriction{rule, entry.Kind, false}
	}
	return restriction{}
}
