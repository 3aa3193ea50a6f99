package mcpserver

import (
	"fmt"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
)

var runPython = tool{
	name: "run_python", title: "Run restricted Python", claim: pythonClaim,
	offered: func(app *application.App) bool { return app.Python.Available() == nil },
	description: "Run Python to calculate or transform data, with no files, no network and only a few imports. Gives JSON: the result of the last expression or " +
		"of function, stdout, and variables. For general Python use run_command.",
	params: args.Params{
		{Name: "code"},
		{Name: "path", Help: "A file to run instead; function defaults to resolve"},
		{Name: "function"},
		{Name: "args", Type: args.List},
		{Name: "kwargs", Type: args.Object},
		{Name: "batch", Type: args.Lists, Help: "Argument lists: one call each"},
		{Name: "timeout", Type: args.Seconds, Help: "Seconds"},
	},
	run: func(c *call) error {
		request := application.PythonRequest{
			Source:  application.PythonSource{Code: c.args.String("code")},
			Timeout: c.args.Duration("timeout"),
			Call: port.PythonCall{
				Function: c.args.String("function"), Args: []byte(c.args.JSON("args")), Kwargs: []byte(c.args.JSON("kwargs")), Batch: []byte(c.args.JSON("batch")),
			},
		}
		if c.args.String("path") != "" {
			path, err := c.path("path")
			if err != nil {
				return err
			}
			request.Source.Path = &path
		}
		result, err := c.app.Python.Run(c.ctx, request)
		if c.result.Text = result.Stdout; err == nil {
			c.sayPython(result)
		}
		return err
	},
}

func pythonClaim(_ *application.App, values args.Values) schedule.Claim {
	if values.Has("path") {
		return schedule.Claim{Does: reading.Does, After: reading.After, Slow: true}
	}
	return schedule.Claim{Slow: true}
}

// sayPython fits a result in MAX_OUTPUT by leaving out whole values, so that the payload is always JSON.
func (c *call) sayPython(result port.PythonResult) {
	const punctuation = 64
	limit := c.app.Limits().MaxOutput
	stdout := quoteWithin(result.Stdout, limit/2+punctuation)
	if result.Omitted > 0 || len(stdout) < len(rawjson.Quote(result.Stdout)) {
		c.note("stdout is cut in the middle; print less to see all of it.")
	}
	room := limit - len(stdout) - punctuation
	var payload []byte
	switch {
	case result.Rows != nil:
		payload = fmt.Appendf(nil, `{"results":[%s]`, c.fitRows(result.Rows, room))
	case len(result.Value) > room:
		c.note("The result is %s of JSON, more than fits (MCP_SANDBOX_MAX_OUTPUT), so result_preview has only its ends. Return less.", domain.FormatSize(int64(len(result.Value))))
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

func (c *call) fitRows(rows []port.PythonRow, room int) (joined []byte) {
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
			c.fact("rows_returned", i)
			c.note("There is more: results holds the first %d of %d rows. To continue, call run_python with batch[%d:] as batch.", i, len(rows), i)
			return joined[:before]
		}
	}
	return joined
}

func (c *call) fitVariables(variables rawjson.Value, room int) (joined []byte) {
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
		c.note("Variables that did not fit are left out: %.200s.", strings.Join(left, ", "))
	}
	return joined
}
