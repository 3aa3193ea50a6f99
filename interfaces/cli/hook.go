package cli

import (
	"context"
	"encoding/json"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/cli/internal/hook"
)

const (
	clientFlag = "client"
	serverFlag = "server"

	// hookPatience is less than an entry lets its client wait, since every client goes ahead when a hook takes too long.
	hookPatience = 45 * time.Second
)

func newHook(s *settings) *cobra.Command {
	var name, script string
	var servers []string
	cmd := &cobra.Command{
		Use:   "hook",
		Short: "Confine a client's own tools, as its hook",
		Long: `Reads a client's event on stdin. It wraps a command in 'mcp-sandbox exec', holds a file
tool to the policy, and enters an edit in history. Every failure exits with 2, which blocks the call.
For opencode it is the shell itself. 'mcp-sandbox client-config hook' prints the entry that installs it.`,
		Args: takes(0, 0),
		// A panic needs no handler: the Go runtime exits with 2 as well.
		RunE: func(cmd *cobra.Command, _ []string) error {
			survivePipeClosing()
			client, err := hookClientNamed(name)
			switch {
			case err != nil:
				return err
			case (client == hook.OpenCode) != cmd.Flags().Changed("command"):
				return usagef("-c and --client=%s go together: as that client's shell, this runs one command line, and is no terminal", hook.OpenCode)
			case client == hook.OpenCode:
				return s.runAsShell(script)
			}
			defer time.AfterFunc(hookPatience, func() {
				note("the hook has not finished in %s; another command may be holding the root, so try again", hookPatience)
				os.Exit(exitBlock)
			}).Stop()
			return s.answerEvent(client, append(servers, programName))
		},
	}
	cmd.Flags().StringVar(&name, clientFlag, string(hook.ClaudeCode), "The `client`: claude-code, codex, gemini or opencode.")
	cmd.Flags().StringArrayVar(&servers, serverFlag, nil, "Let the tools of this MCP `server` carry commands, as those of mcp-sandbox may.")
	cmd.Flags().StringVarP(&script, "command", "c", "", "For opencode: run this shell `script`.")
	return cmd
}

func hookClientNamed(name string) (hook.Client, error) {
	name, err := choose(name, []string{string(hook.ClaudeCode), string(hook.Codex), string(hook.Gemini), string(hook.OpenCode)})
	return hook.Client(name), err
}

func (s *settings) answerEvent(client hook.Client, servers []string) error {
	event, err := readAll(os.Stdin, "stdin")
	if err != nil {
		return err
	}
	call, err := hook.Parse(client, event, servers)
	if err != nil {
		return err
	}
	ctx := context.Background()
	if call.Shell != nil {
		return s.confineShell(ctx, call)
	}
	return s.vetFiles(guard.WithOperation(ctx, call.Tool), call)
}

func printAnswer(answer hook.Answer, err error) error {
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(answer)
}
