package proxy

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
)

const (
	maxHosts   = 200 // that get a line of their own, of those reached and again of those not
	otherLines = 100 // for all else, and then one a minute

	thinningWarning = "there are too many connections, so later ones may be left out of this log"
)

// recorder audits the connections of one listener, but not so many that a command could rotate the log away.
type recorder struct {
	audit port.Audit

	mu              sync.Mutex
	reached, failed map[string]bool // apart, so that refusals cannot hide a host that was reached
	others          *rate.Limiter
}

func newRecorder(audit port.Audit) *recorder {
	return &recorder{audit: audit, reached: map[string]bool{}, failed: map[string]bool{}, others: rate.NewLimiter(rate.Every(time.Minute), otherLines)}
}

func (r *recorder) record(event port.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := r.reached
	if event.Err != nil {
		seen = r.failed
	}
	switch {
	case !seen[event.Host] && len(seen) < maxHosts:
		seen[event.Host] = true
	case !r.others.Allow():
		return
	case r.others.Tokens() < 1:
		event.Warnings = []string{thinningWarning}
	}
	r.audit.Record(event)
}
