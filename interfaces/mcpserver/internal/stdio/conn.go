// Package stdio carries MCP over a pair of pipes, in place of the SDK's own connection, which ends at the
// first bad line, runs calls in no order and drops answers at EOF.
//
// The SDK keeps the protocol: the handshake or discovery, versions, listings, and whether a tool call may be
// made. A tool's arguments and result pass it by, because it would decode and encode each several times.
package stdio

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
)

const (
	drainTime = time.Minute      // after EOF, how long no call may finish before all are cancelled
	stopTime  = 10 * time.Second // how long cancelled calls have to wind up
	maxSpares = 4
)

var queueLimits = schedule.Limits{Quick: 16, Slow: 32, Calls: 1024, Bytes: 2 * maxLine}

// Tools prepares a call from a tool's name and arguments. It must not block; its error is that there is no such tool.
type Tools func(name string, arguments rawjson.Value) (Call, error)

// Call is a tool call that is ready to run.
type Call struct {
	Claim schedule.Claim
	// Run does the work, and may say from any goroutine how it is going. If ctx has ended before the
	// call's turn came, Run must do nothing and report that.
	Run func(ctx context.Context, progress func(message string)) Result
}

type conn struct {
	ctx   context.Context
	stop  context.CancelFunc
	tools Tools
	log   zerolog.Logger
	sdk   *sdk
	queue *schedule.Queue

	// Only the goroutine that is reading uses these.
	in       *bufio.Reader
	unread   []incoming // the rest of a batch
	envelope envelope
	eof      chan error

	baton  chan struct{} // makes a spare goroutine the one that is reading
	spares atomic.Int32

	writing sync.Mutex
	out     io.Writer

	mu       sync.Mutex
	open     map[string]context.CancelCauseFunc // requests not yet answered, by id
	owed     int                                // answers not yet written
	answered chan struct{}
}

// Serve answers what arrives on in until it ends and every call is answered, or until ctx ends or out
// is closed, which cancel the calls. Its error is a failure to read. server must have no tools of its own.
func Serve(ctx context.Context, server *mcp.Server, tools Tools, in io.Reader, out io.Writer, log zerolog.Logger) error {
	c := &conn{
		tools: tools, log: log, queue: schedule.New(queueLimits), in: bufio.NewReaderSize(in, 64<<10), out: out,
		baton: make(chan struct{}), eof: make(chan error, 1),
		open: map[string]context.CancelCauseFunc{}, answered: make(chan struct{}, 1),
	}
	c.ctx, c.stop = context.WithCancel(ctx)
	var err error
	if c.sdk, err = connectSDK(server, c.write, log); err != nil {
		c.stop()
		return err
	}
	defer c.sdk.Close()
	go c.read()
	select {
	case err = <-c.eof:
		c.awaitAnswers(drainTime, c.ctx.Done())
	case <-c.ctx.Done():
	}
	c.stop()
	c.awaitAnswers(stopTime, nil)
	if err == nil || errors.Is(err, io.EOF) {
		return nil
	}
	return fmt.Errorf("reading from the client: %w", err)
}

// read takes in messages. When one needs work, it leaves the reading to another goroutine and does the
// work itself, so that the answer does not wait for a thread to wake.
func (c *conn) read() {
	for c.ctx.Err() == nil {
		message, err := c.nextMessage()
		if err != nil {
			c.eof <- err
			return
		}
		if work := c.accept(message); work != nil {
			select {
			case c.baton <- struct{}{}:
			default:
				go c.read()
			}
			if work(); !c.standBy() {
				return
			}
		}
	}
}

// standBy waits to take over the reading, unless enough goroutines do. A used one has its stack already grown.
func (c *conn) standBy() bool {
	defer c.spares.Add(-1)
	if c.spares.Add(1) > maxSpares {
		return false
	}
	select {
	case <-c.baton:
		return true
	case <-c.ctx.Done():
		return false
	}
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

// write sends one message, which it may append to.
func (c *conn) write(message []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if _, err := c.out.Write(append(message, '\n')); err != nil && c.ctx.Err() == nil {
		c.log.Warn().Err(err).Msg("the client stopped reading")
		c.stop()
	}
}
