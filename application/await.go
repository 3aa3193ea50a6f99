package application

import (
	"cmp"
	"context"
	"regexp"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	// quietPeriod is how long a wait goes on after output, so that a burst comes as one piece.
	quietPeriod = 30 * time.Millisecond
	maxBurst    = 500 * time.Millisecond
)

// Until is what a wait is for. A job's end always ends a wait, and the zero Until is for that alone.
type Until struct{ line *regexp.Regexp }

// UntilMatch is a wait for an unread line that an RE2 pattern matches. The line need not have ended.
func UntilMatch(pattern string) (Until, error) {
	line, err := compileLinePattern("until", pattern)
	return Until{line}, err
}

// Awaited is how a wait ended.
type Awaited struct {
	Matched   bool
	MatchedAt int64         // the offset of the line, for Outputs
	GaveUp    time.Duration // how long the wait was, if it ran out before the job ended
}

// Await reports on a job once until has come or wait is over; a wait of zero is the default timeout of a command.
// The report has all the unread output or, if that does not fit, its head and its tail.
func (s *Jobs) Await(ctx context.Context, id int, until Until, wait time.Duration) (JobReport, error) {
	wait, err := s.bound(cmp.Or(wait, s.guard.Limits().Timeout))
	if err != nil {
		return JobReport{}, err
	}
	j, err := s.find(id)
	if err != nil {
		return JobReport{}, err
	}
	awaited := j.await(ctx, until, wait)
	report, err := s.report(ctx, j, j.unread.TakeEnds)
	if err != nil {
		return JobReport{}, err
	}
	report.Awaited = awaited
	return report, nil
}

// bound holds a wait to the longest timeout of a command.
func (s *Jobs) bound(wait time.Duration) (time.Duration, error) {
	if wait < 0 {
		return 0, domain.InvalidArgument.Errorf("wait may not be negative")
	}
	return min(wait, cmp.Or(s.guard.Limits().MaxTimeout, wait)), nil
}

func (j *job) await(ctx context.Context, until Until, wait time.Duration) (awaited Awaited) {
	var matched <-chan struct{}
	if until.line != nil {
		watch := j.unread.Watch(until.line)
		defer func() { awaited.MatchedAt, awaited.Matched = watch.Stop() }()
		matched = watch.Matched()
	}
	select {
	case <-matched:
	case <-j.Exited():
	case <-ctx.Done():
	case <-time.After(wait):
		awaited.GaveUp = wait
	}
	return awaited
}

// awaitOutput returns once the job has ended, or has printed something and paused, or wait is over.
func (j *job) awaitOutput(ctx context.Context, wait time.Duration) {
	over := time.Now().Add(wait)
	for time.Now().Before(over) {
		next, unread := j.unread.Arrival()
		patience := time.Until(over)
		if unread {
			patience = min(patience, quietPeriod)
			if soon := time.Now().Add(maxBurst); soon.Before(over) {
				over = soon
			}
		}
		select {
		case <-next:
			continue
		case <-j.Exited():
		case <-ctx.Done():
		case <-time.After(patience):
		}
		return
	}
}
