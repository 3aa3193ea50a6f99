// Package masks turns the policy into what a process sees of the root: which paths the kernel is to
// mask, so that they cannot be read, and which to freeze, so that they cannot be written.
package masks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitrules"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/judge"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const maxMasks = 5000

// Planner plans the views of one root. It is safe for concurrent use.
type Planner struct {
	judge judge.Judge
	index port.Index
	used  atomic.Bool // a view has been planned, so more are likely

	mu         sync.Mutex
	feed       port.Feed
	restricted Restrictions
	additions  int
}

// NewPlanner returns a Planner. It does no I/O.
func NewPlanner(j judge.Judge, index port.Index) *Planner { return &Planner{judge: j, index: index} }

// Access is what a process may do beyond reading. The zero Access is a read-only root.
type Access struct {
	Writes   bool
	Brokered bool // in place of all the rest: the broker judges its writes, so nothing needs freezing
	// GitSettings, if set, reports whether a repository's settings may be written, though they are protected.
	GitSettings func(domain.RelativePath) bool
	Undeletable []domain.RelativePath // frozen because deleting is off, and their deletion could not be reverted
}

// Plan is the policy, translated for the kernel.
type Plan struct {
	View  port.View
	rules map[domain.Rule]int
	why   map[domain.RelativePath]restriction
}

// Plan works out what a process sees. It fails with Unavailable if the tier cannot uphold that.
// For a process that writes, the index must have been refreshed.
func (p *Planner) Plan(restrictions Restrictions, tier port.Tier, access Access) (Plan, error) {
	plan := Plan{rules: map[domain.Rule]int{}, why: map[domain.RelativePath]restriction{}}
	if access.Writes {
		plan.View.Writable = p.writableDirs()
	}
	for path, why := range restrictions {
		if why.isOpenSecret() {
			plan.View.Unstaged = append(plan.View.Unstaged, path)
		}
		isSettings := why.kind == domain.File && !why.masked && domain.IsGitConfig(path)
		if !isSettings || access.GitSettings == nil || !access.GitSettings(path) {
			plan.restrict(path, why)
		}
	}
	if access.Writes {
		p.freezeReferents(&plan, restrictions)
	}
	for _, path := range access.Undeletable {
		plan.restrict(path, restriction{rule: domain.DeleteRule})
	}
	for _, path := range p.judge.Policy.Rules().Private {
		if entry, err := p.judge.Files.Stat(path); err != nil {
			return plan, err
		} else if entry.Kind != domain.Missing {
			plan.restrict(path, restriction{domain.PrivateRule, entry.Kind, true})
		}
	}
	if err := plan.check(tier); err != nil {
		return plan, err
	}
	if quotaFile := (domain.RelativePath{}).Child(domain.QuotaFile); plan.IsWritable(quotaFile) && p.index.Lookup(quotaFile).Kind == domain.File {
		plan.View.Frozen = append(plan.View.Frozen, quotaFile)
	}
	if access.Brokered {
		plan.View.Writable = []domain.RelativePath{{}}
	}
	plan.tidy()
	return plan, nil
}

// freezeReferents adds what the repositories refer to. Each has its settings or its pointer among the restrictions.
func (p *Planner) freezeReferents(plan *Plan, restrictions Restrictions) {
	var workTrees []domain.RelativePath
	for path := range restrictions {
		if gitrules.IsDirectory(path) {
			workTrees = append(workTrees, path.Parent())
		} else if domain.IsGitConfig(path) && gitrules.IsDirectory(path.Parent()) {
			workTrees = append(workTrees, path.Parent().Parent())
		}
	}
	for _, entry := range p.judge.Referents.Existing(workTrees) {
		if !p.Restricts(entry) && !p.judge.Policy.Judge(domain.Act{Path: entry.Path, Kind: entry.Kind, NamedByGit: true}).Permits() {
			plan.restrict(entry.Path, restriction{domain.ProtectedRule, entry.Kind, false})
		}
	}
}

