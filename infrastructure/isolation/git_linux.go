//go:build amd64 || arm64

package isolation

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/gitview"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// showGit adds to a request what keeps git usable: the user's identity, and masks that it cannot tell
// from the real files.
func (i *Isolator) showGit(ctx context.Context, s *site, pool *pool, view port.View, request *message.Request) error {
	if !pool.namespaces {
		request.Masks = nil
	}
	// The repository's settings can name programs, so git is confined, and sees no more than the command.
	run := func(ctx context.Context, dir string, argv []string, input string, output io.Writer) (int, error) {
		launch := port.Launch{Argv: argv, View: port.View{Masked: view.Masked}, Stdin: strings.NewReader(input), Stdout: output}
		query := s.request(pool.namespaces, launch)
		query.Dir = dir
		query.Env = slices.Concat(query.Env, gitview.QueryEnv)
		p, err := i.launch(ctx, s, pool, query, launch)
		if err != nil {
			return 0, err
		}
		defer context.AfterFunc(ctx, p.Kill)()
		return p.Wait().Code, ctx.Err()
	}
	return s.git.Show(ctx, request, []string{domain.QuotaFile, domain.QuotaDraft}, run)
}
