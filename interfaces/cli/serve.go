package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/mcpsandbox/mcp-sandbox/domain/command"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
)

const repeatGrace = 5 * time.Second

// ballast is heap that is never touched, and so takes no memory. Without it a server's heap is so small that the collector
// runs during every large write. A higher GOGC would multiply the memory of a large root instead.
const ballast = 8 << 20

// makeServe turns cmd into one that serves.
func makeServe(cmd *cobra.Command, s *settings) *cobra.Command {
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkNotMisspelt(cmd, args); err != nil {
			return err
		}
		s.takeRoots(args)
		var findRoot config.RootFinder
		if s.findRoot {
			findRoot = clientRoot(".")
		}
		loaded, err := s.load(findRoot)
		if err != nil {
			return err
		}
		return serve(loaded)
	}
	return cmd
}

// checkNotMisspelt keeps a slip in a subcommand's name from being reported as a missing root.
func checkNotMisspelt(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || exists(args[0]) {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	if hint := didYouMean(args[0], names); hint != "" && !strings.ContainsAny(args[0], `/\~`) {
		return usagef("%q is neither a command nor a directory%s", args[0], hint)
	}
	return nil
}

func serve(loaded *config.Loaded) error {
	ctx, stop := untilSignalled()
	defer stop()
	log := newLog(loaded.Config, zerolog.DebugLevel)
	roots := openRoots{options: assembly.Options{Log: log}}
	defer roots.close()
	server, err := roots.server(ctx, loaded)
	if err != nil {
		return err
	}
	first := roots.open[0].App.Root()
	logSettings(log, loaded, first)
	if isTerminal(os.Stdin) {
		printConnectionHint(loaded, first)
	}
	defer runtime.KeepAlive(make([]byte, ballast))
	return server.Serve(ctx, os.Stdin, os.Stdout)
}

// untilSignalled returns a context that ends on a request to stop. A later request ends the program at once,
// but not one that follows within repeatGrace: some clients send SIGINT and SIGTERM a moment apart, and mean one thing by both.
func untilSignalled() (context.Context, context.CancelFunc) {
	survivePipeClosing()
	signalled, stopListening := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// The grace also covers the program's last moments, after its caller has cleaned up.
	ctx, cancel := context.WithCancel(signalled)
	context.AfterFunc(ctx, func() { time.AfterFunc(repeatGrace, stopListening) })
	return ctx, cancel
}

// survivePipeClosing makes a write to a reader that has gone an error, so that there is time to clean up.
// Ignoring the signal would do as well, but child processes would inherit that.
func survivePipeClosing() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

func printConnectionHint(loaded *config.Loaded, root string) {
	ask := command.Quote(append([]string{programName, "client-config", "CLIENT"}, loaded.Args()...))
	fmt.Fprint(os.Stderr, escapeText(fmt.Sprintf(`
Serving %s on stdin and stdout. This is meant to be started by an MCP client.
To connect one (claude-desktop, claude-code, cursor, vscode, codex, gemini or opencode), run:

  %s

Press Ctrl-C to stop.
`, root, ask)))
}
