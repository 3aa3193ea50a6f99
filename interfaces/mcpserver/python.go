package mcpserver

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
)

type pythonArgs struct {
	Code     string               `arg:"code"`
	Path     *domain.RelativePath `arg:"path" help:"A file to run instead; function defaults to resolve"`
	Function string               `arg:"function"`
	Args     json.RawMessage      `arg:"args,list"`
	Kwargs   json.RawMessage      `arg:"kwargs,object"`
	Batch    json.RawMessage      `arg:"batch,lists" help:"Argument lists: one call each"`
	Input    *domain.RelativePath `arg:"input" help:"CSV, JSONL or workbook: function gets each row as a dict, else code gets rows. CSV cells are text; 1.234,5 becomes 1234.5"`
	Output   *domain.RelativePath `arg:"output" help:"A .csv or .jsonl"`
	Sheet    string               `arg:"sheet"`
	Header   *int                 `arg:"header" help:"Its line; 0: none"`
	Encoding string               `arg:"encoding"`
	Timeout  time.Duration        `arg:"timeout" help:"Seconds"`
}

// RunPython is the tool run_python.
var RunPython = offeredToReaders(claimedBy(pythonClaim, NewTool(Alters, Spec{
	Name: "run_python", Title: "Run restricted Python", Offered: func(app *application.App) bool { return app.Python.Available() == nil },
	Description: "Run Python to calculate or transform data, with no open(), no network and few imports. Gives the result of the last expression or " +
		"function, stdout and variables. For general Python use run_command.",
}, func(c *Call, in pythonArgs) error {
	result, err := c.App.Python.RunRows(c.Ctx, application.RowsRequest{
		PythonRequest: application.PythonRequest{
			Source: application.PythonSource{Code: in.Code, Path: in.Path}, Timeout: in.Timeout,
			Call:        port.PythonCall{Function: in.Function, Args: in.Args, Kwargs: in.Kwargs, Batch: in.Batch},
			MaxVariable: min(wording.MaxVariable, c.budget().Bytes/4),
		},
		Input: unlessBlank(in.Input), Output: unlessBlank(in.Output), Sheet: in.Sheet, Header: in.Header, Encoding: in.Encoding,
	})
	c.noteAll(wording.Rows(result))
	if c.result.Text = result.Python.Stdout; err == nil {
		c.sayPython(result)
		c.changed(result.Change)
	}
	return err
})))

func offeredToReaders(t *Tool) *Tool {
	t.alsoReads = true
	return t
}

// unlessBlank is for the clients that fill every argument, an unused path with ".".
func unlessBlank(path *domain.RelativePath) *domain.RelativePath {
	if path == nil || path.IsRoot() {
		return nil
	}
	return path
}

func pythonClaim(_ *application.App, in pythonArgs) schedule.Claim {
	switch {
	case in.Output != nil:
		return schedule.Claim{Does: writing.Does, After: writing.After, Slow: true}
	case in.Path != nil || in.Input != nil:
		return schedule.Claim{Does: reading.Does, After: reading.After, Slow: true}
	}
	return schedule.Claim{Slow: true}
}

// sayPython fits a result in MAX_OUTPUT by leaving out whole values, so that the payload is always JSON.
func (c *Call) sayPython(run application.RowsResult) {
	const punctuation = 64
	result, limit := run.Python, c.budget().Bytes
	stdout := quoteWithin(result.Stdout, limit/2+punctuation)
	if result.Omitted > 0 || len(stdout) < len(rawjson.Quote(result.Stdout)) {
		c.Note("stdout is cut in the middle; print less to see all of it.")
	}
	room := limit - len(stdout) - punctuation
	var payload []byte
	switch {
	case run.Results != nil:
		payload = fitResults(run, room)
	case result.Rows != nil:
		payload = fmt.Appendf(nil, `{"results":[%s]`, c.fitRows(result.Rows, room))
	case len(result.Value) > room:
		c.Note("The result is %s of JSON, more than fits (MCP_SANDBOX_MAX_OUTPUT), so result_preview has only its ends. Return less.", domain.FormatSize(int64(len(result.Value))))
		payload = append([]byte(`{"result_preview":`), quoteWithin(string(result.Value), room)...)
	case len(result.Value) == 0:
		payload = []byte(`{"result":null`)
	default:
		payload = append([]byte(`{"result":`), result.Value...)
	}
	payload = append(append(payload, `,"stdout":`...), stdout...)
	if len(result.Variables) > 0 {
		summaries := fitSummaries(result.Summaries, (limit-len(payload)-punctuation)/2)
		payload = fmt.Appendf(payload, `,"variables":{%s}%s`, c.fitVariables(result, limit-len(payload)-len(summaries)-punctuation), summaries)
	}
	c.result.Text = string(append(payload, '}'))
}

