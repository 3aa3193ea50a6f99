package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "state", FileName) }

func open(t testing.TB, path string) *Log {
	log := New(path, zerolog.Nop())
	t.Cleanup(func() { assert.NoError(t, log.Close()) })
	return log
}

func lines[T any](t *testing.T, path string) (all []T) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	for text := range bytes.Lines(data) {
		var line T
		require.NoError(t, json.Unmarshal(text, &line), "%s", text)
		all = append(all, line)
	}
	return all
}

type entry struct {
	Operation, Outcome, Command string
	Paths                       []string
	Omitted                     int `json:"paths_omitted"`
}

func TestConformance(t *testing.T) {
	porttest.Audit(t, func(t *testing.T) (port.Audit, func() []port.Event) {
		path := newPath(t)
		return open(t, path), func() (events []port.Event) {
			for _, line := range lines[entry](t, path) {
				event := port.Event{Operation: line.Operation, Err: domain.Code(line.Outcome)}
				for _, name := range line.Paths {
					event.Paths = append(event.Paths, domain.RelativePath{}.Child(name))
				}
				events = append(events, event)
			}
			return events
		}
	})
}

func TestALineHoldsEveryField(t *testing.T) {
	path := newPath(t)
	log := open(t, path)
	assert.NoDirExists(t, filepath.Dir(path))
	log.Record(port.Event{
		Door: domain.CommandDoor, Operation: "run_command", Paths: []domain.RelativePath{domain.RelativePath{}.Child("a\n\x1b\xff")},
		Command: "echo \"\n{}", Route: "sandbox", Reason: "it writes", Host: "example.com:443", Change: 7,
		Err: domain.Forbidden.Errorf("no"), Warnings: []string{"careful"}, Duration: 1500 * time.Microsecond,
		Input: "in", Output: "out", Exception: "KeyError",
	})
	line := lines[map[string]any](t, path)[0]
	_, err := time.Parse(time.RFC3339, fmt.Sprint(line["time"]))
	require.NoError(t, err)
	delete(line, "time")
	assert.Equal(t, map[string]any{
		"user": userName(), "pid": float64(os.Getpid()), "door": "command", "operation": "run_command", "paths": []any{"a\n\x1b\ufffd"},
		"command": "echo \"\n{}", "route": "sandbox", "reason": "it writes", "host": "example.com:443", "change_id": 7.0,
		"outcome": "forbidden", "denial": "no", "warnings": []any{"careful"}, "duration_ms": 1.5,
		"input": "in", "output": "out", "exception": "KeyError",
	}, line)
	if info, err := os.Stat(path); assert.NoError(t, err) && runtime.GOOS != "windows" {
		assert.EqualValues(t, 0o600, info.Mode())
	}
}

func TestMessagesThatMayQuoteAFileAreLeftOut(t *testing.T) {
	path := newPath(t)
	log := open(t, path)
	for _, err := range []error{domain.NoMatch.Errorf("hunter2"), domain.InvalidArgument.Errorf("hunter2"), errors.New("hunter2"), nil} {
		log.Record(port.Event{Err: err})
	}
	assert.NotContains(t, fmt.Sprint(lines[map[string]any](t, path)), "hunter2")
	assert.Equal(t, []entry{{Outcome: "no_match"}, {Outcome: "invalid_argument"}, {Outcome: "internal"}, {Outcome: "ok"}}, lines[entry](t, path))
}

func TestALineIsBounded(t *testing.T) {
	path := newPath(t)
	open(t, path).Record(port.Event{Command: strings.Repeat("€", 1<<20), Paths: make([]domain.RelativePath, 250)})
	line := lines[entry](t, path)[0]
	assert.Equal(t, strings.Repeat("€", maxText/3)+"… (3 MB in all)", line.Command)
	assert.Len(t, line.Paths, maxItems)
	assert.Equal(t, 150, line.Omitted)
}

func TestProcessesShareRotationWithoutLosingALine(t *testing.T) {
	path := newPath(t)
	var group sync.WaitGroup
	for process := range 4 {
		log := open(t, path)
		log.file.limit = 30_000
		group.Go(func() {
			for i := range 200 {
				log.Record(port.Event{Operation: fmt.Sprint(process, i)})
			}
		})
	}
	group.Wait()
	files, _ := filepath.Glob(path + "*")
	seen := map[string]bool{}
	for _, file := range files {
		for _, line := range lines[entry](t, file) {
			seen[line.Operation] = true
		}
	}
	assert.Len(t, seen, 800)
	assert.FileExists(t, path+".1")
}

func TestOnlyTheNewestGenerationsAreKept(t *testing.T) {
	path := newPath(t)
	log := open(t, path)
	log.file.limit = 1
	for i := range 10 {
		log.Record(port.Event{Operation: fmt.Sprint(i)})
	}
	files, _ := filepath.Glob(path + "*")
	assert.Equal(t, []string{path, path + ".1", path + ".2", path + ".3", path + ".4", path + ".lock"}, slices.Sorted(slices.Values(files)))
	assert.Subset(t, Files(path), files)
	assert.Equal(t, "9", lines[entry](t, path)[0].Operation)
	assert.Equal(t, "5", lines[entry](t, path+".4")[0].Operation)
}

func TestAFailureIsReportedOnceAndTheLogRecovers(t *testing.T) {
	path := newPath(t)
	var warnings bytes.Buffer
	log := New(path, zerolog.New(&warnings))
	defer log.Close()
	log.Record(port.Event{Operation: "before"})
	require.NoError(t, os.Remove(path))
	require.NoError(t, os.Mkdir(path, 0o700))
	require.NoError(t, log.Close())
	log.Record(port.Event{})
	log.Record(port.Event{})
	assert.Equal(t, 1, strings.Count(warnings.String(), "MCP_SANDBOX_AUDIT_LOG"))
	for range 2 {
		require.NoError(t, os.RemoveAll(filepath.Dir(path)))
		log.Record(port.Event{Operation: "after"})
		assert.Equal(t, []entry{{Operation: "after", Outcome: "ok"}}, lines[entry](t, path))
	}
}

func TestOffWritesNothing(t *testing.T) {
	var warnings bytes.Buffer
	New("", zerolog.New(&warnings)).Record(port.Event{})
	assert.Empty(t, warnings.String())
}

func BenchmarkRecord(b *testing.B) {
	log := open(b, newPath(b))
	event := port.Event{Door: domain.FileDoor, Operation: "write_file", Paths: []domain.RelativePath{domain.RelativePath{}.Child("a.txt")}, Change: 1}
	for b.Loop() {
		log.Record(event)
	}
}
