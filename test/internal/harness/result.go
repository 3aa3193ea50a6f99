package harness

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

// Result is a tool's answer, taken apart.
type Result struct {
	Text    string         // the payload, or the whole error
	Notice  string         // the second block, if any
	Code    string         // the error code; empty on success
	Meta    map[string]any // _meta
	Content []mcp.Content  // every block, media included

	t testing.TB
}

func newResult(t testing.TB, from *mcp.CallToolResult) Result {
	result := Result{t: t, Meta: from.Meta, Content: from.Content}
	for i, block := range from.Content {
		if text, ok := block.(*mcp.TextContent); ok && i == 0 {
			result.Text = text.Text
		} else if ok {
			result.Notice += text.Text
		}
	}
	if from.IsError {
		result.Code, _, _ = strings.Cut(result.Text, ":")
	}
	return result
}

// Int returns a number that _meta must hold, such as change_id or exit_code.
func (r Result) Int(key string) int {
	r.t.Helper()
	number, ok := r.Meta[key].(float64)
	require.True(r.t, ok, "_meta has no number %q: %v\n%s\n%s", key, r.Meta, r.Text, r.Notice)
	return int(number)
}

// JSON returns a payload that must be a JSON object.
func (r Result) JSON() map[string]any {
	r.t.Helper()
	var object map[string]any
	require.NoError(r.t, json.Unmarshal([]byte(r.Text), &object), r.Text)
	return object
}

// Lines returns the payload's lines.
func (r Result) Lines() []string {
	if r.Text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(r.Text, "\n"), "\n")
}

// Next returns the whole arguments of the call that continues a cut result, and nil after the last page.
func (r Result) Next() Args {
	next, _ := r.Meta["next"].(Args)
	return next
}
