package cli

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver"
)

// maxInput bounds what a subcommand reads from stdin or a file. It is the server's limit on one message.
const maxInput = 64 << 20

func newCall(s *settings) *cobra.Command {
	var asJSON bool
	var stdinKey string
	cmd := &cobra.Command{
		Use:   "call TOOL [key=value...]",
		Short: "Call one tool and print its result",
		Long:  "Calls one tool. The result goes to stdout and notices to stderr.\nLists and objects are given as JSON. The exit code is 1 if the tool fails.",
		Example: `  mcp-sandbox call write_file path=notes.md content='# Notes'
  mcp-sandbox call edit_file path=notes.md edits='[{"oldText":"Notes","newText":"Plan"}]'
  date | mcp-sandbox call append_file path=log.txt --stdin content`,
		Args:              takes(1, math.MaxInt),
		ValidArgsFunction: completeCall,
		RunE: func(_ *cobra.Command, args []string) error {
			arguments, err := parseArguments(args[1:], stdinKey)
			if err != nil {
				return err
			}
			return s.once(assembly.OneCall, nil, func(ctx context.Context, box session) error {
				server, err := box.roots.server(ctx, box.loaded)
				if err != nil {
					return err
				}
				result := server.Call(ctx, args[0], arguments)
				// A file's content goes out exactly; anything else is lines.
				if !asJSON && !result.IsError && result.Text != "" && !strings.Contains(args[0], "read_") {
					result.Text = strings.TrimSuffix(result.Text, "\n") + "\n"
				}
				return printResult(result, asJSON)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "Print the result, its notice and its _meta as JSON.")
	cmd.Flags().StringVar(&stdinKey, "stdin", "", "Read the value of this `key` from stdin.")
	return cmd
}

func parseArguments(pairs []string, stdinKey string) (map[string]string, error) {
	if stdinKey != "" {
		text, err := readAll(os.Stdin, "stdin")
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, stdinKey+"="+string(text))
	}
	arguments := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		switch _, twice := arguments[key]; {
		case !ok || key == "":
			return nil, usagef("%q is not key=value", pair)
		case twice:
			return nil, usagef("%s is given twice", key)
		case key == "background" && !strings.EqualFold(value, "false"):
			return nil, usagef("a job would end with this call; use '%s exec --%s'", programName, jobFlag)
		case !utf8.ValidString(value):
			return nil, usagef("the value of %s is not UTF-8; send other bytes as base64, with encoding=base64", key)
		}
		arguments[key] = value
	}
	return arguments, nil
}

func readAll(in io.Reader, name string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxInput+1))
	if len(data) > maxInput {
		return nil, fmt.Errorf("%s holds more than %s", name, domain.FormatSize(maxInput))
	}
	return data, err
}

func printResult(result mcpserver.Result, asJSON bool) error {
	var err error
	switch {
	case asJSON:
		err = printJSON(struct {
			Text      string         `json:"text"`
			Notice    string         `json:"notice,omitempty"`
			Media     []byte         `json:"media,omitempty"`
			MediaType string         `json:"mediaType,omitempty"`
			Meta      map[string]any `json:"_meta,omitempty"`
			IsError   bool           `json:"isError"`
		}{result.Text, result.Notice, result.Media, result.MediaType, result.Meta, result.IsError})
	case result.IsError:
		fmt.Fprintln(os.Stderr, escapeText(result.Text))
	case result.Media != nil && isTerminal(os.Stdout):
		note("the result is %s of %s; redirect it to a file", domain.FormatSize(int64(len(result.Media))), result.MediaType)
	case result.Media != nil:
		_, err = os.Stdout.Write(result.Media)
	default:
		err = printPayload(result.Text)
	}
	if result.Notice != "" && !asJSON {
		fmt.Fprintln(os.Stderr, paletteFor(os.Stderr).paint(dim, escapeText(result.Notice)))
	}
	if result.IsError {
		return exitCode(exitFailure)
	}
	return err
}

func completeCall(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var completions []cobra.Completion
	for _, tool := range mcpserver.Tools() {
		if len(args) == 0 {
			completions = append(completions, cobra.CompletionWithDesc(tool.Name, tool.Title))
		} else if tool.Name == args[0] {
			for _, argument := range tool.Arguments {
				completions = append(completions, argument+"=")
			}
			return completions, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
	}
	return completions, cobra.ShellCompDirectiveNoFileComp
}
