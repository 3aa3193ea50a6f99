package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/cli/internal/hook"
)

// confineShell has the client run a command under exec with the hook's own settings, whatever the directory and the variables
// of its shell. It names the directory that was vetted by its true path, so that a link which changes meanwhile does not move the command.
func (s *settings) confineShell(ctx context.Context, call *hook.Call) error {
	s.cwd = call.Dir
	return s.within(ctx, assembly.OneLook, clientRoot(call.Project), func(ctx context.Context, box session) error {
		dir, err := box.inRoot(ctx, "hook", call.Dir)
		if err != nil {
			return err
		}
		decision, err := box.Commands.Vet(ctx, call.Shell.Script, dir)
		if err != nil {
			return err
		}
		cwd, err := box.paths.ResolvePath(dir)
		if err != nil {
			return err
		}
		program, err := os.Executable()
		if err != nil {
			return err
		}
		argv := []string{program, "exec", "--" + ignoreEnvFlag}
		var timeout time.Duration
		if call.Shell.Untimed {
			argv = append(argv, "--"+jobFlag)
		} else {
			timeout = timeoutOf(call.Shell, box.loaded)
			box.loaded.Config.Timeout = timeout
		}
		argv = append(append(argv, box.loaded.Args()...), "--"+cwdFlag+"="+cwd, "-c", call.Shell.Script)
		return printAnswer(call.Confine(argv, timeout, decision))
	})
}

// timeoutOf prefers what the call asks for, then what the owner has set, and then what the client has told its model.
func timeoutOf(shell *hook.Shell, loaded *config.Loaded) time.Duration {
	usual := hook.UsualTimeout()
	if loaded.IsSet("timeout") {
		usual = loaded.Config.Timeout
	}
	return min(cmp.Or(shell.Timeout, usual), loaded.Config.MaxTimeout)
}

// runAsShell runs a command for the client that started this process, and that keeps the time itself.
func (s *settings) runAsShell(script string) error {
	// The model chooses where a command starts, so it would choose the root too if that were looked for there.
	findRoot := func(settings config.Config) (string, error) {
		project, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", os.Getppid()))
		if err != nil {
			return "", fmt.Errorf("the client's directory cannot be found, so name a root with --root: %w", err)
		}
		return clientRoot(project)(settings)
	}
	return s.within(context.Background(), assembly.OneCall, findRoot, func(ctx context.Context, box session) error {
		dir, err := box.inRoot(ctx, "hook", physical("."))
		if err != nil {
			return err
		}
		return execute(ctx, box.Commands.StreamAsJob, guard.Command{Script: script, Dir: dir})
	})
}
