package harness

import (
	"bufio"
	"encoding/json"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

// Raw is a running server that a test talks to line by line.
type Raw struct {
	*Process
	lines *bufio.Reader
}

// Message is one line from the server.
type Message struct {
	ID     any
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *struct {
		Code    int
		Message string
	}
}

// Raw starts a server with these flags and sends it nothing.
func (b *Box) Raw(flags ...string) *Raw {
	b.t.Helper()
	process := start(b.t, b.Command(flags...))
	return &Raw{Process: process, lines: bufio.NewReader(process.stdout)}
}

// Initialize shakes hands on protocol 2025-06-18.
func (r *Raw) Initialize() *Raw {
	r.t.Helper()
	r.Request("hello", "initialize", Args{"protocolVersion": "2025-06-18", "capabilities": Args{}, "clientInfo": Args{"name": "raw", "version": "1"}})
	require.Nil(r.t, r.Receive().Error)
	r.Send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return r
}

// Send writes a line, adding the newline.
func (r *Raw) Send(line string) {
	r.t.Helper()
	_, err := io.WriteString(r.stdin, line+"\n")
	require.NoError(r.t, err)
}

// Request sends a request without waiting for its answer.
func (r *Raw) Request(id any, method string, params Args) {
	r.t.Helper()
	line, err := json.Marshal(Args{"jsonrpc": "2.0", "id": id, "method": method, "params": params})
	require.NoError(r.t, err)
	r.Send(string(line))
}

// Post sends a tool call without waiting for its answer.
func (r *Raw) Post(id int, tool string, args Args) {
	r.t.Helper()
	r.Request(id, "tools/call", Args{"name": tool, "arguments": args})
}

// CloseInput closes the server's stdin. Its answers can still be read.
func (r *Raw) CloseInput() { _ = r.stdin.Close() }

// Receive waits for the next line, which must be JSON.
func (r *Raw) Receive() Message {
	r.t.Helper()
	overdue := killWhenOverdue(r.cmd)
	defer overdue.Stop()
	line, err := r.lines.ReadBytes('\n')
	require.NoError(r.t, err, "the server ended, or gave no answer")
	var message Message
	require.NoError(r.t, json.Unmarshal(line, &message), "%.200s", line)
	return message
}

// Results waits for the answers to n posted calls, and returns them by id.
func (r *Raw) Results(n int) map[int]Result {
	r.t.Helper()
	results := map[int]Result{}
	for len(results) < n {
		message := r.Receive()
		require.Nil(r.t, message.Error)
		id, ok := message.ID.(float64)
		require.True(r.t, ok, "not the answer to a posted call: %+v", message)
		var result mcp.CallToolResult
		require.NoError(r.t, json.Unmarshal(message.Result, &result))
		results[int(id)] = newResult(r.t, &result)
	}
	return results
}
