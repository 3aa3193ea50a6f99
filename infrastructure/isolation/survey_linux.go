//go:build amd64 || arm64

package isolation

import (
	"context"
	"os"
	"path"
	"slices"
	"strconv"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/caches"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// Explain implements port.Surveyor.
func (i *Isolator) Explain(complaints port.Complaints) (notices []domain.Notice) {
	s, err := i.site()
	if err != nil {
		return nil
	}
	inRepository := func(name string) bool { return message.Within(name, s.workTree.Repository.Dir) }
	if complaints.NoRepository && s.repository.Dir == "" || !s.repository.Writable && slices.ContainsFunc(complaints.Unwritten, inRepository) {
		notices = s.repositoryNotices()
	}
	if unseen := slices.DeleteFunc(slices.Clone(complaints.Unread), func(name string) bool { return inRepository(name) || !s.isUnseen(name) }); len(unseen) > 0 {
		notices = append(notices, domain.Notice{Kind: domain.PathsOutside, Names: unseen})
	}
	if len(complaints.Ports) > 0 {
		closed := slices.DeleteFunc(listening("self"), func(port int) bool {
			return !slices.Contains(complaints.Ports, port) || slices.Contains(i.options.HostPorts, port) || slices.Contains(i.options.PublishPorts, port)
		})
		if len(closed) > 0 {
			notices = append(notices, domain.Notice{Kind: domain.HostPortsClosed, Names: numerals(closed)})
		}
	}
	return notices
}

func numerals(numbers []int) (names []string) {
	for _, number := range numbers {
		names = append(names, strconv.Itoa(number))
	}
	return names
}

// isUnseen reports whether the host has a file or directory there that READ_PATHS could show.
func (s *site) isUnseen(name string) bool {
	resolved, ok := s.layout.Resolve(name)
	if info, err := os.Stat(resolved); !ok || err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return false
	}
	shown := s.caches.Shown(true).Dirs
	shown = slices.Concat(shown, s.layout.Grants(), []string{s.options.Root, "/etc/passwd", "/etc/group", "/etc/hosts", "/etc/resolv.conf"})
	return !slices.ContainsFunc(shown, func(dir string) bool { return message.Within(resolved, dir) || message.Within(dir, resolved) })
}

// repositoryNotices says what git cannot do because the root's repository is outside it.
func (s *site) repositoryNotices() []domain.Notice {
	switch {
	case s.workTree.Linked && s.workTree.Repository.Dir == "":
		return []domain.Notice{{Kind: domain.WorkTreeUnproven}}
	case s.workTree.Linked && s.repository.Dir == "":
		return []domain.Notice{{Kind: domain.RepositoryHidden}}
	case s.workTree.Linked && !s.repository.Writable:
		return []domain.Notice{{Kind: domain.RepositoryReadOnly}}
	case s.workTree.Linked:
		return []domain.Notice{{Kind: domain.RepositoryBeyondUndo}}
	}
	root := s.options.Root
	if info, err := os.Lstat(root + "/.git"); err == nil && (info.IsDir() || !s.workTree.Outside) {
		return nil
	}
	for top := path.Dir(root); top != "/"; top = path.Dir(top) {
		if _, err := os.Lstat(top + "/.git"); err == nil {
			return []domain.Notice{{Kind: domain.BelowRepository, Names: []string{top, root[len(top)+1:]}}}
		}
	}
	return nil
}

// Survey implements port.Surveyor.
func (i *Isolator) Survey(ctx context.Context, tools []string) []domain.Notice {
	i.mu.Lock()
	pool, err := i.poolFor(ctx, nil)
	i.mu.Unlock()
	if err != nil {
		return nil
	}
	s, _ := i.site() // the pool has one
	notices := s.repositoryNotices()
	var off, readOnly []string
	for _, tool := range tools {
		layout := host.NewLayout(s.layout.Machine)
		if dirs := caches.Find([]string{tool}, layout, host.NewCertificates(layout)).Shown(true).Dirs; len(dirs) == 0 {
			continue
		}
		if !slices.Contains(i.options.Caches, tool) {
			off = append(off, tool)
		} else if !pool.overlays {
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
