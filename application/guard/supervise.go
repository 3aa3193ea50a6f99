package guard

import (
	"context"
	"fmt"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	// watchInterval is the least time between two looks at a running process's growth.
	watchInterval    = 50 * time.Millisecond
	progressInterval = 2 * time.Second
)

// supervise waits for the process, passes on signals, and kills it on cancellation, after a non-zero
// timeout, or once it outgrows the rules. It returns why it did. afterLook may be nil.
func (r *run) supervise(timeout time.Duration, afterLook func()) error {
	exited := make(chan port.Exit, 1)
	go func() { exited <- r.process.Wait() }()
	var deadline <-chan time.Time
	if timeout > 0 {
		deadline = time.After(timeout)
	}
	began, reported := time.Now(), time.Now()
	look := time.NewTimer(watchInterval)
	defer look.Stop()
	var stopped error
	for stopped == nil {
		select {
		case exit := <-exited:
			return r.ended(exit, nil)
		case signal := <-r.cmd.Signals:
			r.process.Signal(signal)
		case <-r.ctx.Done():
			stopped = context.Cause(r.ctx)
		case <-deadline:
			stopped = domain.Timeout.Errorf("the command was stopped after %s; pass a longer timeout (up to %s, MCP_SANDBOX_MAX_TIMEOUT) or run it in the background",
				timeout, r.limits.MaxTimeout)
		case now := <-look.C:
			if stopped = r.watchGrowth(); stopped == nil && afterLook != nil {
				afterLook()
			}
			if now.Sub(reported) >= progressInterval && r.caller.Progress != nil {
				reported = now
				r.caller.Progress(fmt.Sprintf("running for %s", now.Sub(began).Round(time.Second)))
			}
			// Where a look means a scan, looking takes at most a tenth of the time.
			look.Reset(max(watchInterval, 9*time.Since(now)))
		}
	}
	r.process.Kill()
	return r.ended(<-exited, stopped)
}

// watchGrowth fails once a process that may write has outgrown the quota or the file size limit.
func (r *run) watchGrowth() error {
	if r.level == readOnly {
		return nil
	}
	err := r.ports.Index.Refresh(r.ctx)
	if err == nil {
		err = r.checkGrowth(r.baseline)
	}
	if err == nil || r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	cause := domain.Explain(err)
	return cause.Code.Wrapf(err, "the command was stopped: %s", cause.Message)
}

// ended fills in the outcome, and returns the reason if the process did not end by itself.
func (r *run) ended(exit port.Exit, stopped error) error {
	r.outcome.ExitCode = exit.Code
	if exit.Code != 0 && stopped == nil {
		r.outcome.Notes = append(r.outcome.Notes, r.explainFailure()...)
	}
	if hosts := r.process.RefusedHosts(); len(hosts) > 0 && r.level != asJob {
		r.outcome.Notes = append(r.outcome.Notes, refusedHostsNote(hosts))
	}
	if stopped == nil && exit.Limit != "" {
		return domain.Unavailable.Errorf("the command was stopped by %s", exit.Limit)
	}
	return stopped
}

// explainFailure says what the policy kept from a command that failed, since that may be the cause.
func (r *run) explainFailure() (notes []string) {
	if len(r.exposure.rules) > 0 && r.tier.Masks {
		note := fmt.Sprintf("The policy masked some paths or made them read-only (%s), which may be why the command failed.", &r.exposure)
		if r.exposure.rules[domain.HiddenRule] > 0 && r.isCheckout() {
			note += " This root is a code checkout, for which --profile project is made."
		}
		notes = append(notes, note)
	}
	switch rules := r.policy.Rules(); {
	case rules.ReadOnly:
		notes = append(notes, "The root is read-only (MCP_SANDBOX_READ_ONLY).")
	case r.level != readOnly && !r.exposure.isWritable(domain.RelativePath{}):
		notes = append(notes, "Only the existing directories of MCP_SANDBOX_WRITE_DIRS, or else MCP_SANDBOX_READ_DIRS, were writable.")
	}
	return notes
}

func refusedHostsNote(hosts []string) string {
	quoted := make([]string, len(hosts))
	for i, host := range hosts {
		quoted[i] = fmt.Sprintf("%q", host)
	}
	return fmt.Sprintf("The network refused %s; MCP_SANDBOX_ALLOWED_DOMAINS lists the hosts that commands may reach.", listSome(quoted))
}
