package stdio

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/protocol"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
)

// speaksProtocol is the effect of every request but a tool call. Those are answered in order and before
// later tool calls, which may depend on them, but they wait for no tool.
const speaksProtocol schedule.Effects = 1 << 63

var (
	protocolClaim = schedule.Claim{Does: speaksProtocol, After: speaksProtocol, Free: true}
	errWithdrawn  = errors.New("the client cancelled the call")
)

// exchange is one request, from its arrival until it is answered.
type exchange struct {
	id     rawjson.Value // exactly as the client wrote it
	method string
	reply  func(answer []byte)
	extra  *mcp.RequestExtra // the SDK hands this pointer to the middleware, which finds the exchange by it
	ctx    context.Context
	cancel context.CancelCauseFunc
	claim  schedule.Claim

	arguments     rawjson.Value
	progressToken rawjson.Value
	payload       payload

	mu     sync.Mutex
	turn   *schedule.Turn // nil while it waits for the client
	asking int
}

type exchangeKey struct{}

// accept deals with one message, in arrival order, and returns what the SDK is to get of it, if anything.
func (c *conn) accept(message incoming) jsonrpc.Message {
	r, err := parseRequest(message.body)
	if err == nil && r.id.IsAbsent() {
		message.reply(nil)
		return c.pass(r, message.body)
	}
	e := &exchange{id: r.id, method: r.method, reply: message.reply, claim: protocolClaim}
	if err == nil {
		r.params, err = c.prepare(e, r.params)
	}
	if err != nil {
		c.refuse(e, err)
		return nil
	}
	c.admit(e, len(message.body.Source()))
	c.mu.Lock()
	defer c.mu.Unlock()
	e.extra = &mcp.RequestExtra{}
	c.byID[sdkID(e.id)], c.byExtra[e.extra] = e, e
	return &jsonrpc.Request{ID: sdkID(e.id), Method: r.method, Params: r.params.Source(), Extra: e.extra}
}

// pass hands on what needs no answer: a notification, or the client's response to a request of the server's.
func (c *conn) pass(r request, body rawjson.Value) jsonrpc.Message {
	if r.method == "" {
		decoded, _ := jsonrpc.DecodeMessage(body.Source())
		if response, ok := decoded.(*jsonrpc.Response); ok {
			return response
		}
		return nil
	}
	if r.method == "notifications/cancelled" {
		if e := c.find(sdkID(r.params.Get("requestId"))); e != nil {
			e.cancel(errWithdrawn)
			if e.method == "tools/call" {
				return nil
			}
		}
	}
	_ = c.pace.Wait(c.ctx) // it fails only at shutdown
	return &jsonrpc.Request{Method: r.method, Params: r.params.Source()}
}

func (c *conn) find(id jsonrpc.ID) *exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byID[id]
}

// prepare checks a request, finds its claim, and returns the params that the SDK is to get.
func (c *conn) prepare(e *exchange, params rawjson.Value) (_ rawjson.Value, err error) {
	defer protocol.Recover(&err, c.log)
	if e.method == "tools/call" {
		params, e.arguments = liftArguments(params)
		e.progressToken = params.Get("_meta").Get("progressToken")
	}
	if revision := params.Get("_meta").Get(mcp.MetaKeyProtocolVersion); !revision.IsAbsent() {
		// The SDK gives this error only for a revision that sorts after those it knows.
		supported := mcp.SupportedProtocolVersions()
		if !slices.Contains(supported, revision.Name()) {
			data, _ := json.Marshal(mcp.UnsupportedProtocolVersionData{Supported: supported, Requested: fmt.Sprintf("%.80s", revision.Name())})
			return params, &jsonrpc.Error{Code: mcp.CodeUnsupportedProtocolVersion, Message: "unsupported protocol version", Data: data}
		}
		c.omitsID.Store(revision.Name() >= protocol.OmittedIDSince)
	}
	if c.find(sdkID(e.id)) != nil {
		return params, errors.New("that id belongs to a call that is still running")
	}
	switch e.method {
	case "tools/call":
		e.claim = c.claims(params.Get("name").Name(), e.arguments)
		e.claim.After |= speaksProtocol
	case "subscriptions/listen": // it may last as long as the connection
		e.claim.Does = 0
	}
	return params, nil
}

// admit gives an exchange its place in the queue, and notes that an answer is owed.
func (c *conn) admit(e *exchange, weight int) {
	e.ctx, e.cancel = context.WithCancelCause(context.WithValue(c.ctx, exchangeKey{}, e))
	e.turn = c.queue.Join(e.claim, weight)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.owed++
}

