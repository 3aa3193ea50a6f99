package mcpserver

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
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
	Timeout  time.Duration        `arg:"timeout" help:"Seconds"`
}

// RunPython is the tool run_python.
var RunPython = claimedBy(pythonClaim, NewTool(Reads, Spec{
	Name: "run_python", Title: "Run restricted Python", Offered: func(app *application.App) bool { return app.Python.Available() == nil },
	Description: "Run Python to calculate or transform data, with no files, no network and only a few imports. Gives JSON: the result of the last expression or " +
		"of function, stdout, and variables. For general Python use run_command.",
}, func(c *Call, in pythonArgs) error {
	result, err := c.App.Python.Run(c.Ctx, application.PythonRequest{
		Source: application.PythonSource{Code: in.Code, Path: in.Path}, Timeout: in.Timeout,
		Call: port.PythonCall{Function: in.Function, Args: in.Args, Kwargs: in.Kwargs, Batch: in.Batch},
	})
	if c.result.Text = result.Stdout; err == nil {
		c.sayPython(result)
	}
	return err
}))

func pythonClaim(_ *application.App, in pythonArgs) schedule.Claim {
	if in.Path != nil {
		return schedule.Claim{Does: reading.Does, After: reading.After, Slow: true}
	}
	return schedule.Claim{Slow: true}
}

// sayPython fits a result in MAX_OUTPUT by leaving out whole values, so that the payload is always JSON.
func (c *Call) sayPython(result port.PythonResult) {
	const punctuation = 64
	limit := c.App.Limits().MaxOutput
	stdout := quoteWithin(result.Stdout, limit/2+punctuation)
	if result.Omitted > 0 || len(stdout) < len(rawjson.Quote(result.Stdout)) {
		c.Note("stdout is cut in the middle; print less to see all of it.")
	}
	room := limit - len(stdout) - punctuation
	var payload []byte
	switch {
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
		payload = fmt.Appendf(payload, `,"variables":{%s}`, c.fitVariables(rawjson.Value(result.Variables), limit-len(payload)-punctuation))
	}
	c.result.Text = string(append(payload, '}'))
}

// quoteWithin returns a JSON string of about room bytes at most, which holds text or else its ends.
func quoteWithin(text string, room int) rawjson.Value {
	quoted := rawjson.Quote(text)
	for keep := min(len(text), room); len(quoted) > room && keep > 0; keep = keep * 3 / 4 {
		quoted = rawjson.Quote(keepEnds(text, keep))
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

func (c *Call) fitVariables(variables rawjson.Value, room int) (joined []byte) {
	var left []string
	for name, value := range variables.Members() {
		if len(joined)+len(name)+len(value)+len(`,"":`) > room {
			left = append(left, name)
			continue
		}
		if joined != nil {
			joined = append(joined, ',')
		}
		joined = append(append(rawjson.AppendQuote(joined, name), ':'), value...)
	}
	if left != nil {
		c.Note("Variables that did not fit are left out: %.200s.", strings.Join(left, ", "))
	}
	return joined
}
