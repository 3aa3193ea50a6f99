package application

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/output"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

const (
	maxRunningJobs  = 16
	maxFinishedJobs = 32
	jobHead         = 256 << 10 // of a job's output, so many first bytes are kept
	jobTail         = 1 << 20   // and so many last
	maxJobInput     = 4 << 20   // input that a job has not read yet

	// endOfInput, at the end of a job's input, closes its stdin as Ctrl-D would.
	endOfInput = "\x04"
	// recordingWait bounds the wait for an ended job's changes while a command holds the lock.
	recordingWait = 5 * time.Second
)

// Jobs is the use cases for commands that run in the background.
type Jobs struct {
	guard  *guard.Guard
	lastID *atomic.Int64

	mu       sync.Mutex
	all      []*job // oldest first
	starting sync.WaitGroup
	pending  int // jobs being started
	closed   bool
}

func newJobs(g *guard.Guard) *Jobs { return &Jobs{guard: g, lastID: &atomic.Int64{}} }

type job struct {
	*guard.Job
	id      int
	command string
	started time.Time
	printed *output.Log
	unread  *output.Reader
	input   *output.Inbox
}

// JobStatus describes a job.
type JobStatus struct {
	ID       int
	Command  string
	Started  time.Time
	Running  bool
	ExitCode int // once it has ended
}

// JobReport is a job's status and all that is new since the last report.
type JobReport struct {
	JobStatus
	Output    string
	Omitted   int64   // bytes left out: before Output, because nobody read them in time, or after Await from its middle
	OmittedAt int64   // the offset of the first of them, for Outputs
	More      bool    // output remains that did not fit
	Awaited   Awaited // set by Await
	Changes   []domain.ChangeID
	// Deprecated: Use Notices, and word them as the interface needs.
	Notes   []string
	Notices []domain.Notice
}

// Start starts a job and returns at once. It fails with RateLimited if 16 are running.
func (s *Jobs) Start(ctx context.Context, request CommandRequest) (JobStatus, error) {
	limit := s.guard.Limits().MaxOutput
	printed := output.NewLog(max(jobHead, limit), max(jobTail, limit))
	j := &job{started: time.Now(), printed: printed, unread: output.NewReader(printed), input: output.NewInbox()}
	if err := j.send(request.Stdin); err != nil {
		return JobStatus{}, err
	}
	if err := s.reserve(); err != nil {
		return JobStatus{}, err
	}
	defer s.starting.Done()
	cmd := request.command(j.input, j.printed)
	j.command = cmd.String()
	var err error
	j.Job, err = s.guard.StartJob(ctx, cmd)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending--
	if err != nil {
		return JobStatus{}, err
	}
	go func() {
		<-j.Exited()
		j.input.Close()
	}()
	j.id = s.nextID()
	s.all = append(s.all, j)
	return j.status(), nil
}

// nextID numbers a job or a kept output. They are one series, so that one argument can name either.
func (s *Jobs) nextID() int { return int(s.lastID.Add(1)) }

// reserve makes room for one more job, forgetting the oldest finished one if there are too many.
func (s *Jobs) reserve() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	running := len(slices.DeleteFunc(slices.Clone(s.all), (*job).hasExited))
	switch {
	case s.closed:
		return domain.Unavailable.Errorf("the sandbox is closed")
	case running+s.pending >= maxRunningJobs:
		return domain.RateLimited.Errorf("%d jobs are running, which is the limit; stop one first", maxRunningJobs)
	}
	if oldest := slices.IndexFunc(s.all, (*job).isDone); oldest >= 0 && len(s.all)-running >= maxFinishedJobs {
		s.all = slices.Delete(s.all, oldest, oldest+1)
	}
	s.pending++
	s.starting.Add(1)
	return nil
}

// List describes the running jobs and the latest finished ones, oldest first.
func (s *Jobs) List() []JobStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	statuses := make([]JobStatus, len(s.all))
	for i, j := range s.all {
		statuses[i] = j.status()
	}
	return statuses
}

// Output reports on a job. If it has printed nothing new, that is after up to wait for output or its end.
func (s *Jobs) Output(ctx context.Context, id int, wait time.Duration) (JobReport, error) {
	wait, err := s.bound(wait)
	if err != nil {
		return JobReport{}, err
	}
	j, err := s.find(id)
	if err != nil {
		return JobReport{}, err
	}
	j.awaitOutput(ctx, wait)
	return s.report(ctx, j, j.unread.Take)
}

// Input is Send and then Output.
func (s *Jobs) Input(ctx context.Context, id int, input string, wait time.Duration) (JobReport, error) {
	if _, err := s.bound(wait); err != nil {
		return JobReport{}, err
	}
	if err := s.Send(id, input); err != nil {
		return JobReport{}, err
	}
	return s.Output(ctx, id, wait)
}

// Send sends text to a job's stdin as it is. A final U+0004 closes stdin.
func (s *Jobs) Send(id int, input string) error {
	j, err := s.find(id)
	if err != nil {
		return err
	}
	if j.hasExited() {
		return domain.Conflict.Errorf("job %d has ended with exit code %d, so it takes no input", id, j.ExitCode())
	}
	return j.send(input)
}

// Stop ends a job with all its descendants, and reports on it. A job that has ended is no error.
func (s *Jobs) Stop(ctx context.Context, id int) (JobReport, error) {
	j, err := s.find(id)
	if err != nil {
		return JobReport{}, err
	}
	j.Stop()
	<-j.Exited()
	return s.report(ctx, j, j.unread.Take)
}

func (s *Jobs) report(ctx context.Context, j *job, take func(text.Budget) output.Piece) (JobReport, error) {
	report := JobReport{JobStatus: j.status()}
	if !report.Running {
		j.printed.End()
		select {
		case <-j.Done():
		case <-ctx.Done():
		case <-time.After(recordingWait):
		}
	}
	if err := ctx.Err(); err != nil {
		return JobReport{}, err
	}
	news := j.News()
	report.Changes, report.Notices, report.Notes = news.Changes, news.Notices, news.Notes //nolint:staticcheck // one deprecated field fills another
	piece := take(s.guard.Budget(ctx))
	report.Output, report.Omitted, report.OmittedAt, report.More = piece.Text, piece.Omitted, piece.OmittedAt, piece.More
	return report, nil
}

func (s *Jobs) find(id int) (*job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.all, func(j *job) bool { return j.id == id }); i >= 0 {
		return s.all[i], nil
	}
	return nil, domain.InvalidArgument.Errorf("there is no job %d; list the jobs to see their ids", id)
}

func (s *Jobs) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.starting.Wait()
	for _, j := range s.all {
		j.Stop()
	}
	for _, j := range s.all {
		<-j.Done()
	}
}

func (j *job) send(input string) error {
	input, last := strings.CutSuffix(input, endOfInput)
	if !j.input.Send(input, maxJobInput) {
		return domain.Conflict.Errorf("the job's input is closed, or more than %s of it would be unread", domain.FormatSize(maxJobInput))
	}
	if last {
		j.input.Close()
	}
	return nil
}

func (j *job) status() JobStatus {
	status := JobStatus{ID: j.id, Command: j.command, Started: j.started, Running: !j.hasExited()}
	if !status.Running {
		status.ExitCode = j.ExitCode()
	}
	return status
}

func (j *job) hasExited() bool { return isClosed(j.Exited()) }

func (j *job) isDone() bool { return isClosed(j.Done()) }

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
