package stdio

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/rs/zerolog"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
)

var errWithdrawn = errors.New("the client cancelled the call")

// accept deals with one message, in arrival order. What it returns is the rest of the work, if that may take time.
func (c *conn) accept(message incoming) (work func()) {
	r, err := parseRequest(message.body)
	switch {
	case err != nil:
		message.reply(failure(r.id, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: err.Error()}))
		return nil
	case r.id == nil:
		c.notice(r)
		message.reply(nil)
		return nil
	case r.method != "tools/call":
		// Each of these is answered at once, which is also what bounds them.
		message.reply(c.sdk.answer(r))
		return nil
	}
	work, fault := c.admit(r, message.reply)
	if fault != nil {
		message.reply(failure(r.id, fault))
	}
	return work
}

func (c *conn) notice(r request) {
	switch r.method {
	case "": // a response, though we ask nothing
	case "notifications/cancelled":
		c.mu.Lock()
		defer c.mu.Unlock()
		if cancel := c.open[idKey(r.params.Get("requestId"))]; cancel != nil {
			cancel(errWithdrawn)
		}
	default:
		c.sdk.notify(r)
	}
}

// admit gives a tool call its place in the queue, and returns the work of running and answering it.
func (c *conn) admit(r request, reply func([]byte)) (work func(), fault *jsonrpc.Error) {
	defer recoverAs(&fault, c.log)
	var name, arguments, meta rawjson.Value
	for key, value := range r.params.Members() {
		switch key {
		case "name":
			name = value
		case "arguments":
			arguments = value
		case "_meta":
			meta = value
		}
	}
	if c.envelope, fault = c.sdk.vet(meta, c.envelope); fault != nil {
		return nil, fault
	}
	call, err := c.tools(name.Name(), arguments)
	if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	}
	ctx, release, ok := c.begin(r.id)
	if !ok {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "that id belongs to a call that is still running"}
	}
	turn, envelope := c.queue.Join(call.Claim, len(r.params)), c.envelope
	return func() {
		defer c.settle()
		defer turn.Leave() // only after the write, so that a client that does not read is held back too
		progress := c.startProgress(ctx, meta.Get("progressToken"))
		_ = turn.Wait(ctx) // Run words the error
		result, fault := c.run(ctx, call, progress)
		progress.stop()
		switch withdrawn := release(); {
		case withdrawn:
			reply(nil)
		case fault != nil:
			reply(failure(r.id, fault))
		default:
			buffer := buffers.Get().(*[]byte)
			defer buffers.Put(buffer)
			*buffer = append(result.appendTo(appendAnswer((*buffer)[:0], r.id, "result"), envelope), '}')
			reply(*buffer)
		}
	}, nil
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (c *conn) run(ctx context.Context, call Call, progress *progress) (result Result, fault *jsonrpc.Error) {
	defer recoverAs(&fault, c.log)
	return call.Run(ctx, progress.say), nil
}

// recoverAs, deferred, makes a panic cost one error reply.
func recoverAs(fault **jsonrpc.Error, log zerolog.Logger) {
	if cause := recover(); cause != nil {
		log.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("a request panicked")
		*fault = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "an unexpected error occurred; the server's log has the details"}
	}
}

// begin notes that an answer is owed, until settle, and takes the id, until release. It fails if the id is taken.
func (c *conn) begin(id rawjson.Value) (ctx context.Context, release func() (withdrawn bool), ok bool) {
	key := idKey(id)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open[key] != nil {
		return nil, nil, false
	}
	ctx, cancel := context.WithCancelCause(c.ctx)
	c.open[key] = cancel
	c.owed++
	return ctx, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.open, key)
		cancel(nil)
		return errors.Is(context.Cause(ctx), errWithdrawn)
	}, true
}

func (c *conn) settle() {
	c.mu.Lock()
	c.owed--
	c.mu.Unlock()
	select {
	case c.answered <- struct{}{}:
	default:
	}
}
