package history

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/codec"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

const (
	logSuffix  = ".log"
	keptSuffix = ".kept"
)

// Traces implements port.TraceStore. A run has a log, which its process keeps locked, and a directory for the kept
// content that is not in the log.
type Traces struct {
	dir      string
	clearing sync.WaitGroup
}

// NewTraces returns the traces in a root's state directory. Nothing is created before the first run.
func NewTraces(stateDir string) *Traces { return &Traces{dir: filepath.Join(stateDir, "traces")} }

// Close waits until the kept files of finished runs are gone.
func (t *Traces) Close() error {
	t.clearing.Wait()
	return nil
}

func explainTrace(err error) error { return statedir.Explain("note what a command changes", err) }

// Begin implements port.TraceStore.
func (t *Traces) Begin(run port.TracedRun) (port.TraceLog, error) {
	log := &traceLog{traces: t, id: fmt.Sprintf("%016x-%s", time.Now().UnixNano(), rand.Text()[:8])}
	var err error
	if log.file, err = statedir.Open(log.Heartbeat(), os.O_RDWR|os.O_EXCL); err != nil {
		return nil, explainTrace(err)
	}
	if err = statedir.Lock(log.file); err == nil {
		err = log.append(encodeRun(run))
	}
	if err != nil {
		_ = log.Remove()
		return nil, explainTrace(err)
	}
	return log, nil
}

// HasLogs implements port.TraceStore.
func (t *Traces) HasLogs() bool { return len(t.ids(logSuffix)) > 0 }

// HasLog implements port.TraceStore.
func (t *Traces) HasLog(id string) bool {
	info, err := os.Stat(filepath.Join(t.dir, id+logSuffix))
	return err == nil && info.Size() > 0
}

func (t *Traces) ids(suffix string) (ids []string) {
	entries, _ := os.ReadDir(t.dir) // there may be no such directory
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), suffix); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// Orphans implements port.TraceStore.
func (t *Traces) Orphans() (orphans []port.Orphan, failure error) {
	for _, id := range t.ids(logSuffix) {
		log := &traceLog{traces: t, id: id}
		var err error
		if log.file, err = os.OpenFile(log.Heartbeat(), os.O_RDWR, 0); err != nil {
			failure = errors.Join(failure, ignoreMissing(err))
			continue
		}
		orphan, err := log.adopt()
		if orphan.Log == nil {
			log.close()
		} else {
			orphans = append(orphans, orphan)
		}
		failure = errors.Join(failure, err)
	}
	return orphans, explainTrace(failure)
}

// traceLog implements port.TraceLog.
type traceLog struct {
	traces *Traces
	id     string
	file   *os.File
	length int64     // of its whole records
	torn   bool      // part of another may follow those
	diedAt time.Time // of an orphan

	mu          sync.Mutex
	hasKept     bool             // its directory may exist
	logged      map[int64]string // the kept content that is in the log itself
	loggedBytes int64            // as written so far
}

// adopt returns an Orphan without a Log unless the log is one.
func (l *traceLog) adopt() (orphan port.Orphan, err error) {
	if free, err := statedir.TryLock(l.file); !free {
		return orphan, err
	}
	statedir.AwaitRelease(l.file) // the run's helper may still be ending it
	info, err := os.Stat(l.Heartbeat())
	if err != nil {
		return orphan, ignoreMissing(err) // its process has just finished it
	}
	data, err := io.ReadAll(l.file)
	if err != nil {
		return orphan, err
	}
	records, length := codec.Unframe(data)
	if l.length, l.diedAt, l.hasKept = int64(length), info.ModTime(), true; len(records) == 0 {
		if time.Since(l.diedAt) > time.Minute { // or else its process is about to lock it
			err = l.Remove()
		}
		return orphan, err
	}
	if orphan.TracedRun, err = decodeRun(records[0]); err != nil {
		return orphan, err
	}
	l.torn = length < len(data)
	for _, record := range records[1:] {
		if id, content, ok := decodeKept(record); ok {
			l.remember(id, content)
			continue
		}
		traces, err := decodeTraces(record)
		if err != nil {
			return orphan, err
		}
		orphan.Notes = append(orphan.Notes, traces)
	}
	orphan.Log, orphan.LastBeat = l, l.diedAt
	return orphan, nil
}

func (l *traceLog) ID() string { return l.id }

func (l *traceLog) Heartbeat() string { return filepath.Join(l.traces.dir, l.id+logSuffix) }

func (l *traceLog) Beat() { _ = os.Chtimes(l.Heartbeat(), time.Time{}, time.Now()) } // an older beat only makes recovery more careful

// append first removes what an earlier failure left of a record, since kept content could be made to look like one.
func (l *traceLog) append(record []byte) error {
	if l.torn {
		if err := l.file.Truncate(l.length); err != nil {
			return err
		}
	}
	n, err := l.file.WriteAt(codec.Frame(record), l.length)
	if l.torn = err != nil; !l.torn {
		l.length += int64(n)
	}
	return err
}

func (l *traceLog) Note(traces ...port.Trace) error {
	return explainTrace(l.append(encodeTraces(traces)))
}

func (l *traceLog) Remove() error {
	defer l.close()
	if !l.hasKept {
		return explainTrace(ignoreMissing(os.Remove(l.Heartbeat())))
	}
	// An empty log is no run, and makes the next process clear up if this one is killed first.
	if err := l.file.Truncate(0); err != nil {
		return explainTrace(err)
	}
	l.traces.clearing.Go(func() {
		if err := os.RemoveAll(l.keptDir()); err == nil {
			_ = os.Remove(l.Heartbeat())
		}
	})
	return nil
}

func (l *traceLog) Release() {
	if l.Beat(); !l.diedAt.IsZero() {
		_ = os.Chtimes(l.Heartbeat(), time.Time{}, l.diedAt)
	}
	l.close()
}

func (l *traceLog) close() {
	statedir.Unlock(l.file)
	l.file.Close()
}
