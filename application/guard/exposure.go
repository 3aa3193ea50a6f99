package guard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const maxMasks = 5000

// access is how much of the root a process may change.
type access uint8

const (
	readOnly access = iota
	preview         // as for a command, but without the lock: only to see whether it would be refused
	asCommand
	asJob // nothing is reverted behind a job, so git's settings are frozen for it
)

// exposure is the policy, translated for the kernel.
type exposure struct {
	view  port.View
	rules map[domain.Rule]int // how many paths each rule masks or freezes
}

// expose computes what a process sees, from a survey. For a process that may write, it needs the
// lock, a refreshed index and a current checkpoint.
func (g *Guard) expose(tier port.Tier, level access, surveyed func(use func(*survey))) (exposure, error) {
	e := exposure{rules: map[domain.Rule]int{}}
	if level != readOnly {
		e.view.Writable = g.existingWritableDirs()
	}
	surveyed(func(s *survey) {
		for path, why := range s.restricted {
			isSettings := why.kind == domain.File && !why.masked && domain.IsGitConfig(path)
			if !isSettings || level == asJob || level == asCommand && g.checkpoint.unsaved[path] {
				e.restrict(path, why)
			}
		}
		if level > preview && !g.policy.Rules().AllowDelete {
			for _, unsaved := range []map[domain.RelativePath]bool{s.rebuildable, g.checkpoint.unsaved} {
				for path := range unsaved {
					e.restrict(path, restriction{rule: domain.DeleteRule})
				}
			}
		}
	})
	for _, path := range g.policy.Rules().Private {
		if entry, err := g.ports.Files.Stat(path); err != nil {
			return e, err
		} else if entry.Kind != domain.Missing {
			e.restrict(path, restriction{domain.PrivateRule, entry.Kind, true})
		}
	}
	if err := e.check(tier); err != nil {
		return e, err
	}
	if quotaFile := (domain.RelativePath{}).Child(domain.QuotaFile); e.isWritable(quotaFile) && g.ports.Index.Lookup(quotaFile).Kind == domain.File {
		e.view.Frozen = append(e.view.Frozen, quotaFile)
	}
	e.tidy()
	return e, nil
}

func (g *Guard) existingWritableDirs() []domain.RelativePath {
	if !g.policy.Enforces(domain.WriteDirsRule) {
		return []domain.RelativePath{{}}
	}
	return slices.DeleteFunc(slices.Clone(g.policy.WritableDirs()), func(dir domain.RelativePath) bool {
		return !dir.IsRoot() && (g.ports.Index.Lookup(dir).Kind != domain.Directory || g.policy.Write(dir, domain.Directory) != domain.NoRule)
	})
}

func (e *exposure) isWritable(path domain.RelativePath) bool {
	return slices.ContainsFunc(e.view.Writable, path.Within)
}

// restricts reports whether a tidied view masks or freezes this very path.
func (e *exposure) restricts(path domain.RelativePath) bool {
	_, frozen := slices.BinarySearchFunc(e.view.Frozen, path, domain.RelativePath.Compare)
	_, masked := slices.BinarySearchFunc(e.view.Masked, path, domain.RelativePath.Compare)
	return frozen || masked
}

func (e *exposure) restrict(path domain.RelativePath, why restriction) {
	switch {
	case why.masked:
		e.view.Masked = append(e.view.Masked, path)
	case e.isWritable(path):
		e.view.Frozen = append(e.view.Frozen, path)
	default:
		return
	}
	e.rules[why.rule]++
}

// tidy sorts the view, parents first, and drops what lies beneath a mask.
func (e *exposure) tidy() {
	masked := make(map[domain.RelativePath]bool, len(e.view.Masked))
	for _, path := range e.view.Masked {
		masked[path] = true
	}
	e.view.Masked = slices.DeleteFunc(e.view.Masked, func(path domain.RelativePath) bool { return withinSet(masked, path.Parent()) })
	e.view.Frozen = slices.DeleteFunc(e.view.Frozen, func(path domain.RelativePath) bool { return withinSet(masked, path) })
	slices.SortFunc(e.view.Masked, domain.RelativePath.Compare)
	slices.SortFunc(e.view.Frozen, domain.RelativePath.Compare)
	e.view.Masked, e.view.Frozen = slices.Compact(e.view.Masked), slices.Compact(e.view.Frozen)
}

// check fails with Unavailable if the tier cannot uphold the exposure.
func (e *exposure) check(tier port.Tier) error {
	count := len(e.view.Masked) + len(e.view.Frozen)
	switch {
	case tier.Masks && count > maxMasks:
		return domain.Unavailable.Errorf("a command would need %d masks, and the limit is %d (%s). Loosen the rule that causes most, or choose a smaller root: %s",
			count, maxMasks, e, domain.Explain(e.commonest()[0].Refuse(domain.RelativePath{}.Child("…"))).Message)
	case tier.Masks || count == 0:
		return nil
	case e.rules[domain.PrivateRule] > 0:
		return domain.Unavailable.Errorf("the %s tier cannot hide the sandbox's own state inside the root; set MCP_SANDBOX_STATE_DIR and MCP_SANDBOX_AUDIT_LOG outside it", tier.Name)
	case tier.Chosen:
		return nil
	}
	return domain.Unavailable.Errorf("this machine allows only the %s tier, which cannot hide or freeze %d paths that the policy restricts here (%s). "+
		"--isolation landlock accepts these gaps: %s %s", tier.Name, count, e, strings.Join(tier.Gaps, " "), tier.Advice)
}

func (e *exposure) commonest() []domain.Rule {
	return slices.SortedFunc(maps.Keys(e.rules), func(a, b domain.Rule) int { return cmp.Or(e.rules[b]-e.rules[a], int(a)-int(b)) })
}

// String counts the paths by rule: "hidden: 12, secret: 1".
func (e *exposure) String() string {
	var counts []string
	for _, rule := range e.commonest() {
		counts = append(counts, fmt.Sprintf("%s: %d", rule, e.rules[rule]))
	}
	return strings.Join(counts, ", ")
}
