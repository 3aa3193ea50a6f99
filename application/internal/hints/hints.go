// Package hints finds, in what a failed command printed, the paths, hosts and ports that the sandbox kept from it.
// The kernel does not report its refusals, so the command's own complaints are the only evidence. Without any,
// there is no hint.
package hints

import (
	"path"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitrules"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/judge"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/masks"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Failure is a process that ended badly, and how it was confined.
type Failure struct {
	Output string // the end of it
	Dir    domain.RelativePath
	Writes bool

	Judge   judge.Judge
	Plan    masks.Plan
	Masks   bool         // the tier upholds the Plan
	Advisor port.Advisor // nil if the isolator is none
}

// Explain returns a notice for each kind of thing that the process complained of, and was really kept from.
func (f Failure) Explain() (notices []domain.Notice) {
	e, rules := read(f.Output), f.Judge.Policy.Rules()
	outside := port.Complaints{Ports: e.ports, NoRepository: e.noRepository}
	var restricted []domain.Breach
	var unwritable bool
	for _, c := range e.paths {
		for _, name := range c.names {
			inRoot, ok := f.locate(name)
			if !ok {
				f.addOutside(&outside, name, c.fault)
			} else if breach, ok := f.restriction(inRoot, name, c.fault); ok {
				restricted = append(restricted, breach)
			} else if c.fault != missing && !f.Plan.IsWritable(inRoot) && !strings.Contains(name, " ") && !f.isAboutOutside(c) {
				unwritable = unwritable || c.fault == readOnly || !f.Masks
			}
		}
	}
	if breach, ok := f.restriction(domain.RelativePath{}.Child(".git"), "", missing); ok && e.noRepository {
		restricted, outside.NoRepository = append(restricted, breach), false
	}
	if len(restricted) > 0 {
		notices = append(notices, f.masked(restricted))
	}
	if unwritable && rules.ReadOnly {
		notices = append(notices, domain.Notice{Kind: domain.RootReadOnly})
	} else if unwritable && f.Writes {
		notices = append(notices, domain.Notice{Kind: domain.WritesConfined})
	}
	if len(e.hosts) > 0 && len(rules.Hosts) == 0 { // otherwise the proxy tells what it has refused
		notices = append(notices, domain.Notice{Kind: domain.HostsRefused, Names: e.hosts})
	}
	if f.Advisor != nil && (outside.NoRepository || len(outside.Ports)+len(outside.Unread)+len(outside.Unwritten) > 0) {
		notices = append(notices, f.Advisor.Explain(outside)...)
	}
	return notices
}

// locate returns the path in the root that a process meant by name, if it had not changed its directory.
func (f Failure) locate(name string) (domain.RelativePath, bool) {
	if !path.IsAbs(name) {
		name = path.Join(f.Judge.Files.Root(), f.Dir.String(), name)
	}
	rest, ok := strings.CutPrefix(path.Clean(name), f.Judge.Files.Root()+"/")
	inRoot, err := domain.NewRelativePath(rest)
	return inRoot, ok && err == nil
}

// isAboutOutside reports whether a complaint has an absolute path outside the root, after the name of the program.
func (f Failure) isAboutOutside(c complaint) bool {
	return slices.ContainsFunc(c.names, func(name string) bool {
		return path.IsAbs(name) && !strings.HasPrefix(name, f.Judge.Files.Root()+"/") && !strings.Contains(name, "/bin/")
	})
}

func (f Failure) addOutside(complaints *port.Complaints, name string, fault fault) {
	asIfInRoot, err := domain.NewRelativePath(strings.TrimLeft(path.Clean(name), "/"))
	switch {
	case !path.IsAbs(name) || err != nil:
	case f.Judge.Policy.IsSecret(asIfInRoot): // nobody should open one to commands, or learn that it is there
	default:
		if fault != readOnly && !slices.Contains(complaints.Unread, name) {
			complaints.Unread = append(complaints.Unread, name)
		}
		if fault != missing {
			complaints.Unwritten = append(complaints.Unwritten, name)
		}
	}
}

// restriction returns the mask or the frozen path that would cause a fault at a path.
func (f Failure) restriction(at domain.RelativePath, name string, fault fault) (domain.Breach, bool) {
	if !f.Masks {
		return domain.Breach{}, false
	}
	breach, masked := f.Plan.RestrictionOver(at)
	switch {
	case breach.Rule != domain.NoRule && fault == missing: // a masked directory looks empty
		return breach, masked && (breach.Path != at || name == "")
	case breach.Rule != domain.NoRule:
		return breach, masked || fault == readOnly
	case fault == denied: // the process may have changed its directory
		for _, mask := range f.Plan.View.Masked {
			if strings.HasSuffix("/"+mask.String(), "/"+strings.TrimPrefix(name, "./")) {
				breach, _ = f.Plan.RestrictionOver(mask)
				return breach, true
			}
		}
	}
	return breach, false
}

func (f Failure) masked(restricted []domain.Breach) domain.Notice {
	slices.SortFunc(restricted, func(a, b domain.Breach) int { return a.Path.Compare(b.Path) })
	notice := domain.Notice{Kind: domain.PathsMasked, Breaches: slices.Compact(restricted), Masks: f.Plan.Counts()}
	isHidden := func(b domain.Breach) bool { return b.Rule == domain.HiddenRule }
	notice.Checkout = slices.ContainsFunc(restricted, isHidden) && gitrules.IsCheckout(f.Judge.Files)
	return notice
}
