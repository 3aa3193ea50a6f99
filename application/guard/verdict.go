package guard

import (
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitconfig"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// isShielded reports whether the kernel kept runs from a path, so that only the owner can have changed it.
func (r *review) isShielded(d difference) bool {
	path, kind := d.after.Path, max(d.before.State.Kind, d.after.State.Kind)
	rule := r.policy.Write(path, kind)
	if !r.policy.Enforces(rule) {
		return false
	}
	if r.policy.Enforces(domain.WriteDirsRule) && !slices.ContainsFunc(r.policy.WritableDirs(), path.Within) {
		return true
	}
	if r.checkpoint.unmasked {
		return false
	}
	for step := range path.Descent() {
		known := r.checkpoint.snapshots[step].State
		entry := domain.Entry{Path: step, Kind: known.Kind, Mode: known.Mode}
		if known.Kind == domain.Missing || r.restrictionOf(entry).rule == domain.NoRule {
			continue
		}
		// Commands may rewrite git's settings, and git does so by a rename, which unfreezes them for a job too.
		isSettings := step == path && known.Kind == domain.File && rule == domain.ProtectedRule && domain.IsGitConfig(path)
		// A job's view is fixed at its start, so it can write what became restricted later.
		return !isSettings && !slices.ContainsFunc(r.jobViews, func(e *exposure) bool { return !e.restricts(step) })
	}
	return false
}

// judge returns the steps to take back, and the git settings to repair.
func (r *review) judge(effects []effect, overQuota bool) (doomed []effect, repairs []repair) {
	var broken []breach
	condemned := map[domain.RelativePath]bool{}
	for _, e := range effects {
		switch rule := r.ruleBrokenBy(e); {
		case rule == "":
		case rule == domain.ProtectedRule.String() && isGitBoilerplate(e):
			condemned[e.Path] = true
		case rule == domain.ProtectedRule.String() && r.repairGitConfig(e, &repairs):
		case r.level == asJob && (rule != domain.ProtectedRule.String() || e.Before.Kind != domain.Missing):
			r.breaches = append(r.breaches, breach{e, rule})
		default:
			condemned[e.Path] = true
			broken = append(broken, breach{e, rule})
		}
	}
	removes := slices.ContainsFunc(effects, func(e effect) bool { return e.removes() && !r.isLeftOut(e) })
	everything := overQuota || r.level == asCommand && len(broken) > 0 && removes
	all := "All that the command changed"
	if slices.ContainsFunc(effects, func(e effect) bool { return !e.isRestorable() }) {
		all += ", as far as it has a checkpoint,"
	}
	switch {
	case overQuota:
		r.note("%s was reverted, because it took the root past its quota.", all)
	case everything:
		r.note("%s was reverted, because it removed something and broke a rule: %s.", all, listBreaches(broken))
	case slices.ContainsFunc(broken, func(b breach) bool { return !b.isRestorable() }):
		r.note("These break a rule, and those with a checkpoint were reverted: %s.", listBreaches(broken))
	case len(broken) > 0:
		r.note("Reverted, because they break a rule: %s.", listBreaches(broken))
	}
	if everything {
		return effects, nil
	}
	return slices.DeleteFunc(slices.Clone(effects), func(e effect) bool { return !withinSet(condemned, e.Path) }), repairs
}

// ruleBrokenBy gives the verdict that a file tool would have got for the same step.
func (r *review) ruleBrokenBy(e effect) string {
	for _, end := range endsOf(e.Step) {
		rule := r.policy.Write(end.Path, r.judgedKind(end.Path, end.Kind))
		if rule == domain.ProtectedRule && r.removesPlainRepository(e) {
			continue
		}
		if r.policy.Enforces(rule) {
			return rule.String()
		}
		_ = r.enforce(rule, end.Path) // only warns
	}
	switch rules := r.policy.Rules(); {
	case !rules.AllowDirectoryOps && isDirectoryOp(e.Step):
		return domain.DirectoryOpsRule.String()
	case !rules.AllowDelete && e.After.Kind == domain.Missing && !e.renamed:
		return domain.DeleteRule.String()
	case !e.renamed && r.policy.CheckSize(e.Path, e.After.Size) != nil && (e.After.Size != e.Before.Size || e.After.Digest != e.Before.Digest):
		return "size"
	case e.After.Kind == domain.File && r.checkTextOnDisk(domain.Entry{Path: e.Path, Kind: domain.File}, e.Path) != nil,
		e.Before.Kind == domain.File && r.checkTextStored(e.Path, e.Before.Digest) != nil:
		return domain.BinaryRule.String()
	}
	return ""
}

// removesPlainRepository reports whether a step removes, along with their repository, settings that
// a command could have written and so an undo can bring back.
func (r *review) removesPlainRepository(e effect) bool {
	if !domain.IsGitConfig(e.Path) || e.Before.Kind != domain.File || e.After.Kind != domain.Missing || e.Before.Size > maxGitConfig ||
		r.ports.Index.Lookup(e.Path.Parent()).Kind != domain.Missing {
		return false
	}
	settings, err := r.stored(e.Before.Digest, maxGitConfig)
	_, dropped := gitconfig.Sanitize(nil, settings)
	return err == nil && len(dropped) == 0
}

// isGitBoilerplate matches the sample hooks that every new repository gets, which go without a word.
func isGitBoilerplate(e effect) bool {
	return e.Before.Kind == domain.Missing && !e.renamed &&
		(e.After.Kind == domain.Directory && domain.IsGitHook(e.Path) || e.After.Kind == domain.File && isSampleHook(e.Path))
}

func isSampleHook(path domain.RelativePath) bool {
	return strings.HasSuffix(path.Name(), ".sample") && domain.IsGitHook(path)
}

// repairGitConfig reports whether a step wrote a repository's settings in a way that can stand, if need be after a repair.
func (r *review) repairGitConfig(e effect, repairs *[]repair) bool {
	if !domain.IsGitConfig(e.Path) || e.Action != domain.Set || e.After.Kind != domain.File || e.After.Size > maxGitConfig {
		return false
	}
	var before []byte
	after, err := r.readSmall(e.Path, maxGitConfig)
	if err == nil && e.Before.Kind == domain.File {
		before, err = r.stored(e.Before.Digest, maxGitConfig)
	}
	if err != nil {
		return false
	}
	if kept, dropped := gitconfig.Sanitize(before, after); len(dropped) > 0 {
		if r.level == asJob && e.Before.Kind != domain.Missing {
			return false // it may be the owner's edit, so it is reported and not reverted
		}
		r.note("In %q only harmless keys may change, so these were put back: %s.", e.Path, listSome(dropped))
		*repairs = append(*repairs, repair{e.Path, kept})
	}
	return true
}
