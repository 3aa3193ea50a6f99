package porttest

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// pythonProgram is what the suite loads. A fake has to play its functions.
const pythonProgram = `
calls = 0
def count():
    global calls
    calls += 1
    return calls
def echo(value):
    print("echo")
    if value is None:
        raise ValueError("nothing")
    return [value]
def spin():
    while True: pass
`

// Python checks the contract of port.Python.
func Python(t *testing.T, python port.Python) {
	require.NoError(t, python.Available())
	load := func(t *testing.T) port.PythonProcess {
		process, err := python.Start(t.Context())
		require.NoError(t, err)
		t.Cleanup(process.Close)
		_, err = process.Run(t.Context(), port.PythonRequest{Program: &port.PythonProgram{Name: "suite", Source: []byte(pythonProgram)}})
		require.NoError(t, err)
		return process
	}
	call := func(ctx context.Context, process port.PythonProcess, call port.PythonCall) (port.PythonResult, error) {
		return process.Run(ctx, port.PythonRequest{Call: &call, MaxStdout: 1024})
	}
	count := func(t *testing.T, process port.PythonProcess) string {
		result, err := call(t.Context(), process, port.PythonCall{Function: "count"})
		require.NoError(t, err)
		return string(result.Value)
	}

	t.Run("a namespace lasts as long as its process", func(t *testing.T) {
		process := load(t)
		assert.Equal(t, []string{"1", "2", "1"}, []string{count(t, process), count(t, process), count(t, load(t))})
	})
	t.Run("each request has its own output and keeps every digit", func(t *testing.T) {
		process := load(t)
		for range 2 {
			result, err := call(t.Context(), process, port.PythonCall{Function: "echo", Args: json.RawMessage("[12345678901234567890123]")})
			require.NoError(t, err)
			assert.Equal(t, "[12345678901234567890123]", string(result.Value))
			assert.Equal(t, "echo\n", result.Stdout)
		}
	})
	t.Run("an exception leaves the process usable", func(t *testing.T) {
		process := load(t)
		result, err := call(t.Context(), process, port.PythonCall{Function: "echo", Args: json.RawMessage("[null]")})
		require.ErrorIs(t, err, domain.InvalidArgument)
		raised, _ := errors.AsType[*port.PythonError](err)
		assert.EqualError(t, raised, "ValueError: nothing")
		assert.Equal(t, "echo\n", result.Stdout)

		_, err = call(t.Context(), process, port.PythonCall{Function: "absent"})
		assert.ErrorContains(t, err, "NameError")
		assert.Equal(t, "1", count(t, process))
	})
	t.Run("a batch has an error for each row", func(t *testing.T) {
		process := load(t)
		result, err := call(t.Context(), process, port.PythonCall{Function: "echo", Batch: json.RawMessage("[[null],[2]]")})
		require.NoError(t, err)
		require.Len(t, result.Rows, 2)
		assert.Contains(t, result.Rows[0].Error, "ValueError: nothing")
		assert.Equal(t, port.PythonRow{Value: json.RawMessage("[2]")}, result.Rows[1])

		result, err = call(t.Context(), process, port.PythonCall{Function: "echo", Batch: json.RawMessage("[]")})
		require.NoError(t, err)
		assert.Equal(t, []port.PythonRow{}, result.Rows)
	})
	t.Run("a deadline ends the process", func(t *testing.T) {
		process := load(t)
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		_, err := call(ctx, process, port.PythonCall{Function: "spin"})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		_, err = call(t.Context(), process, port.PythonCall{Function: "count"})
		assert.ErrorIs(t, err, domain.Unavailable)
	})
	t.Run("a closed process takes no request", func(t *testing.T) {
		process := load(t)
		process.Close()
		_, err := call(t.Context(), process, port.PythonCall{Function: "count"})
		assert.ErrorIs(t, err, domain.Unavailable)
	})
}
