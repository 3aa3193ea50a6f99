// Package cli is the command line: it parses arguments, calls a use case and prints the outcome.
package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

const programName = "mcp-sandbox"

// Exit codes. Those of exec are the ones that timeout(1) uses, which commands rarely do.
const (
	exitFailure = 1
	exitUsage   = 2
	exitBlock   = 2 // the only code with which a hook stops a command
	exitTimeout = 124
	exitRefused = 125
)

// Run runs the command line, without the program's name, and returns the exit code.
func Run(args []string) int {
	root := newRoot()
	root.SetArgs(joinBooleans(args))
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	note("%s", describe(err))
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", cmd.CommandPath())
	}
	return codeOf(cmd.Name(), err)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   programName + " [flags] [ROOT...]",
		Short: "Give an AI assistant a directory to work in",
		Long: `mcp-sandbox lets an AI assistant use files, commands and Python in one folder,
and lets you undo what it did. With no command it serves ROOT over MCP.`,
		Example: `  mcp-sandbox client-config claude-desktop --root ~/notes
  mcp-sandbox exec -- make test
  mcp-sandbox diff
  mcp-sandbox undo`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	s := addSettings(root)
	makeServe(root, s)
	root.AddCommand(
		makeServe(&cobra.Command{Use: "serve [ROOT...]", Short: "Serve MCP on stdin and stdout (the default)"}, s),
		newCall(s), newExec(s), newPython(s), newHistory(s), newDiff(s), newUndo(s), newApprove(s), newHook(s), newDoctor(s), newClientConfig(s),
	)
	addVersionFlag(root)
	addHelpAll(root)
	root.SetFlagErrorFunc(explainFlagError)
	root.SetUsageFunc(printUsage)
	return root
}

// exitCode ends the program when all has been said.
type exitCode int

func (c exitCode) Error() string { return "exit code " + strconv.Itoa(int(c)) }

// usageError is a mistake in the command line.
type usageError string

func (e usageError) Error() string { return string(e) }

func usagef(format string, args ...any) error { return usageError(fmt.Sprintf(format, args...)) }

// takes checks the number of arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usagef("an argument is missing: %s %s", programName, cmd.Use)
		case len(args) > most:
			return usagef("%q is one argument too many: %s %s", args[most], programName, cmd.Use)
		}
		return nil
	}
}

func codeOf(subcommand string, err error) int {
	_, misused := errors.AsType[usageError](err)
	switch {
	case subcommand == "hook":
		return exitBlock
	case errors.Is(err, infrastructure.InvalidConfig):
		return exitUsage
	case subcommand == "exec":
		return exitRefused
	case misused:
		return exitUsage
	}
	return exitFailure
}

// describe is for the machine's owner, who has no server's log to find an unexpected error's cause in.
func describe(err error) string {
	known, ok := errors.AsType[*domain.Error](err)
	switch {
	case ok && known.Code == infrastructure.InvalidConfig:
		return known.Message
	case ok && known.Code == domain.Internal && known.Unwrap() != nil:
		return fmt.Sprintf("%s: %v", known.Code, known.Unwrap())
	}
	return wording.Error(err).Error()
}

func didYouMean(word string, candidates []string) string {
	if near := domain.Nearest(word, candidates); len(near) > 0 {
		return "; did you mean " + strings.Join(near, " or ") + "?"
	}
	return ""
}

// stamp is the version that the Makefile links in.
var stamp string

func version() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0-dev"
}
