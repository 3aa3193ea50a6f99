package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/cli/internal/clients"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/cli/internal/hook"
)

// clientConfig is the flags of client-config.
type clientConfig struct {
	*settings
	serverName, hookClient string
	servers                []string
	inWSL                  string // the Linux build
}

func newClientConfig(s *settings) *cobra.Command {
	c := &clientConfig{settings: s}
	names := append(clients.Names(), "hook")
	cmd := &cobra.Command{
		Use:   "client-config CLIENT [ROOT...]",
		Short: "Print the entry that connects a client",
		Long: "Prints the entry that makes a client start this program with these settings.\n" +
			"CLIENT is one of " + strings.Join(names, ", ") + ".\nThe last confines a client's own tools.",
		Example: "  mcp-sandbox client-config claude-code --root . --profile project\n" +
			"  mcp-sandbox client-config codex --find-root\n  mcp-sandbox client-config hook --client codex",
		ValidArgs: names,
		Args:      cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usagef("name a client: %s", strings.Join(names, ", "))
			}
			s.takeRoots(args[1:])
			switch name, err := choose(args[0], names); {
			case err != nil:
				return err
			case c.inWSL != "" && (name == "hook" || runtime.GOOS != "windows"):
				return usagef("--%s is for a server's entry, asked of the Windows build; a client that itself runs in WSL needs no flag, and only such a one can have the hook", wslFlag)
			case name == "hook":
				return c.printHook()
			case cmd.Flags().Changed(clientFlag) || cmd.Flags().Changed(serverFlag):
				return usagef("--%s and --%s are for 'client-config hook'", clientFlag, serverFlag)
			default:
				return c.printServer(clients.Named(name))
			}
		},
	}
	cmd.Flags().StringVar(&c.serverName, "name", programName, "The server's name in the client.")
	cmd.Flags().StringVar(&c.hookClient, clientFlag, string(hook.ClaudeCode), "The hook's `client`: claude-code, codex, gemini or opencode.")
	cmd.Flags().StringArrayVar(&c.servers, serverFlag, nil, "Have the hook let the tools of this MCP `server` carry commands.")
	cmd.Flags().StringVar(&c.inWSL, wslFlag, "", "On Windows, start the Linux build in WSL 2, from this `path` there.")
	cmd.Flags().Lookup(wslFlag).NoOptDefVal = usualInWSL
	return cmd
}

// choose finds a name however it is spelt, so that "VS Code" and "claude_desktop" name a client.
func choose(given string, names []string) (string, error) {
	squeeze := func(name string) string {
		return strings.NewReplacer(" ", "", "-", "", "_", "").Replace(strings.ToLower(name))
	}
	index := slices.IndexFunc(names, func(name string) bool { return squeeze(name) == squeeze(given) })
	if index < 0 {
		return "", usagef("%q is not one of %s%s", given, strings.Join(names, ", "), didYouMean(given, names))
	}
	return names[index], nil
}

func (c *clientConfig) printServer(client clients.Client) error {
	if c.findRoot && !client.StartsInProject {
		return usagef("%s does not start a server in your project, so --%s would find nothing; name a root", client.Name, findRootFlag)
	}
	program, loaded, err := c.prepare(c.findRoot)
	if err != nil {
		return err
	}
	settings := &loaded.Config
	if !loaded.IsSet("ask") {
		settings.Ask = client.Asks
	}
	argv := append([]string{program, "serve"}, loaded.Args()...)
	if c.inWSL != "" {
		if argv, err = serveInWSL(c.inWSL, loaded); err != nil {
			return err
		}
		note(wslConsequence)
	} else if runtime.GOOS == "windows" {
		note(wslOffer)
	}
	if c.findRoot {
		argv = append(argv, "--"+findRootFlag)
	}
	server := clients.Server{Name: c.serverName, Argv: argv, FindsRoot: c.findRoot, Variables: variablesOf(*settings), LongestCall: max(settings.MaxTimeout, settings.PythonTimeout)}
	if settings.Ask {
		server.LongestCall += guard.AnswerTime
	}
	if loaded.ChoseMaxOutput() {
		server.MaxOutput = settings.MaxOutput
	}
	return printEntry(client.Entry(server))
}

