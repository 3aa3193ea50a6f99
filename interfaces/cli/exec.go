package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

const (
	cwdFlag = "cwd"
	jobFlag = "job"

	errNoDashes = usageError("put -- before the command, or give a command line to -c")
)

func newExec(s *settings) *cobra.Command {
	var run guard.Command
	var cwd string
	var asJob bool
	cmd := &cobra.Command{
		Use:   "exec [flags] (-- CMD ARG... | -c SCRIPT)",
		Short: "Run a command, confined and undoable",
		Long: `Runs a command under the sandbox's policy, with this terminal or these pipes.
The root is, unless set, the enclosing git work tree, or else this directory.
The exit code is the command's, 124 on timeout, or 125 if it was refused.`,
		Example: "  mcp-sandbox exec --timeout 5m -- make test\n  mcp-sandbox exec -c 'sort names.txt | uniq > unique.txt'",
		Args: func(cmd *cobra.Command, args []string) error {
			switch hasScript := cmd.Flags().Changed("command"); {
			case hasScript && len(args) > 0:
				return usagef("-c takes one quoted command line, and %q comes after it", args[0])
			case !hasScript && (len(args) == 0 || cmd.ArgsLenAtDash() != 0):
				return errNoDashes
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			run.Argv = args
			survivePipeClosing()
			s.cwd = cwd
			return s.within(cmd.Context(), assembly.OneCall, workTreeAround(cwd), func(ctx context.Context, box session) (err error) {
				// A directory outside the root is a mistake only if it was asked for.
				if cwd != "" || box.paths.IsWithinSandbox(physical(".")) {
					if run.Dir, err = box.inRoot(ctx, "run_command", cwd); err != nil {
						return err
					}
				}
				if asJob {
					return execute(ctx, box.Commands.StreamAsJob, run)
				}
				return execute(ctx, box.Commands.Stream, run)
			})
		},
	}
	cmd.Flags().StringVarP(&run.Script, "command", "c", "", "Run this shell `script`.")
	cmd.Flags().StringVar(&cwd, cwdFlag, "", "Start in this `directory`, as if you had changed to it.")
	cmd.Flags().BoolVar(&asJob, jobFlag, false, "Run as a job: with no time limit, and without holding up other changes.")
	return cmd
}

func execute(ctx context.Context, stream func(context.Context, guard.Command) (guard.Outcome, error), run guard.Command) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	run.Stdin, run.Signals = os.Stdin, relaySignals(ctx, giveUp)
	run.Stdout, run.Stderr = watchedStreams()
	run.Notify = func(notices []domain.Notice) { noteAll(wording.Notices(notices)) }

	outcome, err := stream(guard.WithOperation(ctx, "run_command"), run)
	noteAll(wording.Notices(outcome.Notices))
	switch {
	case err == nil:
		return exitCode(outcome.ExitCode)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, domain.Timeout):
		note("%s", describe(err))
		return exitCode(exitTimeout)
	}
	return err
}

// watchedStreams has the command's errors pass through this process, since the hints come from them. A terminal stays the command's own.
func watchedStreams() (stdout, stderr io.Writer) {
	out, _ := os.Stdout.Stat()
	errs, err := os.Stderr.Stat()
	if err != nil || errs.Mode()&os.ModeCharDevice != 0 {
		return os.Stdout, os.Stderr
	}
	watched := &struct{ io.Writer }{os.Stderr}
	if os.SameFile(out, errs) {
		return watched, watched // so that the two keep their order
	}
	return os.Stdout, watched
}

// relaySignals offers this process's signals to the command. If a request to stop finds no taker, the
// command is still waiting for its turn, and the wait is given up.
func relaySignals(ctx context.Context, giveUp context.CancelCauseFunc) <-chan os.Signal {
	const patience, signalled = time.Second, 128
	stops := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT}
	received, offered := make(chan os.Signal, 8), make(chan os.Signal)
	signal.Notify(received, append(systemSignals(), stops...)...)
	go func() {
		for s := range received {
			select {
			case offered <- s:
			case <-ctx.Done():
			case <-time.After(patience):
				if slices.Contains(stops, s) {
					giveUp(exitCode(signalled + s.(syscall.Signal)))
				}
			}
		}
	}()
	return offered
}
