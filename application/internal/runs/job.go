package runs

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// A job's news is bounded, however long nobody asks for it.
const (
	maxJobNotices = 16
	maxJobChanges = 100
)

// Job is a command that runs in the background. It is safe for concurrent use.
type Job struct {
	Stop     func()        // kills it, without waiting
	Exited   chan struct{} // closed when its processes have ended
	Done     chan struct{} // closed when its last changes are recorded too
	ExitCode int           // valid once it has Exited

	run *run

	mu      sync.Mutex
	changes []domain.ChangeID
	notices []domain.Notice
	refused int // hosts that were reported already
}

// Start starts a job, which outlives the call.
func (r Runner) Start(c *call.Call, spec Spec) (_ *Job, err error) {
	ctx, stop := context.WithCancel(context.Background())
	j := &Job{Stop: stop, Exited: make(chan struct{}), Done: make(chan struct{})}
	if j.run, err = r.start(c, spec, Run{Job: true, Report: j.take}); err != nil {
		stop()
		return nil, err
	}
	go j.supervise(c.Spawn(ctx, "end_job", func(warning domain.Warning) { j.tell(domain.Notice{Kind: domain.JobWarned, Warning: warning}) }))
	return j, nil
}

func (j *Job) supervise(c *call.Call) {
	defer close(j.Done)
	defer j.Stop()
	exitCode, notices, stopped := j.run.supervise(c)
	j.ExitCode, c.Event.ExitCode = exitCode, &exitCode
	close(j.Exited)
	c.Detach()
	if errors.Is(stopped, context.Canceled) {
		stopped = nil
	} else if stopped != nil {
		j.tell(domain.Notice{Kind: domain.RunFailed, Err: stopped})
	}
	j.tell(append(notices, j.run.observed()...)...)
	if err := j.run.end(c, exitCode, stopped); err != nil {
		j.tell(domain.Notice{Kind: domain.NotRecordedYet, Err: err})
	}
	c.End(stopped)
}

// News records what the job has changed, if that needs no waiting, and returns what is new since the last call.
func (j *Job) News() (changes []domain.ChangeID, notices []domain.Notice) {
	j.run.recording.Flush()
	j.tell(j.run.observed()...)
	hosts := j.run.process.RefusedHosts()
	j.mu.Lock()
	defer j.mu.Unlock()
	changes, notices = j.changes, j.notices
	if len(hosts) > j.refused {
		notices = append(notices, domain.Notice{Kind: domain.HostsRefused, Names: hosts[j.refused:]})
	}
	j.changes, j.notices, j.refused = nil, nil, max(j.refused, len(hosts))
	return changes, notices
}

// Observed returns what the isolator has newly noticed of the job. Unlike News, it records nothing.
func (j *Job) Observed() []domain.Notice { return j.run.observed() }

func (j *Job) take(report Report) {
	j.tell(report.Notices...)
	if report.Stop {
		j.tell(domain.Notice{Kind: domain.JobStopped})
		j.Stop()
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if report.Change.ID != 0 {
		j.changes = appendBounded(j.changes, report.Change.ID, maxJobChanges)
	}
}

func (j *Job) tell(notices ...domain.Notice) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, notice := range notices {
		if !slices.ContainsFunc(j.notices, func(told domain.Notice) bool { return reflect.DeepEqual(told, notice) }) {
			j.notices = appendBounded(j.notices, notice, maxJobNotices)
		}
	}
}

func appendBounded[T any](list []T, item T, most int) []T {
	return append(list[max(0, len(list)-most+1):], item)
}
