package mcpserver

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

// A form always has a field that defaults to no, since a client that runs unattended may accept a form as it stands.
const (
	allowField = `"allow":{"type":"boolean","title":"Allow this","default":false}`
	filesForm  = `{"type":"object","properties":{` + allowField + `},"required":["allow"]}`
	hostsForm  = `{"type":"object","properties":{` + allowField +
		`,"lasting":{"type":"boolean","title":"For every command, until the server ends","default":false}},"required":["allow"]}`
)

func answerOf(result *mcp.ElicitResult) guard.Answer {
	switch {
	case result == nil || result.Action == "cancel":
		return guard.NoAnswer
	case result.Action != "accept" || result.Content["allow"] != true:
		return guard.No
	case result.Content["lasting"] == true:
		return guard.YesUntilClose
	}
	return guard.Yes
}

// questionKey names a question among those of one call, which has one of each topic at most.
func questionKey(q *guard.Question) string { return strings.ReplaceAll(string(q.Topic), " ", "_") }

// form escapes all that the assistant or a command wrote: this is what the person decides by.
func (c *Call) form(q *guard.Question) *mcp.ElicitParams {
	var message strings.Builder
	root, schema := wording.EscapeLine(c.App.Root()), filesForm
	switch q.Topic {
	case guard.ProtectedWrite:
		fmt.Fprintf(&message, "Let the assistant change protected files in %s? Your machine may run what they hold.\n", root)
	case guard.HeldChanges:
		fmt.Fprintf(&message, "Apply what a command wrote to protected files in %s? Your machine may run what they hold.\n\n$ %.200s\n", root, wording.EscapeLine(q.Command))
	case guard.RefusedHosts:
		schema = hostsForm
		fmt.Fprintf(&message, "Let the next run of this command reach %s? It could send there all that it can read in %s.\n\n$ %s\n",
			strings.Join(q.Hosts, ", "), root, wording.EscapeLine(q.Command))
	}
	for _, file := range q.Files {
		fmt.Fprintf(&message, "\n%s: %s\n%s", wording.EscapeLine(file.Path.String()), wording.Alteration(file.Before, file.After), wording.EscapeText(file.Diff))
	}
	if q.Partial {
		message.WriteString("\nMore is held, which only `mcp-sandbox approve` can show.\n")
	}
	return &mcp.ElicitParams{Mode: "form", Message: message.String(), RequestedSchema: json.RawMessage(schema)}
}
