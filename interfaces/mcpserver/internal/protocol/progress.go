package protocol

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// progressInterval spaces the notifications. They go out whether or not the work has anything new to say,
// because clients give up on a call that stays silent.
const progressInterval = 500 * time.Millisecond

// Progress reports on a call until stop returns, if its client asked for that. say never waits for the client.
func Progress(ctx context.Context, request *mcp.CallToolRequest) (say func(message string), stop func()) {
	token := request.Params.GetProgressToken()
	if token == nil {
		return func(string) {}, func() {}
	}
	var latest atomic.Pointer[string]
	latest.Store(new("working"))
	var sending sync.Mutex
	var timer *time.Timer
	began := time.Now()
	sending.Lock()
	defer sending.Unlock()
	timer = time.AfterFunc(progressInterval, func() {
		sending.Lock()
		defer sending.Unlock()
		if timer != nil && ctx.Err() == nil {
			seconds := math.Round(10*time.Since(began).Seconds()) / 10
			report := &mcp.ProgressNotificationParams{ProgressToken: token, Progress: seconds, Message: *latest.Load()}
			_ = request.Session.NotifyProgress(ctx, report) // a client that has gone needs none
			timer.Reset(progressInterval)
		}
	})
	return func(message string) { latest.Store(&message) }, func() {
		sending.Lock()
		defer sending.Unlock()
		timer.Stop()
		timer = nil
	}
}