// writableDirs leaves out those that do not exist.
func (p *Planner) writableDirs() []domain.RelativePath {
	if !p.judge.Policy.Enforces(domain.WriteDirsRule) {
		return []domain.RelativePath{{}}
	}
	return slices.DeleteFunc(slices.Clone(p.judge.Policy.WritableDirs()), func(dir domain.RelativePath) bool {
		return !dir.IsRoot() && (p.index.Lookup(dir).Kind != domain.Directory || !p.judge.Verdict(domain.Changing, dir, domain.Directory).Permits())
	})
}

// IsWritable reports whether path is in a writable directory.
func (p *Plan) IsWritable(path domain.RelativePath) bool {
	return slices.ContainsFunc(p.View.Writable, path.Within)
}

// Restricts reports whether the view masks or freezes this very path.
func (p *Plan) Restricts(path domain.RelativePath) bool {
	_, frozen := slices.BinarySearchFunc(p.View.Frozen, path, domain.RelativePath.Compare)
	_, masked := slices.BinarySearchFunc(p.View.Masked, path, domain.RelativePath.Compare)
	return frozen || masked
}

// RestrictionOver returns the highest mask at or above a path, or else the highest frozen path. Its Rule is NoRule if there is neither.
func (p *Plan) RestrictionOver(path domain.RelativePath) (breach domain.Breach, masked bool) {
	for ; !path.IsRoot(); path = path.Parent() {
		if why, ok := p.why[path]; ok && (why.masked || !masked) {
			breach, masked = domain.Breach{Path: path, Rule: why.rule}, why.masked
		}
	}
	return breach, masked
}

// Counts says how many paths each rule masks or freezes, the commonest first.
func (p *Plan) Counts() (counts domain.RuleCounts) {
	for rule, paths := range p.rules {
		counts = append(counts, domain.RuleCount{Rule: rule, Paths: paths})
	}
	slices.SortFunc(counts, func(a, b domain.RuleCount) int { return cmp.Or(b.Paths-a.Paths, cmp.Compare(a.Rule, b.Rule)) })
	return counts
}

func (p *Plan) restrict(path domain.RelativePath, why restriction) {
	switch {
	case why.masked:
		p.View.Masked = append(p.View.Masked, path)
	case p.IsWritable(path):
		p.View.Frozen = append(p.View.Frozen, path)
	default:
		return
	}
	p.rules[why.rule]++
	if !p.why[path].masked {
		p.why[path] = why
	}
}

// tidy sorts the view, parents first, and drops what lies beneath a mask.
func (p *Plan) tidy() {
	view, masked := &p.View, disk.PathSet{}
	for _, path := range view.Masked {
		masked[path] = true
	}
	view.Masked = slices.DeleteFunc(view.Masked, func(path domain.RelativePath) bool { return masked.Covers(path.Parent()) })
	view.Frozen = slices.DeleteFunc(view.Frozen, masked.Covers)
	slices.SortFunc(view.Masked, domain.RelativePath.Compare)
	slices.SortFunc(view.Frozen, domain.RelativePath.Compare)
	view.Masked, view.Frozen = slices.Compact(view.Masked), slices.Compact(view.Frozen)
}

func (p *Plan) check(tier port.Tier) error {
	count, counts := len(p.View.Masked)+len(p.View.Frozen), p.Counts()
	switch {
	case tier.Masks && count > maxMasks:
		refusal := domain.Explain(counts[0].Rule.Refuse(domain.RelativePath{}.Child("…")))
		return &domain.Error{Code: domain.Unavailable, Rule: refusal.Rule, Remedy: refusal.Remedy, Message: fmt.Sprintf(
			"a command would need %d masks, and the limit is %d (%s). Loosen the rule that causes most, or choose a smaller root: %s", count, maxMasks, counts, refusal.Message)}
	case tier.Masks || count == 0:
		return nil
	case p.rules[domain.PrivateRule] > 0:
		return domain.MoveStateOut.For(domain.Unavailable.Errorf("the %s tier cannot hide the sandbox's own state inside the root", tier.Name))
	case tier.Chosen:
		return nil
	}
	return &domain.Error{Code: domain.Unavailable, Remedy: domain.AcceptGaps, Detail: strings.Join(tier.Gaps, " ") + " " + tier.Advice, Message: fmt.Sprintf(
		"this machine allows only the %s tier, which cannot hide or freeze %d paths that the policy restricts here (%s)", tier.Name, count, counts)}
}
