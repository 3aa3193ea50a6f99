package domain

import "slices"

// Author is who takes a step.
type Author uint8

// The authors.
const (
	ByTool          Author = iota // a file tool, or any other use case
	ByCommand                     // a command or a job
	ByUndo                        // the undo of an ordinary change
	ByRedo                        // the undo of an undo
	ByReinstatement               // the undo of a revert, which brings back what broke a rule
)

// Verb is what an Act does to its path.
type Verb uint8

// The verbs.
const (
	Changing Verb = iota // also stands for a write of which only the path is known yet
	Reading
	Creating
	Moving // either end of a rename
	Deleting
)

// Act is one thing done to one path, with all the facts that the policy needs to judge it.
type Act struct {
	By    Author
	Verb  Verb
	Path  RelativePath // with links resolved
	Given RelativePath // the caller's spelling of Path, if there is one; the rules bind both
	Kind  Kind
	Size  int64 // of the file afterwards, if the act gives it new content

	Binary           bool // content that the act reads, writes or removes is not text
	LinksToDirectory bool // it is a link to a directory, whose name needs no extension
	HarmlessGit      bool // it leaves git's settings with only harmless keys changed, and its pointers inside the root
	NamedByGit       bool // a repository's settings or a linked hook make git on the host run or obey Path
	Carried          bool // it only goes along with its directory, or is put back or taken away by an undo
	Parent           bool // the directory is made only to hold a path that was judged already
	Approved         bool // the owner allows this very act, which lifts the Protected rule but for the sandbox's own files

	// SubmoduleName is the part of Path that only spells a submodule's name, in which "hooks" or "config" means nothing to git.
	SubmoduleName RelativePath
}

// Acts returns what a step does to each of its paths, without the facts that need the disk.
func (s Step) Acts(by Author) []Act {
	before, after := Act{By: by, Path: s.Path, Kind: s.Before.Kind}, Act{By: by, Path: s.Path, Kind: s.After.Kind}
	if s.Action == Move {
		after.Verb = Moving
		return []Act{{By: by, Verb: Moving, Path: s.From, Kind: s.After.Kind}, after}
	}
	if s.Before.Size != s.After.Size || s.Before.Digest != s.After.Digest {
		after.Size = s.After.Size
	}
	if before.Kind == after.Kind {
		return []Act{after}
	}
	// Only a file and a link take each other's place without a deletion.
	if before.Kind == Missing || after.Kind == Missing || before.Kind == Directory || after.Kind == Directory {
		before.Verb, after.Verb = Deleting, Creating
	}
	return slices.DeleteFunc([]Act{after, before}, func(act Act) bool { return act.Kind == Missing })
}

// Decision is what becomes of an Act.
type Decision uint8

// The decisions.
const (
	Allow Decision = iota
	Warn           // it breaks a rule that the owner has made advisory, and goes ahead
	Hold           // a command wrote a protected or secret path: that must not stand, and must not be lost
	Deny
)

// Verdict is the policy's answer to an Act.
type Verdict struct {
	Decision Decision
	Rule     Rule         // NoRule if the Decision is Allow
	Path     RelativePath // as the caller spelled it, since the resolved path may itself be hidden

	size, limit int64
}

// Permits reports whether the act may go ahead.
func (v Verdict) Permits() bool { return v.Decision == Allow || v.Decision == Warn }

// Err returns the refusal, an *Error that carries the Rule, or nil if the act may go ahead.
func (v Verdict) Err() error {
	switch {
	case v.Permits():
		return nil
	case v.Rule == SizeRule:
		return SizeRule.refusal(FileTooLarge.Errorf("%q would be %d bytes, and a file may have %d (%s)", v.Path, v.size, v.limit, FormatSize(v.limit)))
	}
	return v.Rule.Refuse(v.Path)
}

