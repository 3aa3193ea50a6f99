//go:build !linux

package osfs

import "github.com/mcpsandbox/mcp-sandbox/domain"

// freeLater does nothing here: a file is freed as it is removed.
func (*driver) freeLater(domain.RelativePath) (release func()) { return func() {} }
