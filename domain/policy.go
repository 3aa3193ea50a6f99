package domain

import (
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain/ignore"
)

// Policy judges acts by the owner's Rules. It is immutable, and never looks at the disk.
type Policy struct {
	rules              Rules
	secrets, protected *ignore.List
	commandSecrets     *ignore.List
	blocked            []Extension
	private, configs   []string // folded
}

// NewPolicy compiles rules. It fails with InvalidArgument on a malformed pattern.
func NewPolicy(rules Rules) (*Policy, error) {
	p := &Policy{rules: rules, private: foldPaths(rules.Private), configs: foldPaths(rules.ConfigFiles)}
	var err error
	if p.secrets, err = compilePatterns(rules.Secrets); err != nil {
		return nil, err
	}
	if p.protected, err = compilePatterns(rules.Protected); err != nil {
		return nil, err
	}
	if p.commandSecrets, err = compilePatterns(rules.CommandSecrets); err != nil {
		return nil, err
	}
	p.blocked = slices.Clone(rules.BlockedExtensions)
	if rules.BlockDangerous {
		for bare := range strings.FieldsSeq(dangerousExtensions) {
			p.blocked = append(p.blocked, Extension{"." + bare})
		}
	}
	return p, nil
}

func compilePatterns(patterns []string) (*ignore.List, error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	for _, pattern := range patterns {
		if err := ignore.Check(pattern); err != nil {
			return nil, InvalidArgument.Errorf("%q is not a gitignore-style pattern: %v", pattern, err)
		}
	}
	return ignore.Parse([]byte(fold(strings.Join(patterns, "\n")))), nil
}

func foldPaths(paths []RelativePath) []string {
	folded := make([]string, len(paths))
	for i, path := range paths {
		folded[i] = fold(path.clean)
	}
	return folded
}

// Rules returns what the policy was made from. Its slices are shared and must not be changed.
func (p *Policy) Rules() Rules { return p.rules }

// Read returns the rule that forbids reading path, or NoRule. kind is what the path leads to.
// A directory above one of the listed ones may be read, so that there is a way down.
func (p *Policy) Read(path RelativePath, kind Kind) Rule {
	if rule := p.denyByName(path, kind); rule != NoRule {
		return rule
	}
	if !p.isListedReadable(path, kind) {
		return ReadDirsRule
	}
	return NoRule
}

func (p *Policy) isListedReadable(path RelativePath, kind Kind) bool {
	return len(p.rules.ReadDirs) == 0 || path.clean == QuotaFile || reaches(p.rules.ReadDirs, path, kind) || reaches(p.rules.WriteDirs, path, kind)
}

// Write returns the rule that forbids creating, changing or removing path, or NoRule.
// What may not be read may not be written.
func (p *Policy) Write(path RelativePath, kind Kind) Rule { return p.write(Act{}, path, kind) }

// write is Write with what an act knows beyond the name.
func (p *Policy) write(act Act, path RelativePath, kind Kind) Rule {
	if p.rules.ReadOnly {
		return ReadOnlyRule
	}
	if rule := p.denyByName(path, kind); rule != NoRule {
		return rule
	}
	if p.isProtected(act, path, kind) {
		return ProtectedRule
	}
	if !p.isListedWritable(path) {
		return WriteDirsRule
	}
	return NoRule
}

func (p *Policy) isListedWritable(path RelativePath) bool {
	return slices.ContainsFunc(p.WritableDirs(), path.Within)
}

// WritableDirs returns the directories to which the lists confine writes.
func (p *Policy) WritableDirs() []RelativePath {
	switch {
	case len(p.rules.WriteDirs) > 0:
		return p.rules.WriteDirs
	case len(p.rules.ReadDirs) > 0:
		return p.rules.ReadDirs
	}
	return wholeRoot
}

var wholeRoot = []RelativePath{{}}

// Enforces reports whether breaking rule is refused. Permissive mode only warns of the directory lists.
func (p *Policy) Enforces(rule Rule) bool {
	if rule == ReadDirsRule || rule == WriteDirsRule {
		return p.rules.Strict
	}
	return rule != NoRule
}

// CheckSize fails with FileTooLarge if a file of this size may not be written.
func (p *Policy) CheckSize(path RelativePath, size int64) error {
	if p.ruleOnEffect(Act{Size: size}) == NoRule {
		return nil
	}
	return Verdict{Deny, SizeRule, path, size, p.rules.MaxFileSize}.Err()
}

