package port

import "github.com/mcpsandbox/mcp-sandbox/domain"

// Placeholders knows the files that a cloud service keeps elsewhere, and downloads when they are opened.
// It is safe for concurrent use.
type Placeholders interface {
	// IsPlaceholder downloads nothing. It takes a resolved path, and is false where it cannot tell.
	IsPlaceholder(p domain.RelativePath) bool
}
