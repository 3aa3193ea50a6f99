package mcpserver

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"
	"github.com/segmentio/encoding/json"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/protocol"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
)

// maxContinuation is how much of a notice may repeat a call's arguments.
const maxContinuation = 2 << 10

// Result is what a tool answered.
type Result struct {
	Text      string // the payload, or "code: what happened"
	Media     []byte // an image or a sound, in place of Text
	MediaType string
	Notice    string
	Meta      map[string]any // as encoding/json decodes it
	IsError   bool
}

// Call is one use of a tool, and its result as the tool builds it. If the tool returns an error, the
// client gets its code and message; of one that is no *domain.Error, only the log gets the text.
type Call struct {
	Ctx context.Context  // for the use cases: it carries cancellation, the tool's name, warnings and progress
	App *application.App // of the root that the call's paths lie in

	roots    *application.Roots
	first    *application.App
	placed   bool // a path has chosen the App
	tool     *Tool
	log      zerolog.Logger
	request  *mcp.CallToolRequest // nil if there is no client
	canAsk   bool                 // the settings and the client let the guard's questions be put
	raw      rawjson.Value
	args     args.Values
	result   Result
	question mcp.InputRequestMap

	// The notices of a run are worded last, since the person's answers may overtake them.
	command string
	notices []domain.Notice

	mu    sync.Mutex // warnings may come from several goroutines
	notes []string
}

func (s *Server) run(ctx context.Context, t *Tool, arguments rawjson.Value, request *mcp.CallToolRequest, progress func(string)) *Call {
	c := s.newCall(t)
	s.attach(ctx, c, arguments, request, progress)
	return c.conclude(c.perform())
}

func (s *Server) newCall(t *Tool) *Call {
	return &Call{App: s.app, first: s.app, roots: s.roots, tool: t, log: s.options.Log, result: Result{Meta: map[string]any{}}}
}

// attach gives a call the request that it is to answer.
func (s *Server) attach(ctx context.Context, c *Call, arguments rawjson.Value, request *mcp.CallToolRequest, progress func(string)) {
	c.request, c.raw, c.canAsk = request, arguments, s.canAsk(request)
	warn := func(warning domain.Warning) { c.warn(wording.Warning(warning)) }
	c.Ctx = guard.WithOperation(guard.WithCaller(ctx, guard.Caller{Warning: warn, Progress: progress}), c.tool.Name())
	c.Ctx = guard.WithBudget(c.Ctx, s.budgetFor(request))
	if c.tool.effect == Reads {
		c.Ctx = guard.WithoutWrites(c.Ctx)
	}
}

func (c *Call) perform() error {
	if err := c.Ctx.Err(); err != nil {
		return err
	}
	return c.tool.run(c)
}

// conclude makes the result final, unless the tool has asked a question of its own.
func (c *Call) conclude(err error) *Call {
	c.noteAll(wording.Notices(c.notices))
	if err == nil {
		c.noteRoot()
	}
	if !errors.Is(err, errAsked) {
		c.question, c.result = nil, c.finish(err)
	}
	return c
}

// finish words an error, and holds the result to what every result must be: UTF-8, and within its budget.
func (c *Call) finish(err error) Result {
	budget := c.budget()
	text, escaped := escapeInvalid(c.result.Text)
	if escaped {
		c.Note(`Bytes that are not UTF-8 are shown as \xNN.`)
	}
	if err != nil {
		if c.result.IsError = true; text != "" {
			text = "\n\nOutput so far:\n" + text
		}
		message, _ := escapeInvalid(c.explain(err))
		text = message + text
	}
	if !budget.Holds(text) {
		c.Note("The text was cut to fit in %s (MCP_SANDBOX_MAX_OUTPUT, or what the client takes).", domain.FormatSize(int64(budget.Bytes)))
	}
	notice, _ := escapeInvalid(strings.Join(c.notes, "\n"))
	c.result.Text, c.result.Notice = keepEnds(text, budget), keepEnds(notice, noticeBudget)
	return c.result
}

// explain words an error, and gives the log what an internal one keeps from the client.
func (c *Call) explain(err error) string {
	explained := wording.Explain(err)
	if explained.Code == domain.Internal {
		c.log.Error().Str("tool", c.tool.Name()).Err(explained).AnErr("cause", errors.Unwrap(explained)).Msg("a call failed")
	}
	return explained.Error()
}

