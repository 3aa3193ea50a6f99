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
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/landlock"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// showGit adds to a request what keeps git usable: the user's settings, and masks that it cannot tell from the real
// files. It returns what tells of commits that should have been signed.
func (i *Isolator) showGit(ctx context.Context, s *site, pool *pool, launch port.Launch, request *message.Request) (unsigned func() bool, err error) {
	if !pool.namespaces {
		request.Masks = nil
	}
	// The repository's settings can name programs, so git is confined, and sees no more than the command.
	confined := func(files []message.File, env func(private string) []string) gitview.Run {
		return func(ctx context.Context, dir string, argv []string, input string, output io.Writer) (int, error) {
			launch := port.Launch{Argv: argv, View: port.View{Masked: launch.View.Masked}, Stdin: strings.NewReader(input), Stdout: output}
			query := s.request(pool, launch)
			query.Dir, query.Files = dir, files
			query.Env = slices.Concat(query.Env, gitview.QueryEnv, env(query.Private))
			p, err := i.launch(ctx, s, pool, query, launch)
			if err != nil {
				return 0, err
			}
			defer context.AfterFunc(ctx, p.Kill)()
			return p.Wait().Code, ctx.Err()
		}
	}
	request.Terminal = asTerminal(launch.Stdin) != nil
	commits, err := s.machine.Git.Show(ctx, request, []string{domain.QuotaFile, domain.QuotaDraft}, confined(nil, func(string) []string { return nil }))
	return func() bool {
		return commits.Unsigned(confined(request.Files, gitview.SettingsEnv))
	}, err
}

func (s *site) mayWriteRepository(namespaces bool) bool {
	return s.machine.Repository.Writable && namespaces && landlock.ABI() >= landlock.ABIRename
}
