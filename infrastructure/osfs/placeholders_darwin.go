package osfs

import (
	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// IsPlaceholder implements port.Placeholders. iCloud and every other File Provider mark one as dataless.
func (s *PathSandbox) IsPlaceholder(p domain.RelativePath) bool {
	var stat unix.Stat_t
	err := s.inParent(p, func(dir directory, name string) error {
		return uninterrupted(func() error { return unix.Fstatat(int(dir), name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	})
	return err == nil && stat.Flags&unix.SF_DATALESS != 0
}
