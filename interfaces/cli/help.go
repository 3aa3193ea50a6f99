package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

const helpAllFlag = "help-all"

// commonSettings are the few that most people need, so that the help fits a screen.
const commonSettings = `
Common settings, for every command (--read-only is also MCP_SANDBOX_READ_ONLY):
  --root DIR              The directory to work in
  --profile NAME          project for code, documents for your own files
  --read-only             Allow no changes
  --allowed-domains LIST  Hosts that commands may reach
  --publish-ports LIST    Ports of jobs that you can open
  --timeout DURATION      How long a command may run

For all flags and settings, see 'mcp-sandbox --help-all'.
`

func addHelpAll(root *cobra.Command) {
	all, run := root.Flags().Bool(helpAllFlag, false, "Show every flag and setting."), root.RunE
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if *all {
			return cmd.Help()
		}
		return run(cmd, args)
	}
}

func printUsage(cmd *cobra.Command) error {
	var text strings.Builder
	width := terminalWidth()
	fmt.Fprintf(&text, "Usage:\n  %s\n", cmd.UseLine())
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "  %s COMMAND [flags]\n\nCommands:\n", cmd.CommandPath())
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				fmt.Fprintf(&text, "  %-14s %s\n", sub.Name(), sub.Short)
			}
		}
	}
	brief := !cmd.HasParent() && !cmd.Flags().Changed(helpAllFlag)
	if cmd.HasExample() && !brief {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", cmd.Example)
	}
	flags := "\nFlags:\n" + cmd.LocalNonPersistentFlags().FlagUsagesWrapped(width)
	switch {
	case brief:
		text.WriteString(commonSettings)
	case cmd.HasParent():
		fmt.Fprintf(&text, "%s\nFor --root, --profile and the other settings, see '%s --%s'.\n", flags, programName, helpAllFlag)
	default:
		text.WriteString(flags)
		text.WriteString("\nSettings, for every command (--max-file-size is also MCP_SANDBOX_MAX_FILE_SIZE):\n")
		text.WriteString(cmd.PersistentFlags().FlagUsagesWrapped(width))
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), text.String())
	return err
}