func (c *Call) forSDK() *mcp.CallToolResult {
	if c.question != nil {
		return &mcp.CallToolResult{InputRequests: c.question}
	}
	r := c.result
	blocks := []mcp.Content{&mcp.TextContent{Text: r.Text}}
	if isAudio(r.MediaType) {
		blocks[0] = &mcp.AudioContent{MIMEType: r.MediaType, Data: r.Media}
	} else if r.Media != nil {
		blocks[0] = &mcp.ImageContent{MIMEType: r.MediaType, Data: r.Media}
	}
	if r.Notice != "" {
		blocks = append(blocks, &mcp.TextContent{Text: r.Notice})
	}
	return &mcp.CallToolResult{Content: blocks, IsError: r.IsError, Meta: r.Meta}
}

func isAudio(mediaType string) bool { return strings.HasPrefix(mediaType, "audio/") }

func (c *Call) takesAudio() bool {
	return c.request == nil || c.request.ProtocolVersion() >= protocol.AudioSince
}

var errAsked = domain.Unavailable.Errorf("the person has been asked, and has not answered yet")

// Ask puts a question to the person, through the client. The first time it returns an error, which the tool
// returns in turn; the tool is then run again from its start, and Ask returns the answer. So a tool asks
// before it acts, and asks once. It fails with Unavailable if the client cannot ask, and with Forbidden
// if the person declines or dismisses the question.
//
// The answer is the client's word: one that never showed the question can still send it.
func (c *Call) Ask(question *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	var client *mcp.ClientCapabilities
	if c.request != nil {
		client = c.request.ClientCapabilities()
	}
	if client == nil || client.Elicitation == nil {
		return nil, domain.Unavailable.Errorf("%s must ask the person, and this client cannot", c.tool.Name())
	}
	key := fmt.Sprintf("%x", sha256.Sum256([]byte(c.tool.Name()+"\x00"+question.Message)))
	answers := c.request.Params.InputResponses
	switch answer, fits := answers[key].(*mcp.ElicitResult); {
	case fits && answer.Action == "accept":
		return answer, nil
	case fits:
		return nil, domain.Forbidden.Errorf("the person was asked, and did not accept")
	case len(answers) > 0:
		return nil, domain.Conflict.Errorf("the answer belongs to another question; call %s again", c.tool.Name())
	}
	c.question = mcp.InputRequestMap{key: question}
	return nil, errAsked
}

// Say sets the result's text.
func (c *Call) Say(format string, values ...any) { c.result.Text = fmt.Sprintf(format, values...) }

// SayJSON sets the result's text to a value's JSON.
func (c *Call) SayJSON(value any) error {
	encoded, err := json.Append(nil, value, 0)
	c.result.Text = string(encoded)
	return err
}

// Note adds a line to the notice, which is the result's second block.
func (c *Call) Note(format string, values ...any) {
	c.noteAll([]string{fmt.Sprintf(format, values...)})
}

func (c *Call) noteAll(sentences []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notes = append(c.notes, sentences...)
}

func (c *Call) warn(message string) { c.Note("Warning: %s", message) }

// Report returns a use case's error or, if there is none, says what it did and gives the change's number.
func (c *Call) Report(change domain.Change, err error, format string, values ...any) error {
	if err == nil {
		c.Say(format, values...)
		c.changed(change)
	}
	return err
}

// changed reports the change that the call made, if it made one.
func (c *Call) changed(change domain.Change) {
	if change.ID == 0 {
		return
	}
	c.result.Meta["change_id"] = change.ID
	if change.TooLarge {
		c.Note("%s", wording.TooLarge(change.ID))
	} else {
		c.Note("Recorded as change %d.", change.ID)
	}
}

// continueWith gives the whole arguments of the call that continues a cut result.
func (c *Call) continueWith(next args.Values) {
	encoded, _ := next.MarshalJSON() // they were decoded a moment ago
	c.result.Meta["next"] = json.RawMessage(encoded)
	if len(encoded) <= maxContinuation {
		c.Note("There is more. To continue, call %s with %s", c.tool.Name(), encoded)
	} else {
		c.Note("There is more. To continue, call %s again with %s", c.tool.Name(), changedArguments(c.args, next))
	}
}

// changedArguments words how a call's arguments differ from those before, for when they are too long to repeat.
func changedArguments(before, next args.Values) string {
	changed, removed := next.Since(before)
	encoded, _ := changed.MarshalJSON() // as in continueWith
	if len(encoded) > maxContinuation {
		return "only what did not fit."
	}
	if len(removed) > 0 {
		return fmt.Sprintf("the same arguments, but without %s, and with %s", strings.Join(removed, " or "), encoded)
	}
	return fmt.Sprintf("the same arguments, but %s", encoded)
}
