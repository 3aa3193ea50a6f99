package python

import (
	"encoding/json"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// The messages that runner.py reads and writes.
type (
	message struct {
		Marker  string   `json:"marker"`
		Program *program `json:"program,omitempty"`
		Call    *call    `json:"call,omitempty"`
	}
	program struct {
		Name    string   `json:"name"`
		Source  []byte   `json:"source,omitempty"`
		Encoded bool     `json:"encoded"`
		Main    bool     `json:"main"`
		Imports []string `json:"imports"`
		Strict  bool     `json:"strict"`
	}
	call struct {
		Function string          `json:"function"`
		Args     json.RawMessage `json:"args,omitempty"`
		Kwargs   json.RawMessage `json:"kwargs,omitempty"`
		Batch    json.RawMessage `json:"batch,omitempty"`
	}
	reply struct {
		Value, Variables json.RawMessage
		Rows             []port.PythonRow
		Warnings         []string
		Error            *struct {
			port.PythonError
			Refused bool
		}
	}
)

func encodeRequest(request port.PythonRequest, marker string) ([]byte, error) {
	line, err := json.Marshal(message{marker, (*program)(request.Program), (*call)(request.Call)})
	if err != nil {
		return nil, domain.InvalidArgument.Wrapf(err, "the arguments are not valid JSON")
	}
	return append(line, '\n'), nil
}

func (r reply) result() (port.PythonResult, error) {
	result := port.PythonResult{Value: r.Value, Variables: r.Variables, Rows: r.Rows, Warnings: r.Warnings}
	if r.Error == nil {
		return result, nil
	}
	raised := &r.Error.PythonError
	switch {
	case r.Error.Refused:
		return result, domain.Forbidden.Wrapf(raised, "%s", raised.Traceback)
	case raised.Type == "MemoryError":
		return result, domain.InvalidArgument.Wrapf(raised, "%s\nThe code needs more than MCP_SANDBOX_PYTHON_MEMORY_LIMIT allows.", raised.Traceback)
	}
	return result, domain.InvalidArgument.Wrapf(raised, "%s", raised.Traceback)
}
