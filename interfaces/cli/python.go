package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
)

func newPython(s *settings) *cobra.Command {
	var function, args, kwargs, batch string
	cmd := &cobra.Command{
		Use:   "python FILE",
		Short: "Run restricted Python",
		Long: `Runs FILE, or stdin for -, as restricted Python, and prints the outcome as JSON.
A FILE that is not found from here is looked for in the root.`,
		Example: `  mcp-sandbox python sums.py
  mcp-sandbox python year.py --function resolve --args '["born 1984"]'`,
		Args: takes(1, 1),
		RunE: func(_ *cobra.Command, files []string) error {
			call := port.PythonCall{Function: function, Args: []byte(args), Kwargs: []byte(kwargs), Batch: []byte(batch)}
			for _, flag := range [][2]string{{"args", args}, {"kwargs", kwargs}, {"batch", batch}} {
				if flag[1] == "" {
					continue
				}
				if !json.Valid([]byte(flag[1])) {
					return usagef("--%s is not JSON: %s", flag[0], shorten(flag[1], 80))
				}
				call.Function = cmp.Or(function, "resolve")
			}
			return s.once(assembly.OneLook, nil, func(ctx context.Context, box session) error { return runPython(ctx, box, files[0], call) })
		},
	}
	cmd.Flags().StringVar(&function, "function", "", "Call the function of this `name`; with arguments, the default is resolve.")
	cmd.Flags().StringVar(&args, "args", "", "Its arguments, as a `JSON` array.")
	cmd.Flags().StringVar(&kwargs, "kwargs", "", "Its keyword arguments, as a `JSON` object.")
	cmd.Flags().StringVar(&batch, "batch", "", "A `JSON` array of argument arrays, to call it once for each.")
	return cmd
}

func runPython(ctx context.Context, box session, file string, call port.PythonCall) error {
	ctx = guard.WithOperation(ctx, "run_python")
	source, err := pythonSource(ctx, box, file, call.Function != "")
	if err != nil {
		return err
	}
	result, err := box.Python.Run(ctx, application.PythonRequest{Source: source, Call: call})
	if err != nil {
		_ = printPayload(result.Stdout) // the run's own error matters more
		return err
	}
	type row struct {
		Value json.RawMessage `json:"result,omitempty"`
		Error string          `json:"error,omitempty"`
	}
	var rows []row
	if result.Rows != nil {
		rows = make([]row, 0, len(result.Rows))
	}
	for _, r := range result.Rows {
		rows = append(rows, row(r))
	}
	return printJSON(struct {
		Result    json.RawMessage `json:"result,omitempty"`
		Results   []row           `json:"results,omitzero"`
		Stdout    string          `json:"stdout"`
		Variables json.RawMessage `json:"variables,omitempty"`
	}{result.Value, rows, result.Stdout, result.Variables})
}

// pythonSource reads the user's own file as it is, and leaves a file in the root to the policy.
func pythonSource(ctx context.Context, box session, file string, isResolver bool) (source application.PythonSource, err error) {
	source.Name = filepath.Base(file)
	if file == "-" {
		source.Name = "stdin"
		source.File, err = readAll(os.Stdin, "stdin")
		return source, err
	}
	if exists(file) {
		if file = filepath.Join(physical(filepath.Dir(file)), source.Name); !box.paths.IsWithinSandbox(file) {
			source.File, err = readFile(file)
			return source, err
		}
	}
	path, err := box.Locate(ctx, "run_python", file)
	if err != nil || isResolver {
		return application.PythonSource{Path: &path}, err
	}
	source.File, err = box.Files.ReadBytes(ctx, path)
	return source, err
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAll(file, path)
}
