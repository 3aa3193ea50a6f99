package sandbox

import (
	"context"

	"github.com/mcpsandbox/mcp-sandbox/application"
)

// OutputPage holds up to MaxOutput bytes of Text. If there is More, it goes on at the offset Next.
type OutputPage = application.OutputPage

// ReadOutput returns what was printed from an offset in bytes on. The id is a Result's OutputID or a JobReport's ID.
func (s *Sandbox) ReadOutput(ctx context.Context, id int, offset int64) (OutputPage, error) {
	return whileOpen(ctx, s, "manage_job", func(ctx context.Context) (OutputPage, error) {
		return s.core.App.Outputs.Read(ctx, id, offset)
	})
}

// SearchOutput is ReadOutput for only the lines that an RE2 pattern matches, each after its own offset and a colon.
func (s *Sandbox) SearchOutput(ctx context.Context, id int, pattern string, offset int64) (OutputPage, error) {
	return whileOpen(ctx, s, "manage_job", func(ctx context.Context) (OutputPage, error) {
		return s.core.App.Outputs.Search(ctx, id, pattern, offset)
	})
}
