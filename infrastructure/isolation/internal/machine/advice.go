//go:build unix

package machine

import (
	"os"
	"path"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/caches"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/hostpath"
)

// Explain does the work of port.Advisor's Explain, except for ports, which only one tier can open.
func (m *Machine) Explain(complaints port.Complaints) (notices []domain.Notice) {
	inRepository := func(name string) bool { return hostpath.Within(name, m.WorkTree.Repository.Dir) }
	if complaints.NoRepository && m.Repository.Dir == "" || !m.Repository.Writable && slices.ContainsFunc(complaints.Unwritten, inRepository) {
		notices = m.repositoryNotices()
	}
	if unseen := slices.DeleteFunc(slices.Clone(complaints.Unread), func(name string) bool { return inRepository(name) || !m.isUnseen(name) }); len(unseen) > 0 {
		notices = append(notices, domain.Notice{Kind: domain.PathsOutside, Names: unseen})
	}
	return notices
}

// isUnseen reports whether the host has a file or directory there that READ_PATHS could show.
func (m *Machine) isUnseen(name string) bool {
	resolved, ok := m.Layout.Resolve(name)
	if info, err := os.Stat(resolved); !ok || err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return false
	}
	shown := m.Caches.Shown(true).Dirs
	shown = slices.Concat(shown, m.Layout.Grants(), []string{m.options.Root, "/etc/passwd", "/etc/group", "/etc/hosts", "/etc/resolv.conf"})
	return !slices.ContainsFunc(shown, func(dir string) bool { return hostpath.Within(resolved, dir) || hostpath.Within(dir, resolved) })
}

// repositoryNotices says what git cannot do because the root's repository is outside it.
func (m *Machine) repositoryNotices() []domain.Notice {
	switch {
	case m.WorkTree.Linked && m.WorkTree.Repository.Dir == "":
		return []domain.Notice{{Kind: domain.WorkTreeUnproven}}
	case m.WorkTree.Linked && m.Repository.Dir == "":
		return []domain.Notice{{Kind: domain.RepositoryHidden}}
	case m.WorkTree.Linked && !m.Repository.Writable:
		return []domain.Notice{{Kind: domain.RepositoryReadOnly}}
	case m.WorkTree.Linked:
		return []domain.Notice{{Kind: domain.RepositoryBeyondUndo}}
	}
	root := m.options.Root
	if info, err := os.Lstat(root + "/.git"); err == nil && (info.IsDir() || !m.WorkTree.Outside) {
		return nil
	}
	for top := path.Dir(root); top != "/"; top = path.Dir(top) {
		if _, err := os.Lstat(top + "/.git"); err == nil {
			return []domain.Notice{{Kind: domain.BelowRepository, Names: []string{top, root[len(top)+1:]}}}
		}
	}
	return nil
}

// Diagnose does the work of port.Advisor's Diagnose. overlays says whether the tier shows caches copy-on-write.
func (m *Machine) Diagnose(tools []string, overlays bool) []domain.Notice {
	notices := m.repositoryNotices()
	var off, readOnly []string
	for _, tool := range tools {
		layout := host.NewLayout(m.Layout.Dirs)
		found := caches.Find([]string{tool}, layout, host.NewCertificates(layout))
		if found.Withheld {
			notices = append(notices, domain.Notice{Kind: domain.CacheWithheld, Names: []string{tool}})
		}
		if len(found.Shown(true).Dirs) == 0 {
			continue
		}
		if !slices.Contains(m.options.Caches, tool) {
			off = append(off, tool)
		} else if !overlays {
			readOnly = append(readOnly, tool)
		}
	}
	if len(off) > 0 {
		notices = append(notices, domain.Notice{Kind: domain.CachesOff, Names: off})
	}
	if len(readOnly) > 0 {
		notices = append(notices, domain.Notice{Kind: domain.CachesReadOnly, Names: readOnly})
	}
	return notices
}
