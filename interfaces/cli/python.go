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
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

func newPython(s *settings) *cobra.Command {
	var function, args, kwargs, batch string
	var data pythonFiles
	var header int
	cmd := &cobra.Command{
		Use:   "python FILE",
		Short: "Run restricted Python",
		Long: `Runs FILE, or stdin for -, as restricted Python, and prints the outcome as JSON.
A FILE that is not found from here is looked for in the root.
--input and --output are in the root, and relative to here if here is in the root too.`,
		Example: `  mcp-sandbox python sums.py
  mcp-sandbox python year.py --function resolve --args '["born 1984"]'
  mcp-sandbox python year.py --function resolve --input people.csv --output years.csv`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, files []string) error {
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
			if cmd.Flags().Changed("header") {
				data.header = &header
			}
			use := assembly.OneLook
			if data.output != "" {
				use = assembly.OneCall
			}
			return s.once(use, nil, func(ctx context.Context, box session) error { return runPython(ctx, box, files[0], call, data) })
		},
	}
	cmd.Flags().StringVar(&function, "function", "", "Call the function of this `name`; with arguments, the default is resolve.")
	cmd.Flags().StringVar(&args, "args", "", "Its arguments, as a `JSON` array.")
	cmd.Flags().StringVar(&kwargs, "kwargs", "", "Its keyword arguments, as a `JSON` object.")
	cmd.Flags().StringVar(&batch, "batch", "", "A `JSON` array of argument arrays, to call it once for each.")
	cmd.Flags().StringVar(&data.input, "input", "", "A CSV, JSON Lines or workbook `file`. The function gets each row; without one, the code gets rows.")
	cmd.Flags().StringVar(&data.output, "output", "", "A .csv, .tsv or .jsonl `file` for the results.")
	cmd.Flags().StringVar(&data.sheet, "sheet", "", "The `name` of the workbook's sheet; by default the first.")
	cmd.Flags().IntVar(&header, "header", 0, "The `line` of the input's header, or 0 if it has none; by default it is found.")
	cmd.Flags().StringVar(&data.encoding, "encoding", "", "The input's `charset`; by default it is detected.")
	return cmd
}

// pythonFiles is the flags that name the files of a run, and how to read them.
type pythonFiles struct {
	input, output, sheet, encoding string
	header                         *int
}

func runPython(ctx context.Context, box session, file string, call port.PythonCall, files pythonFiles) (err error) {
	ctx = guard.WithOperation(ctx, "run_python")
	request := application.RowsRequest{PythonRequest: application.PythonRequest{Call: call}, Sheet: files.sheet, Encoding: files.encoding, Header: files.header}
	if request.Source, err = pythonSource(ctx, box, file, call.Function != ""); err != nil {
		return err
	}
	if files.input != "" {
		request.MaxVariable = wording.MaxVariable
		if request.Input, err = dataPath(ctx, box, files.input); err != nil {
			return err
		}
	}
	if files.output != "" {
		request.MaxVariable = wording.MaxVariable
		if request.Output, err = dataPath(ctx, box, files.output); err != nil {
			return err
		}
	}
	result, err := box.Python.RunRows(ctx, request)
	if noteAll(wording.Rows(result)); err != nil {
		_ = printPayload(result.Python.Stdout) // the run's own error matters more
		return err
	}
	if result.Change.TooLarge {
		note("%s", wording.TooLarge(result.Change.ID))
	}
	return printJSON(pythonReportOf(result))
}

func dataPath(ctx context.Context, box session, raw string) (*domain.RelativePath, error) {
	path, err := box.typedPath(ctx, "run_python", raw)
	return &path, err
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