// variablesOf lists the variables that a server reads, beyond those that every client passes on. A pattern cannot be listed.
func variablesOf(settings config.Config) []string {
	names := append([]string{"XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"}, settings.PassEnv...)
	return slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, "*") })
}

func (c *clientConfig) printHook() error {
	client, err := hookClientNamed(c.hookClient)
	if err != nil {
		return err
	}
	// A hook with no root follows its client from project to project.
	program, loaded, err := c.prepare(true)
	if err != nil {
		return err
	}
	if err := onTrial(loaded, loaded.Config.Root == "", func(ctx context.Context, box session) error {
		if err := box.Commands.Available(); err != nil {
			return err
		}
		_, err := box.Commands.Tier(ctx)
		return err
	}); err != nil {
		note("no hook is printed, since commands cannot be confined here; turn the client's own shell off instead")
		return err
	}
	if client == hook.OpenCode && loaded.Config.Root == "" && runtime.GOOS != "linux" {
		return usagef("only on Linux can the shell of %s find its project; name a root", client)
	}
	argv := append([]string{program, "hook"}, loaded.Args()...)
	if client != hook.ClaudeCode {
		argv = append(argv, "--"+clientFlag+"="+string(client))
	}
	for _, server := range append(c.servers, c.serverName) {
		if server != programName {
			argv = append(argv, "--"+serverFlag+"="+server)
		}
	}
	return printEntry(clients.Hook(client, argv, hookPatience))
}

// prepare returns this program's path, and the settings as they are to be passed on.
func (c *clientConfig) prepare(mayLackRoot bool) (program string, loaded *config.Loaded, err error) {
	if program, err = os.Executable(); err != nil {
		return "", nil, err
	}
	var noRoot config.RootFinder
	if mayLackRoot {
		noRoot = func(config.Config) (string, error) { return "", nil }
	}
	if loaded, err = c.load(noRoot); err != nil {
		return "", nil, err
	}
	noteAll(loaded.Warnings)
	if strings.Contains(program, "go-build") {
		note("this program's path is a temporary one of 'go run'; use 'go install' or 'make build', and ask again")
	}
	settings := &loaded.Config
	if c.findRoot && settings.Root != "" {
		return "", nil, usagef("--%s and a root, %s, are both set; leave one out", findRootFlag, settings.Root)
	}
	if !mayLackRoot || settings.Root != "" {
		if settings.Root, err = checkRoots(loaded); err != nil {
			return "", nil, err
		}
	}
	// Some clients do not pass on the variables that place the state, and a second place would split the history and the lock.
	if settings.StateDir == "" {
		state, err := settings.StatePath(cmp.Or(settings.Root, program))
		if err != nil {
			return "", nil, err
		}
		settings.StateDir = filepath.Dir(state)
	}
	return program, loaded, nil
}

// checkRoots gives advice on each root, and returns the first one's absolute path.
func checkRoots(loaded *config.Loaded) (first string, err error) {
	all, err := loaded.Config.Split()
	for _, one := range all {
		root, err := checkRoot(one)
		if err != nil {
			return "", err
		}
		for _, advice := range []string{profileAdvice(loaded, root), quotaAdvice(one, root)} {
			if advice != "" {
				note("%s", advice)
			}
		}
		first = cmp.Or(first, root)
	}
	return first, err
}

func printEntry(entry clients.Entry, err error) error {
	if err != nil {
		return err
	}
	note("add this to %s", entry.Where)
	if err := printPayload(entry.Text); err != nil {
		return fmt.Errorf("the entry cannot be printed: %w", err)
	}
	noteAll(entry.Advice)
	return nil
}