// IsRebuildable reports whether path lies in a directory that checkpoints leave out, or is one.
func (p *Policy) IsRebuildable(path RelativePath, kind Kind) bool {
	if kind != Directory {
		path = path.Parent()
	}
	for name := range strings.SplitSeq(path.clean, "/") {
		if name == ".git" {
			return false // a branch may be called anything
		}
		if slices.Contains(p.rules.Rebuildable, name) {
			return true
		}
	}
	return false
}

func (p *Policy) denyByName(path RelativePath, kind Kind) Rule {
	if path.IsRoot() || path.clean == QuotaFile {
		return NoRule
	}
	folded := fold(path.clean)
	switch {
	case p.isPrivate(folded):
		return PrivateRule
	case (p.secrets != nil || maybeSecret(folded)) && p.isSecret(path, folded, kind):
		return SecretRule
	case !p.rules.AllowHidden && (strings.HasPrefix(folded, ".") || strings.Contains(folded, "/.")):
		return HiddenRule
	case !p.allowsExtension(path.Name(), kind):
		return ExtensionRule
	}
	return NoRule
}

func (p *Policy) isPrivate(folded string) bool {
	return withinAny(folded, p.private) || strings.Contains(folded, temporaryPrefix)
}

func (p *Policy) isSecret(path RelativePath, folded string, kind Kind) bool {
	return matchesDescent(folded, kind, p.secrets, func(step RelativePath, _ Kind) bool {
		// Packages ship dotenv files as samples and test data.
		return isSecret(step) && (!IsDotenv(step) || !p.isInstalled(path, step))
	})
}

func (p *Policy) isProtected(act Act, path RelativePath, kind Kind) bool {
	folded := fold(path.clean)
	if isReserved(folded) || withinAny(folded, p.configs) {
		return true
	}
	if act.Approved {
		return false
	}
	submodule := act.SubmoduleName.Folded()
	return matchesDescent(folded, kind, p.protected, func(step RelativePath, kind Kind) bool {
		switch {
		case kind == Link && LinkWouldRedirect(step), isRunByShell(step):
			return true
		case isRunByTool(step) && !p.isInstalled(path, step):
			return true
		case isObeyedByGit(step, kind) && !act.HarmlessGit && !submodule.Within(step):
			return true
		}
		return act.NamedByGit && len(step.clean) == len(folded)
	})
}

// isReserved reports whether a folded path is the quota file's, or lies beneath it.
func isReserved(folded string) bool {
	top, _, _ := strings.Cut(folded, "/")
	return top == QuotaFile || top == QuotaDraft
}

// isInstalled reports whether a folded step on the way to path lies in a rebuildable directory, which nobody opens as a project.
func (p *Policy) isInstalled(path, step RelativePath) bool {
	for range strings.Count(path.clean, "/") - strings.Count(step.clean, "/") {
		path = path.Parent()
	}
	return p.IsRebuildable(path, File)
}

func (p *Policy) allowsExtension(name string, kind Kind) bool {
	// A missing name with no extension may be meant as a directory.
	if kind == Directory || kind == Missing && (Extension{}).Matches(name) {
		return true
	}
	matches := func(e Extension) bool { return e.Matches(name) }
	if len(p.rules.AllowedExtensions) > 0 {
		return slices.ContainsFunc(p.rules.AllowedExtensions, matches)
	}
	return !slices.ContainsFunc(p.blocked, matches)
}

// matchesDescent reports whether the path or a directory above it is in a class. The owner's patterns
// speak first, so "!name" lifts a built-in one.
func matchesDescent(folded string, kind Kind, patterns *ignore.List, builtIn func(RelativePath, Kind) bool) bool {
	for step := range (RelativePath{folded}).Descent() {
		stepKind := kind
		if len(step.clean) < len(folded) || kind == Missing {
			stepKind = Directory
		}
		switch patterns.Match(step.clean, stepKind == Directory) {
		case ignore.Ignored:
			return true
		case ignore.Unmatched:
			if builtIn(step, stepKind) {
				return true
			}
		case ignore.Included:
		}
	}
	return false
}

func withinAny(folded string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return RelativePath{folded}.Within(RelativePath{dir}) })
}

// reaches reports whether path is in one of dirs, or is a directory on the way to one.
func reaches(dirs []RelativePath, path RelativePath, kind Kind) bool {
	return slices.ContainsFunc(dirs, func(dir RelativePath) bool {
		return path.Within(dir) || kind != File && dir.Within(path)
	})
}
