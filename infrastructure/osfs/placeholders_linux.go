package osfs

import "github.com/mcpsandbox/mcp-sandbox/domain"

// IsPlaceholder implements port.Placeholders. Linux has no mark for one.
func (*PathSandbox) IsPlaceholder(domain.RelativePath) bool { return false }
