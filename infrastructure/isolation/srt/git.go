//go:build unix

package srt

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/gitview"
)

// showGit gives a cell the user's git settings, and has git ignore what is masked. It returns what tells of commits
// that should have been signed.
func (i *Isolator) showGit(s *site, c *cell, launch port.Launch) (unsigned func() bool) {
	file, isFile := launch.Stdin.(*os.File)
	c.request.Terminal = isFile && term.IsTerminal(int(file.Fd()))
	commits := s.machine.Git.ShowSettings(c.request, []string{domain.QuotaFile, domain.QuotaDraft})
	// The repository's settings can name programs, so git is confined, and sees no more than the command.
	confined := func(ctx context.Context, dir string, argv []string, input string, output io.Writer) (int, error) {
		query := port.Launch{Argv: argv, View: port.View{Masked: launch.View.Masked}, Stdin: strings.NewReader(input), Stdout: output}
		asking, err := s.newCell(query)
		if err != nil {
			return 0, err
		}
		request := asking.request
		request.Dir, request.Files = dir, c.request.Files
		request.Env = slices.Concat(request.Env, gitview.QueryEnv, gitview.SettingsEnv(request.Private))
		p, err := i.launch(ctx, s, asking, query)
		if err != nil {
			return 0, err
		}
		defer context.AfterFunc(ctx, p.Kill)()
		return p.Wait().Code, ctx.Err()
	}
	return func() bool { return commits.Unsigned(confined) }
}
