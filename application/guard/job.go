package guard

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
)

// Job is a command that runs in the background, holding no lock. It is safe for concurrent use.
type Job struct {
	run    *run
	cancel context.CancelFunc
	exited chan struct{} // the process has ended
	done   chan struct{} // and its last changes are recorded

	mu      sync.Mutex
	news    JobNews
	refused int // hosts already reported
}

// JobNews is what has happened to a job, besides its output, since it was last asked.
type JobNews struct {
	Changes []domain.ChangeID
	Notes   []string
}

// jobSet is this process's jobs that may write, by their run's ID in the journal.
type jobSet struct {
	mu   sync.Mutex
	byID map[string]*Job
}

// StartJob starts a job, which outlives ctx. What it changes is recorded before the next change
// begins, on News, and when it ends.
func (g *Guard) StartJob(ctx context.Context, cmd Command) (*Job, error) {
	r := &run{call: g.begin(ctx, domain.CommandDoor, "start_job"), cmd: cmd}
	job := &Job{run: r, exited: make(chan struct{}), done: make(chan struct{})}
	if err := job.start(); err != nil {
		return nil, r.end(err)
	}
	return job, nil
}

func (j *Job) start() error {
	r := j.run
	if err := r.prepare(asJob); err != nil {
		return err
	}
	if r.level == readOnly {
		if err := r.start(); err != nil {
			return err
		}
		j.release("")
		return nil
	}
	unlock, _, err := r.lock()
	if err != nil {
		return err
	}
	defer unlock()
	id, err := r.startCheckpointed()
	if err == nil {
		j.release(id)
	}
	return err
}

// release audits the start, and lets the job go on as a call of its own.
func (j *Job) release(id string) {
	r := j.run
	_ = r.end(nil)
	started := r.event
	var ctx context.Context
	ctx, j.cancel = context.WithCancel(context.Background())
	r.call = r.begin(WithCaller(ctx, Caller{Warn: func(message string) { j.tell(message) }}), domain.CommandDoor, "end_job")
	r.event.Command, r.event.Route = started.Command, started.Route
	if id != "" {
		r.jobs.set(id, j)
	}
	go j.live(id)
}

func (j *Job) live(id string) {
	defer close(j.done)
	defer j.cancel()
	r := j.run
	seen := r.baseline.restricted
	stopped := r.supervise(0, func() {
		if r.level == readOnly {
			return
		}
		// A new restricted path cannot wait for someone to ask: the host might run it.
		if now := r.restrictedAdditions(); now != seen && r.settleIfFree(j.tell) {
			seen = now
		}
	})
	close(j.exited)
	r.detach()
	if errors.Is(stopped, context.Canceled) {
		stopped = nil
	} else if stopped != nil {
		j.tell(domain.Explain(stopped).Error())
	}
	j.tell(r.outcome.Notes...)
	if id != "" {
		if unlock, _, err := r.lock(); err != nil {
			j.tell("The job's last changes are not recorded yet: " + domain.Explain(err).Message)
		} else {
			unlock()
		}
		r.jobs.set(id, nil)
	}
	_ = r.end(stopped)
}

// Done is closed once the job has ended and its last changes are recorded.
func (j *Job) Done() <-chan struct{} { return j.done }

// Exited is closed once the job's processes have ended, which may be before Done if a command holds the lock.
func (j *Job) Exited() <-chan struct{} { return j.exited }

// ExitCode is valid once the job has Exited.
func (j *Job) ExitCode() int { return j.run.outcome.ExitCode }

// Route returns the route that the job took.
func (j *Job) Route() command.Route { return j.run.route }

// Stop kills the job and all its descendants, without waiting.
func (j *Job) Stop() { j.cancel() }

// News records what the job has changed, unless the lock is taken, and returns what is new.
func (j *Job) News() JobNews {
	if !j.hasExited() && j.run.level != readOnly {
		j.run.settleIfFree(j.tell)
	}
	hosts := j.run.process.RefusedHosts()
	j.mu.Lock()
	defer j.mu.Unlock()
	news := j.news
	if len(hosts) > j.refused && j.run.level == asJob {
		news.Notes = append(news.Notes, refusedHostsNote(hosts[j.refused:]))
	}
	j.news, j.refused = JobNews{}, len(hosts)
	return news
}

func (j *Job) hasExited() bool {
	select {
	case <-j.exited:
		return true
	default:
		return false
	}
}

// tell adds notes to the job's news, which is bounded however long nobody asks.
func (j *Job) tell(notes ...string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, note := range notes {
		if !slices.Contains(j.news.Notes, note) {
			j.news.Notes = appendBounded(j.news.Notes, note, maxWarnings)
		}
	}
}

func (j *Job) credit(change domain.ChangeID) {
	const most = 100
	j.mu.Lock()
	defer j.mu.Unlock()
	j.news.Changes = appendBounded(j.news.Changes, change, most)
}

func appendBounded[T any](list []T, item T, most int) []T {
	return append(list[max(0, len(list)-most+1):], item)
}

// set adds a job, or removes it if job is nil.
func (s *jobSet) set(id string, job *Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID == nil {
		s.byID = map[string]*Job{}
	}
	if s.byID[id] = job; job == nil {
		delete(s.byID, id)
	}
}

func (s *jobSet) all() map[string]*Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.byID)
}

func (g *Guard) restrictedAdditions() (additions int) {
	g.surveyed(func(s *survey) { additions = s.additions })
	return additions
}
