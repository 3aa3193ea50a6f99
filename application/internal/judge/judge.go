// Package judge finds out what the policy needs to know about an act, asks it, and warns or refuses.
// The decision itself is domain.Policy.Judge.
package judge

import (
	"errors"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitrules"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// Judge applies one policy to one root. It is safe for concurrent use.
type Judge struct {
	Policy    *domain.Policy
	Files     port.FileReader
	Referents *gitrules.Referents
	Outer     port.OuterIgnores // may be nil
}

// New returns a Judge. It does no I/O.
func New(policy *domain.Policy, files port.FileReader, user gitrules.User) Judge {
	isRebuildable := func(dir domain.RelativePath) bool { return policy.IsRebuildable(dir, domain.Directory) }
	return Judge{Policy: policy, Files: files, Referents: gitrules.NewReferents(files, user, isRebuildable)}
}

// Target is a path as a caller gave it, and the entry that it names on disk.
type Target struct {
	Given domain.RelativePath
	domain.Entry
}

// Act describes doing something to a target.
func (j Judge) Act(verb domain.Verb, t Target) domain.Act {
	return domain.Act{Verb: verb, Path: t.Path, Given: t.Given, Kind: t.Kind, LinksToDirectory: j.linksToDirectory(t.Path, t.Kind)}
}

// Acts describes a step.
func (j Judge) Acts(by domain.Author, step domain.Step) []domain.Act {
	acts := step.Acts(by)
	for i, act := range acts {
		acts[i].LinksToDirectory = j.linksToDirectory(act.Path, act.Kind)
	}
	return acts
}

func (j Judge) linksToDirectory(path domain.RelativePath, kind domain.Kind) bool {
	if kind != domain.Link {
		return false
	}
	end, err := j.Files.Resolve(path)
	return err == nil && end.Kind == domain.Directory
}

// Verdict judges an entry by its path and kind alone.
func (j Judge) Verdict(verb domain.Verb, path domain.RelativePath, kind domain.Kind) domain.Verdict {
	return j.Policy.Judge(domain.Act{Verb: verb, Path: path, Kind: kind, LinksToDirectory: j.linksToDirectory(path, kind)})
}

// Readable reports whether an entry may be read.
func (j Judge) Readable(path domain.RelativePath, kind domain.Kind) bool {
	return j.Verdict(domain.Reading, path, kind).Permits()
}

// Content gives the start of something that an act reads, writes or removes. It is asked only where binary files are off.
type Content func() (head []byte, err error)

// Bytes is the Content of data at hand.
func Bytes(data []byte) Content { return func() ([]byte, error) { return data, nil } }

// OnDisk is the Content of an entry of any kind.
func (j Judge) OnDisk(entry domain.Entry) Content {
	return func() ([]byte, error) {
		if entry.Kind != domain.File {
			return nil, nil
		}
		return disk.Head(j.Files, entry.Path, text.SniffLength)
	}
}

// Stored is the Content of a state in history, which is empty if history does not have it.
func Stored(history port.ContentReader, state domain.State) Content {
	return func() ([]byte, error) {
		head, err := disk.StoredHead(history, state.Digest, text.SniffLength)
		if errors.Is(err, domain.FileNotFound) {
			return nil, nil
		}
		return head, err
	}
}

// Decide returns the verdict on an act, and passes on a warning. It reads no content of a path that is refused by name.
func (j Judge) Decide(c *call.Call, act domain.Act, contents ...Content) (domain.Verdict, error) {
	act = j.WithGitFacts(act)
	act.Approved = c.IsApproved(act.Path)
	verdict := j.Policy.Judge(act)
	for _, content := range contents {
		if !verdict.Permits() || act.Kind != domain.File || j.Policy.Rules().AllowBinary {
			break
		}
		head, err := content()
		if err != nil {
			return verdict, err
		}
		act.Binary = text.IsBinary(act.Path.Name(), head[:min(len(head), text.SniffLength)])
		verdict = j.Policy.Judge(act)
	}
	if verdict.Decision == domain.Warn {
		c.Warn(domain.Warning{Message: domain.Explain(verdict.Rule.Refuse(verdict.Path)).Message, Rule: verdict.Rule, Remedy: domain.ChangeRule})
	}
	return verdict, nil
}

// Check is Decide for a caller that only needs the refusal.
func (j Judge) Check(c *call.Call, act domain.Act, contents ...Content) error {
	verdict, err := j.Decide(c, act, contents...)
	if err != nil {
		return err
	}
	return j.refusal(verdict)
}

func (j Judge) refusal(verdict domain.Verdict) error {
	if verdict.Rule == domain.HiddenRule && gitrules.IsCheckout(j.Files) {
		return domain.UseProjectProfile.For(verdict.Err())
	}
	return verdict.Err()
}

// CheckBeneath checks an act on the entries beneath from, as they would be named beneath at, in the root that there judges.
// It does not name an entry that may not be read.
func (j Judge) CheckBeneath(c *call.Call, verb domain.Verb, from Target, entries []domain.Entry, there Judge, at Target) error {
	for _, entry := range entries {
		if verdict := j.carried(entry.Path, entry.Kind); !verdict.Permits() {
			verdict.Path = from.Given.Child("…")
			err := j.refusal(verdict)
			return domain.Rephrase(err, "the directory holds an entry that the policy hides: %s", domain.Explain(err).Message)
		}
		if entry.Kind == domain.Special {
			return RefuseSpecial(entry.Path.Rebase(from.Path, from.Given))
		}
		act := j.ActAt(verb, entry, Target{entry.Path.Rebase(from.Path, at.Given), domain.Entry{Path: entry.Path.Rebase(from.Path, at.Path)}})
		act.Carried = true
		if err := there.Check(c, act, j.OnDisk(entry)); err != nil {
			return err
		}
	}
	return nil
}

func (j Judge) carried(path domain.RelativePath, kind domain.Kind) domain.Verdict {
	return j.Policy.Judge(domain.Act{Verb: domain.Reading, Path: path, Kind: kind, LinksToDirectory: j.linksToDirectory(path, kind), Carried: true})
}

// MayName reports whether history may name a step. Its content is another matter.
func (j Judge) MayName(step domain.Step) bool {
	return !slices.ContainsFunc(step.Acts(domain.ByTool), func(act domain.Act) bool {
		return !j.Readable(act.Path, act.Kind) && (step.Action != domain.Set || !j.carried(act.Path, act.Kind).Permits())
	})
}

// ActAt describes doing something to an entry as if it were at another path.
func (j Judge) ActAt(verb domain.Verb, entry domain.Entry, at Target) domain.Act {
	act := j.Act(verb, Target{at.Given, entry})
	if act.Path = at.Path; verb == domain.Creating {
		act.Size = entry.Size
	}
	return act
}

// CheckDeletion checks the deletion of a target with all beneath it, and returns those entries.
func (j Judge) CheckDeletion(c *call.Call, t Target) ([]domain.Entry, error) {
	if err := j.Check(c, j.Act(domain.Deleting, t), j.OnDisk(t.Entry)); err != nil {
		return nil, err
	}
	beneath, err := disk.Beneath(c.Ctx, j.Files, t.Entry)
	if err != nil {
		return nil, err
	}
	return beneath, j.CheckBeneath(c, domain.Deleting, t, beneath, j, t)
}

// RefuseSpecial returns the error for an entry that no door can use.
func RefuseSpecial(path domain.RelativePath) error {
	return domain.Forbidden.Errorf("%q is a FIFO, socket or device; only files, directories and links can be used", path)
}
