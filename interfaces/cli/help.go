package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// printUsage lists the many settings only for the program itself, so that a subcommand's help fits a screen.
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
	if cmd.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", cmd.Example)
	}
	fmt.Fprintf(&text, "\nFlags:\n%s", cmd.LocalNonPersistentFlags().FlagUsagesWrapped(width))
	if cmd.HasParent() {
		fmt.Fprintf(&text, "\nFor --root, --profile and the other settings, see '%s --help'.\n", programName)
	} else {
		text.WriteString("\nSettings, for every command (--max-file-size is also MCP_SANDBOX_MAX_FILE_SIZE):\n")
		text.WriteString(cmd.PersistentFlags().FlagUsagesWrapped(width))
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), text.String())
	return err
}
