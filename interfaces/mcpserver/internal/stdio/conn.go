// Package stdio is an mcp.Transport over a pair of pipes. The SDK's own ends at the first bad line, runs
// calls in no order, takes in any number of them, and drops their answers at the end of input. This one
// does none of that. It also carries large payloads past the SDK, which would copy each several times.
package stdio

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
)

const (
	drainTime = time.Minute      // after the end of input, how long no call may finish before all are cancelled
	stopTime  = 10 * time.Second // how long cancelled calls have to wind up

	maxQuestions           = 64   // requests to the client that await its answer
	notificationsPerSecond = 1000 // the SDK queues them without a limit
)

var queueLimits = schedule.Limits{Quick: 16, Slow: 32, Calls: 1024, Bytes: 2 * maxLine}

// Claims says what a tool call conflicts with. It must not block, nor use the highest bit of the effects.
type Claims func(tool string, arguments rawjson.Value) schedule.Claim

// conn is both the mcp.Transport and its one mcp.Connection.
type conn struct {
	ctx    context.Context // ends when the calls are to be cancelled
	stop   context.CancelFunc
	input  context.Context // ends with the input; its cause is why
	endIn  context.CancelCauseFunc
	closed chan struct{}

	claims    Claims
	log       zerolog.Logger
	queue     *schedule.Queue
	pace      *rate.Limiter
	questions atomic.Int32
	batched   atomic.Int64 // bytes of answers that wait for the rest of their batch
	omitsID   atomic.Bool  // by the revision that the client last used

	in     *bufio.Reader // only Read uses these two
	unread []incoming    // the rest of a batch

	writing sync.Mutex
	out     io.Writer

	mu       sync.Mutex
	byID     map[jsonrpc.ID]*exchange
	byExtra  map[*mcp.RequestExtra]*exchange
	owed     int // answers not yet written
	answered chan struct{}
}

// Serve connects server, which must serve nothing else, to in and out. It returns when in has ended and
// every call is answered, or when ctx ends or out is closed, which cancel the calls. Its error is a failure to read.
func Serve(ctx context.Context, server *mcp.Server, claims Claims, in io.Reader, out io.Writer, log zerolog.Logger) error {
	c := &conn{
		claims: claims, log: log, queue: schedule.New(queueLimits), pace: rate.NewLimiter(notificationsPerSecond, notificationsPerSecond),
		in: bufio.NewReaderSize(in, 64<<10), out: out, closed: make(chan struct{}),
		byID: map[jsonrpc.ID]*exchange{}, byExtra: map[*mcp.RequestExtra]*exchange{}, answered: make(chan struct{}, 1),
	}
	c.ctx, c.stop = context.WithCancel(ctx)
	c.input, c.endIn = context.WithCancelCause(c.ctx)
	defer close(c.closed)
	defer c.stop()
	server.AddReceivingMiddleware(c.inTurn)
	server.AddSendingMiddleware(c.outOfTurn)
	if _, err := server.Connect(ctx, c, nil); err != nil {
		return err
	}
	<-c.input.Done()
	err := context.Cause(c.input)
	if errors.Is(err, io.EOF) || c.ctx.Err() != nil {
		err = nil
	} else {
		err = fmt.Errorf("reading from the client: %w", err)
	}
	c.awaitAnswers(drainTime, c.ctx.Done())
	c.stop()
	c.awaitAnswers(stopTime, nil)
	return err
}

// awaitAnswers returns when no answer is owed, when none has come for too long, or on a signal to give up.
func (c *conn) awaitAnswers(patience time.Duration, giveUp <-chan struct{}) {
	for {
		c.mu.Lock()
		owed := c.owed
		c.mu.Unlock()
		if owed == 0 {
			return
		}
		select {
		case <-c.answered:
		case <-giveUp:
			return
		case <-time.After(patience):
			c.log.Warn().Int("calls", owed).Msg("shutting down with calls unfinished")
			return
		}
	}
}

func (c *conn) Connect(context.Context) (mcp.Connection, error) { return c, nil }
func (c *conn) SessionID() string                               { return "" }

// Close does nothing: the SDK calls it once Read has failed, and by then Serve has returned.
func (c *conn) Close() error { return nil }

// Read returns the next message for the SDK. It waits for no request's answer, only for room in a full queue.
// It keeps the end of input to itself until Serve is done, because the SDK sends nothing after that.
func (c *conn) Read(context.Context) (jsonrpc.Message, error) {
	runtime.Gosched() // lets the last request run on this thread, and not wait for another to wake
	for {
		message, err := c.nextMessage()
		if err != nil || c.ctx.Err() != nil {
			c.endIn(err)
			<-c.closed
			return nil, io.EOF
		}
		if accepted := c.accept(message); accepted != nil {
			return accepted, nil
		}
	}
}

// Write sends a message of the SDK's.
func (c *conn) Write(_ context.Context, message jsonrpc.Message) error {
	if response, ok := message.(*jsonrpc.Response); ok {
		c.respond(response)
		return nil
	}
	line, err := jsonrpc.EncodeMessage(message)
	if err == nil {
		c.write(line)
	}
	return err
}

// write sends one message, which it may append to.
func (c *conn) write(message []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if _, err := c.out.Write(append(message, '\n')); err != nil && c.ctx.Err() == nil {
		c.log.Warn().Err(err).Msg("the client stopped reading")
		c.stop()
	}
}
