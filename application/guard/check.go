package guard

import (
	"errors"
	"io"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// judge is Policy.Read or Policy.Write.
type judge func(domain.RelativePath, domain.Kind) domain.Rule

// check applies the policy to both spellings of a target. Refusals name only the one that was given,
// since the other may itself be hidden.
func (c *call) check(by judge, t target, kind domain.Kind) error {
	if err := c.enforce(by(t.given, kind), t.given); err != nil || t.Path == t.given {
		return err
	}
	return c.enforce(by(t.Path, kind), t.given)
}

// enforce refuses a broken rule, or warns of it where the policy is permissive.
func (c *call) enforce(rule domain.Rule, path domain.RelativePath) error {
	switch {
	case rule == domain.NoRule:
		return nil
	case c.policy.Enforces(rule):
		return c.refuse(rule, path)
	}
	c.warn("allowed only because MCP_SANDBOX_STRICT is off: %s", domain.Explain(rule.Refuse(path)).Message)
	return nil
}

func (c *call) refuse(rule domain.Rule, path domain.RelativePath) error {
	err := rule.Refuse(path)
	if rule == domain.HiddenRule && c.isCheckout() {
		return domain.Forbidden.Errorf("%s. This root is a code checkout, for which --profile project is made", domain.Explain(err).Message)
	}
	return err
}

func (g *Guard) isCheckout() bool {
	git, err := g.ports.Files.Stat(domain.RelativePath{}.Child(".git"))
	return err == nil && git.Kind != domain.Missing
}

// judgedKind is the kind by which rules see an entry: extension rules bind a link unless it leads to a directory.
func (g *Guard) judgedKind(path domain.RelativePath, kind domain.Kind) domain.Kind {
	if kind != domain.Link || domain.LinkWouldRedirect(path) {
		return kind
	}
	if end, err := g.ports.Files.Resolve(path); err == nil && end.Kind == domain.Directory {
		return domain.Directory
	}
	return domain.Link
}

// judgedKindAt is judgedKind for an entry that is about to be given another path.
func (g *Guard) judgedKindAt(entry domain.Entry, path domain.RelativePath) domain.Kind {
	if entry.Kind == domain.Link && domain.LinkWouldRedirect(path) {
		return domain.Link
	}
	return g.judgedKind(entry.Path, entry.Kind)
}

func (g *Guard) readable(path domain.RelativePath, kind domain.Kind) bool {
	return !g.policy.Enforces(g.policy.Read(path, g.judgedKind(path, kind)))
}

func (g *Guard) listable(entry domain.Entry) bool {
	return !domain.IsBookkeeping(entry.Path) && g.readable(entry.Path, entry.Kind)
}

// checkText refuses binary content where the policy does. head is the content's start, or all of it.
func (g *Guard) checkText(path domain.RelativePath, head []byte) error {
	if !g.policy.Rules().AllowBinary && text.IsBinary(path.Name(), head[:min(len(head), text.SniffLength)]) {
		return domain.BinaryRule.Refuse(path)
	}
	return nil
}

// checkTextOf is checkText for content that is read only if the rule is on.
func (g *Guard) checkTextOf(path domain.RelativePath, content io.Reader) error {
	if g.policy.Rules().AllowBinary {
		return nil
	}
	head := make([]byte, text.SniffLength)
	n, err := io.ReadFull(content, head)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	return g.checkText(path, head[:n])
}

// checkTextOnDisk is checkText for an entry of any kind, as if it were called name.
func (g *Guard) checkTextOnDisk(entry domain.Entry, name domain.RelativePath) error {
	if g.policy.Rules().AllowBinary || entry.Kind != domain.File {
		return nil
	}
	file, err := g.ports.Files.Open(entry.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	return g.checkTextOf(name, contentOf(file))
}

// contentOf reads a file up to the size that it had when it was opened.
func contentOf(file port.File) *io.SectionReader {
	return io.NewSectionReader(file, 0, file.Entry().Size)
}

func (g *Guard) checkDelete(path domain.RelativePath) error {
	if !g.policy.Rules().AllowDelete {
		return domain.DeleteRule.Refuse(path)
	}
	return nil
}

func (g *Guard) checkDirectoryOps(path domain.RelativePath) error {
	if !g.policy.Rules().AllowDirectoryOps {
		return domain.DirectoryOpsRule.Refuse(path)
	}
	return nil
}

func refuseSpecial(path domain.RelativePath) error {
	return domain.Forbidden.Errorf("%q is a FIFO, socket or device; only files, directories and links can be used", path)
}