// quoteWithin returns a JSON string of about room bytes at most, which holds a whole text or else its ends.
func quoteWithin(whole string, room int) []byte {
	quoted := rawjson.Quote(whole)
	for keep := min(len(whole), room); len(quoted) > room && keep > 0; keep = keep * 3 / 4 {
		quoted = rawjson.Quote(keepEnds(whole, text.Budget{Bytes: keep}))
	}
	return quoted
}

func (c *Call) fitRows(rows []port.PythonRow, room int) (joined []byte) {
	for i, row := range rows {
		before := len(joined)
		if i > 0 {
			joined = append(joined, ',')
		}
		switch {
		case row.Error != "":
			joined = append(append(append(joined, `{"error":`...), quoteWithin(row.Error, room/2)...), '}')
		case len(row.Value) > room:
			joined = append(joined, `{"error":"the result is larger than MCP_SANDBOX_MAX_OUTPUT"}`...)
		default:
			joined = append(append(append(joined, `{"result":`...), row.Value...), '}')
		}
		if i > 0 && len(joined) > room {
			c.result.Meta["rows_returned"] = i
			c.Note("There is more: results holds the first %d of %d rows. To continue, call run_python with batch[%d:] as batch.", i, len(rows), i)
			return joined[:before]
		}
	}
	return joined
}

// fitResults begins an object with the counts, and as many of the first errors and rows as fit.
func fitResults(run application.RowsResult, room int) []byte {
	results := run.Results
	payload := []byte("{")
	if run.Input != nil {
		payload = fmt.Appendf(payload, `"read":%d,`, run.Input.Count)
	}
	payload = fmt.Appendf(payload, `"count":%d,"failed":%d`, results.Count, results.Failed)
	room = (room - len(payload)) / 2
	var failures []json.RawMessage
	for _, failure := range results.Errors {
		failures = append(failures, fmt.Appendf(nil, `{"row":%d,"error":%s}`, failure.Row, quoteWithin(failure.Error, room/2)))
	}
	return fmt.Appendf(payload, `,"first_rows":[%s],"errors":[%s]`, joinWithin(results.First, room), joinWithin(failures, room))
}

// joinWithin joins the first values that fit in room.
func joinWithin(values []json.RawMessage, room int) (joined []byte) {
	for i, value := range values {
		if len(joined)+len(value) >= room {
			break
		}
		if i > 0 {
			joined = append(joined, ',')
		}
		joined = append(joined, value...)
	}
	return joined
}

// fitSummaries returns one more member for the payload, or nothing.
func fitSummaries(summaries []port.PythonSummary, room int) []byte {
	var members []json.RawMessage
	for _, summary := range summaries {
		members = append(members, fmt.Appendf(nil, "%s:%s", rawjson.Quote(summary.Name), rawjson.Quote(wording.Variable(summary))))
	}
	if joined := joinWithin(members, room); joined != nil {
		return fmt.Appendf(nil, `,"summaries":{%s}`, joined)
	}
	return nil
}

func (c *Call) fitVariables(result port.PythonResult, room int) (joined []byte) {
	var left []string
	for _, summary := range result.Summaries {
		left = append(left, summary.Name)
	}
	for name, value := range rawjson.Of(result.Variables).Members() {
		if len(joined)+len(name)+len(value.Source())+len(`,"":`) > room {
			left = append(left, name)
			continue
		}
		if joined != nil {
			joined = append(joined, ',')
		}
		joined = append(append(rawjson.AppendQuote(joined, name), ':'), value.Source()...)
	}
	if left != nil {
		c.Note("Large variables are left out: %.200s. To get one whole, make it the last expression.", strings.Join(left, ", "))
	}
	return joined
}
