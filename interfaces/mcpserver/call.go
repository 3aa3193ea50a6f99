package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/segmentio/encoding/json"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/stdio"
)

const (
	maxNotice       = 4 << 10
	maxContinuation = 2 << 10 // of the notice
)

// call is one use of a tool: its arguments, and its result as the tool builds it.
type call struct {
	*Server
	ctx    context.Context
	tool   *tool
	args   args.Values
	result stdio.Result

	mu    sync.Mutex // warnings may come from several goroutines
	notes []string
}

// prepare decodes a call. Its error is an unknown tool; bad arguments are a result, which a model can act on.
func (s *Server) prepare(name string, arguments rawjson.Value) (stdio.Call, error) {
	t, err := findTool(name)
	if err != nil {
		return stdio.Call{}, err
	}
	c := &call{Server: s, tool: t}
	var claim schedule.Claim
	if c.args, err = t.params.Decode(arguments); err == nil {
		claim = t.claimFor(s.app, c.args)
	}
	return stdio.Call{Claim: claim, Run: func(ctx context.Context, progress func(string)) stdio.Result {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return c.finish(err)
		}
		c.ctx = guard.WithCaller(ctx, guard.Caller{Warn: c.warn, Progress: progress})
		return c.finish(t.run(c))
	}}, nil
}

// finish words an error, and holds the result to what every result must be: UTF-8, and within MAX_OUTPUT.
func (c *call) finish(err error) stdio.Result {
	limit := c.app.Limits().MaxOutput
	text, escaped := escapeInvalid(c.result.Text)
	if escaped {
		c.note(`Bytes that are not UTF-8 are shown as \xNN.`)
	}
	if err != nil {
		c.logCause(err)
		if c.result.IsError = true; text != "" {
			text = "\n\nOutput so far:\n" + text
		}
		message, _ := escapeInvalid(domain.Explain(err).Error())
		text = message + text
	}
	if len(text) > limit {
		c.note("The text was cut to %s (MCP_SANDBOX_MAX_OUTPUT).", domain.FormatSize(int64(limit)))
	}
	c.result.Text = keepEnds(text, limit)
	notice, _ := escapeInvalid(strings.Join(c.notes, "\n"))
	c.result.Notice = keepEnds(notice, maxNotice)
	return c.result
}

// logCause gives the log what an internal error keeps from the client.
func (c *call) logCause(err error) {
	if explained := domain.Explain(err); explained.Code == domain.Internal {
		c.options.Log.Error().Str("tool", c.tool.name).Err(explained).AnErr("cause", errors.Unwrap(explained)).Msg("a call failed")
	}
}

// path returns a path argument. An absent one is the root.
func (c *call) path(name string) (domain.RelativePath, error) { return c.locate(c.args.String(name)) }

func (c *call) locate(raw string) (domain.RelativePath, error) {
	return c.app.Locate(c.ctx, c.tool.name, raw)
}

// say sets the payload.
func (c *call) say(format string, values ...any) { c.result.Text = fmt.Sprintf(format, values...) }

// sayJSON sets the payload to a value's JSON.
func (c *call) sayJSON(value any) error {
	encoded, err := json.Append(nil, value, 0)
	c.result.Text = string(encoded)
	return err
}

// note adds a line to the notice.
func (c *call) note(format string, values ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notes = append(c.notes, fmt.Sprintf(format, values...))
}

// noteAll adds sentences that a use case has worded.
func (c *call) noteAll(sentences []string) {
	for _, sentence := range sentences {
		c.note("%s", sentence)
	}
}

func (c *call) warn(message string) { c.note("Warning: %s", message) }

// fact adds a member to _meta.
func (c *call) fact(key string, value any) {
	encoded, _ := json.Append(nil, value, 0) // numbers, strings and arguments always encode
	c.result.Meta = append(c.result.Meta, stdio.Fact{Key: key, Value: encoded})
}

// continueWith gives the whole arguments of the call that continues a cut result.
func (c *call) continueWith(next args.Values) {
	c.fact("next", next)
	if encoded := c.result.Meta[len(c.result.Meta)-1].Value; len(encoded) <= maxContinuation {
		c.note("There is more. To continue, call %s with %s", c.tool.name, encoded)
	} else {
		c.note("There is more. The arguments that continue it are in _meta.next.")
	}
}

// changed reports the change that the call made, if it made one.
func (c *call) changed(change domain.Change) {
	if change.ID == 0 {
		return
	}
	c.fact("change_id", change.ID)
	if change.TooLarge {
		c.note("Change %d is too large for history (MCP_SANDBOX_HISTORY_SIZE), so it cannot be undone.", change.ID)
	} else {
		c.note("Recorded as change %d.", change.ID)
	}
}
