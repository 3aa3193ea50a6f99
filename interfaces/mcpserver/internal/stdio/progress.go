package stdio

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
)

// progressInterval spaces the notifications. They go out whether or not the work has anything new to say,
// because clients give up on a call that stays silent.
const progressInterval = 500 * time.Millisecond

// progress reports on one call. The nil progress, for a client that asked for none, does nothing.
type progress struct {
	mu      sync.Mutex
	message string

	sending sync.Mutex // apart from mu, so that a slow client does not hold up the work
	timer   *time.Timer
}

func (c *conn) startProgress(ctx context.Context, token rawjson.Value) *progress {
	if !isToken(token) {
		return nil
	}
	p, began := &progress{message: "working"}, time.Now()
	p.sending.Lock()
	defer p.sending.Unlock()
	p.timer = time.AfterFunc(progressInterval, func() {
		p.sending.Lock()
		defer p.sending.Unlock()
		if p.timer == nil || ctx.Err() != nil {
			return
		}
		c.write(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":%.1f,"message":%s}}`,
			token, time.Since(began).Seconds(), rawjson.Quote(strings.ToValidUTF8(p.latest(), "?"))))
		p.timer.Reset(progressInterval)
	})
	return p
}

func (p *progress) say(message string) {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.message = message
	}
}

func (p *progress) latest() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.message
}

// stop returns once no notification can follow.
func (p *progress) stop() {
	if p != nil {
		p.sending.Lock()
		defer p.sending.Unlock()
		p.timer.Stop()
		p.timer = nil
	}
}