// refuse answers with an error, in its turn, what the SDK never gets.
func (c *conn) refuse(e *exchange, err error) {
	c.admit(e, 0)
	go func() {
		_ = e.turn.Wait(e.ctx) // at shutdown the order no longer matters
		c.finish(e, c.failure(e.id, err))
	}()
}

// inTurn is the middleware that holds a request back until its turn, and carries a tool call's payloads past the SDK.
func (c *conn) inTurn(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		c.mu.Lock()
		e := c.byExtra[request.GetExtra()]
		c.mu.Unlock()
		if e == nil {
			return next(ctx, method, request)
		}
		_ = e.turn.Wait(e.ctx) // a tool looks at its context first, and words the error
		call, ok := request.(*mcp.CallToolRequest)
		if !ok {
			return next(ctx, method, request)
		}
		growStack(0)
		call.Params.Arguments = e.arguments.Source()
		delete(call.Params.Meta, "progressToken")
		if isToken(e.progressToken) && call.Params.Meta != nil {
			call.Params.Meta["progressToken"] = json.RawMessage(e.progressToken.Source()) // the SDK has rounded a large number
		}
		result, err := next(e.ctx, method, call)
		if answer, ok := result.(*mcp.CallToolResult); ok && err == nil {
			e.payload = liftPayload(answer)
		}
		return result, err
	}
}

// growStack has the SDK's new goroutine grow its stack once, while there is little to copy. Left to itself
// it grows three times, deep in a call, which is a tenth of the time of a small read.
//
//go:noinline
func growStack(i int) byte {
	var frame [24 << 10]byte
	return frame[i]
}

// outOfTurn is the middleware that takes a call out of the queue while it waits for the client. A person
// may take long to answer, and the answer must be read even when the calls behind it have filled the queue.
func (c *conn) outOfTurn(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		e, ok := ctx.Value(exchangeKey{}).(*exchange)
		if !ok || strings.HasPrefix(method, "notifications/") {
			return next(ctx, method, request)
		}
		defer c.questions.Add(-1)
		if c.questions.Add(1) > maxQuestions {
			return nil, fmt.Errorf("%d questions to the client are unanswered, which is the limit", maxQuestions)
		}
		e.leave(1)
		defer e.rejoin(c.queue)
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.input, cancel)() // no answer can come after the end of input
		return next(ctx, method, request)
	}
}

// StepAside lets the calls that wait for the one with this context go ahead. On another transport none wait.
func StepAside(ctx context.Context) {
	e, ok := ctx.Value(exchangeKey{}).(*exchange)
	if !ok {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.turn != nil {
		e.turn.StepAside()
	}
}

func (e *exchange) leave(questions int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.asking += questions
	if e.turn != nil {
		e.turn.Leave()
		e.turn = nil
	}
}

// rejoin waits for a new turn, at the end of the queue, once the last of the call's questions is answered.
func (e *exchange) rejoin(queue *schedule.Queue) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.asking--
	if e.asking == 0 && e.ctx.Err() == nil {
		e.turn = queue.Join(e.claim, len(e.arguments.Source()))
		_ = e.turn.Wait(e.ctx) // as in inTurn
	}
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// respond sends the SDK's answer to a request, unless the client has withdrawn that.
func (c *conn) respond(response *jsonrpc.Response) {
	e := c.find(response.ID)
	c.mu.Lock()
	delete(c.byID, response.ID)
	delete(c.byExtra, e.extra)
	c.mu.Unlock()
	switch {
	case e.method == "tools/call" && errors.Is(context.Cause(e.ctx), errWithdrawn):
		c.finish(e, nil)
	case response.Error != nil:
		c.finish(e, c.failure(e.id, response.Error))
	default:
		if e.method == "initialize" {
			c.omitsID.Store(rawjson.Of(response.Result).Get("protocolVersion").Name() >= protocol.OmittedIDSince)
		}
		buffer := buffers.Get().(*[]byte)
		defer buffers.Put(buffer)
		*buffer = append(e.payload.splice(c.appendAnswer((*buffer)[:0], e.id, "result"), response.Result), '}')
		c.finish(e, *buffer)
	}
}

// finish gives up the exchange's place only after the write, so that a client that does not read is held back too.
func (c *conn) finish(e *exchange, answer []byte) {
	e.reply(answer)
	e.cancel(nil)
	e.leave(0)
	c.mu.Lock()
	c.owed--
	c.mu.Unlock()
	select {
	case c.answered <- struct{}{}:
	default:
	}
}