// Judge decides an act. File tools, commands and undo all ask here. Only the quota is checked apart,
// because it binds a whole change and not one path.
func (p *Policy) Judge(act Act) Verdict {
	if act.Carried && p.IsBarredLitter(act.Path, act.Kind) {
		folder := Act{By: act.By, Path: act.Path.Parent(), Kind: Directory}
		if act.Verb == Reading {
			folder.Verb = Reading
		}
		return p.Judge(folder)
	}
	verdict := Verdict{Path: act.Path, size: act.Size, limit: p.rules.MaxFileSize}
	broken := [3]Rule{1: p.ruleOnName(act, act.Path), 2: p.ruleOnEffect(act)}
	if !act.Given.IsRoot() && act.Given != act.Path {
		verdict.Path, broken[0] = act.Given, p.ruleOnName(act, act.Given)
	}
	for _, rule := range broken {
		if p.Enforces(rule) {
			verdict.Decision, verdict.Rule = Deny, rule
			break
		} else if rule != NoRule {
			verdict.Decision, verdict.Rule = Warn, rule
		}
	}
	if act.By == ByCommand && (verdict.Rule == ProtectedRule || verdict.Rule == SecretRule) {
		verdict.Decision = Hold
	}
	return verdict
}

// IsBarredLitter reports whether an entry is system litter that only a rule on dots, extensions or binary content could stop.
// It can never be read by name where they do, but it shares the fate of its folder.
func (p *Policy) IsBarredLitter(path RelativePath, kind Kind) bool {
	if !IsLitter(path, kind) || p.isProtected(Act{}, path, kind) {
		return false
	}
	rule := p.denyByName(path, kind)
	return rule == HiddenRule || rule == ExtensionRule || rule == NoRule && !p.rules.AllowBinary
}

// JudgeCall decides a command's act at its system call, where only some rules can be known to be broken.
// Programs use temporary names, so the rules on names bind only found: the deepest entry on the way to
// the act's path that is there and that the command did not make. Judge has the rest when the command ends.
func (p *Policy) JudgeCall(act Act, found Entry) Verdict {
	verdict := Verdict{Decision: Deny, Path: act.Path}
	folded, unreadable := fold(act.Path.clean), p.denyByName(found.Path, found.Kind)
	switch {
	case p.rules.ReadOnly:
		verdict.Rule = ReadOnlyRule
	case p.isPrivate(folded), isReserved(folded):
		verdict.Rule = PrivateRule
	case p.Enforces(WriteDirsRule) && !p.isListedWritable(act.Path):
		verdict.Rule = WriteDirsRule
	case unreadable == SecretRule:
		verdict.Decision, verdict.Rule = Hold, SecretRule
	case unreadable != NoRule:
		verdict.Rule = unreadable
	case p.isProtected(act, act.Path, act.Kind):
		verdict.Decision, verdict.Rule = Hold, ProtectedRule
	default:
		verdict.Decision = Allow
	}
	return verdict
}

// ruleOnName returns the rule that one spelling of the act's path breaks.
func (p *Policy) ruleOnName(act Act, path RelativePath) Rule {
	kind := act.Kind
	if act.LinksToDirectory && !LinkWouldRedirect(act.Path) && !act.NamedByGit {
		kind = Directory
	}
	if act.Verb == Reading {
		return p.Read(path, kind)
	}
	rule := p.write(act, path, kind)
	if rule == WriteDirsRule && (act.Parent || p.undoesParent(act)) {
		return NoRule
	}
	return rule
}

// undoesParent reports whether an undo removes or restores a directory that a write made on the way to a writable one.
func (p *Policy) undoesParent(act Act) bool {
	return act.By != ByTool && act.By != ByCommand && act.Kind == Directory && act.Verb != Moving &&
		slices.ContainsFunc(p.WritableDirs(), func(dir RelativePath) bool { return dir.Within(act.Path) })
}

// ruleOnEffect returns the rule that the act breaks, whatever its path. An undo may remove what its change
// made, and bring back a file of any size. A redo and a reinstatement do something anew, so each loses one of these rights.
func (p *Policy) ruleOnEffect(act Act) Rule {
	mayDelete := p.rules.AllowDelete || act.By == ByUndo || act.By == ByReinstatement
	anySize := p.rules.MaxFileSize <= 0 || act.By == ByUndo || act.By == ByRedo
	switch {
	case act.Verb == Deleting && !mayDelete:
		return DeleteRule
	case act.Kind == Directory && act.Verb != Reading && act.Verb != Changing && !p.rules.AllowDirectoryOps:
		return DirectoryOpsRule
	case act.Size > p.rules.MaxFileSize && !anySize:
		return SizeRule
	case act.Binary && !p.rules.AllowBinary:
		return BinaryRule
	}
	return NoRule
}
