// Package quota keeps the quota file in the root, and checks at start that the quota fits the disk.
//
// The file is a report for people and other programs. No decision rests on it: usage comes from the index.
package quota

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"sync"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	// A save costs as much as the tree is large, so a larger tree is saved less often.
	leastDelay   = time.Second
	delayPerFile = 200 * time.Microsecond

	// patienceAtExit bounds the wait for another process's lock. The next save makes up for one that is skipped.
	patienceAtExit = 2 * time.Second
)

// Locker is the root's write lock. Under it no other process is saving, and no command is running.
type Locker interface {
	Lock(ctx context.Context) (unlock func(), err error)
}

// Options adjusts a Report.
type Options struct {
	// OneShot suits a process that makes one call: only Close saves.
	OneShot bool
	// OnError, if set, hears of a background save that failed.
	OnError func(error)
}

// Report is the port.QuotaReport that writes domain.QuotaFile.
type Report struct {
	files   port.FileSystem
	index   port.Index
	locker  Locker
	policy  *domain.Policy
	options Options

	wake chan struct{}
	stop func() // ends the background saves and waits for one that is under way

	mu      sync.Mutex
	touched map[domain.RelativePath]time.Time // since the last save; nil if nothing is to be written any more
}

var _ port.QuotaReport = (*Report)(nil)

// NewReport returns at once, and soon afterwards brings the file up to date. With the quota off or a
// read-only policy it never writes. Anyone may read the file, so it names only what the policy lets be read.
func NewReport(files port.FileSystem, index port.Index, locker Locker, policy *domain.Policy, options Options) *Report {
	r := &Report{files: files, index: index, locker: locker, policy: policy, options: options, wake: make(chan struct{}, 1), stop: func() {}}
	if rules := policy.Rules(); rules.Quota.IsOff() || rules.ReadOnly {
		return r
	}
	r.touched = map[domain.RelativePath]time.Time{}
	if !options.OneShot {
		ctx, cancel := context.WithCancel(context.Background())
		var running sync.WaitGroup
		running.Go(func() { r.keepSaving(ctx) })
		r.stop = func() { cancel(); running.Wait() }
	}
	return r
}

// Touch implements port.QuotaReport.
func (r *Report) Touch(paths []domain.RelativePath) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.touched == nil {
		return
	}
	now := time.Now()
	for _, p := range paths {
		r.touched[p] = now
	}
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Close saves the file if it is not up to date. The ports must still be open.
func (r *Report) Close() error {
	r.stop()
	r.mu.Lock()
	open := r.touched != nil
	r.mu.Unlock()
	if !open {
		return nil
	}
	patience, cancel := context.WithTimeout(context.Background(), patienceAtExit)
	defer cancel()
	err := r.save(context.Background(), patience)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.touched = nil
	if errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	return err
}

func (r *Report) keepSaving(ctx context.Context) {
	for delay := leastDelay / 4; await(ctx, time.After(delay)); {
		if err := r.save(ctx, ctx); err != nil && ctx.Err() == nil && r.options.OnError != nil {
			r.options.OnError(err)
		}
		if !await(ctx, r.wake) {
			return
		}
		delay = leastDelay + time.Duration(r.index.Usage().Files)*delayPerFile
	}
}

func await[T any](ctx context.Context, signal <-chan T) bool {
	select {
	case <-signal:
		return true
	case <-ctx.Done():
		return false
	}
}

// save composes the file first, so that writers wait only while it is written. It waits for the lock
// as long as patience lasts.
func (r *Report) save(ctx, patience context.Context) error {
	r.mu.Lock()
	touched := maps.Clone(r.touched)
	r.mu.Unlock()
	stored, text, err := r.compose(ctx, touched)
	if err == nil && (!bytes.Equal(stored.text, text) || r.index.Lookup(draftPath).Kind != domain.Missing) {
		err = r.publish(ctx, patience, stored.stamp, text, touched)
	}
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.touched, func(p domain.RelativePath, at time.Time) bool { return at.Equal(touched[p]) })
	return nil
}

func (r *Report) compose(ctx context.Context, touched map[domain.RelativePath]time.Time) (storedReport, []byte, error) {
	if err := r.index.Refresh(ctx); err != nil {
		return storedReport{}, nil, err
	}
	stored := r.load()
	return stored, encode(r.records(stored, touched)), nil
}

// publish writes text, which was composed from the file with this stamp.
func (r *Report) publish(ctx, patience context.Context, basis domain.Stamp, text []byte, touched map[domain.RelativePath]time.Time) error {
	unlock, err := r.locker.Lock(patience)
	if err != nil {
		return err
	}
	defer unlock()
	if now, _ := r.files.Stat(reportPath); now.Kind == domain.File && now.Stamp != basis {
		if _, text, err = r.compose(ctx, touched); err != nil { // another process saved meanwhile
			return err
		}
	}
	return r.write(text)
}

var (
	reportPath = domain.RelativePath{}.Child(domain.QuotaFile)
	draftPath  = domain.RelativePath{}.Child(domain.QuotaDraft)
)

// load takes a link, a FIFO, a file far too large or any other oddity for a missing report.
func (r *Report) load() storedReport {
	file, err := r.files.Open(reportPath)
	if err != nil {
		return storedReport{}
	}
	defer file.Close()
	entry := file.Entry()
	if entry.Size > 16<<20+int64(r.index.Usage().Files)<<10 {
		return storedReport{}
	}
	text := make([]byte, entry.Size)
	if _, err := io.ReadFull(io.NewSectionReader(file, 0, entry.Size), text); err != nil {
		return storedReport{}
	}
	return storedReport{text: text, stamp: entry.Stamp, records: decode(text)}
}

func (r *Report) records(stored storedReport, touched map[domain.RelativePath]time.Time) []record {
	var files []domain.Entry
	r.index.Walk(domain.RelativePath{}, func(entry domain.Entry) bool {
		if entry.Kind == domain.File && !domain.IsQuotaFile(entry.Path) {
			files = append(files, entry)
		}
		return true
	})
	records := make([]record, 0, len(files))
	now := time.Now()
	for _, file := range files {
		if r.policy.Enforces(r.policy.Read(file.Path, domain.File)) {
			continue
		}
		last := stored.lastOperation(file, now)
		for step := range file.Path.Descent() { // moving a directory is an operation on all in it
			if at := touched[step]; at.After(last) {
				last = at
			}
		}
		records = append(records, record{Path: file.Path.String(), Size: file.Size, Timestamp: last.UnixMilli()})
	}
	return records
}

func (r *Report) write(text []byte) error {
	if err := r.files.Remove(draftPath); err != nil {
		return err
	}
	_, err := r.files.Create(draftPath, bytes.NewReader(text), port.Attributes{Mode: 0o666})
	if err == nil {
		err = r.files.Replace(draftPath, reportPath)
	}
	if err != nil {
		return errors.Join(err, r.files.Remove(draftPath))
	}
	return nil
}
