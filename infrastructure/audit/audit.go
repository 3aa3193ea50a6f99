// Package audit writes the audit log: one JSON object a line, in a file that is rotated and that
// several processes may share.
package audit

import (
	"os"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// FileName is the log's usual name in the state directory.
const FileName = "audit.jsonl"

const (
	maxFileSize = 10 << 20
	maxItems    = 100      // paths or warnings in a line
	maxText     = 16 << 10 // bytes in a field
)

// Log implements port.Audit.
type Log struct {
	// Root, if it is set before the first event, is named in each line: for a file that several roots may share.
	Root string

	file  *rotatingFile
	lines func() *zerolog.Logger
}

// New returns a Log that writes to path from the first event on, or nowhere if path is empty.
// Failures to write are reported to log.
func New(path string, log zerolog.Logger) *Log {
	file := &rotatingFile{path: path, limit: maxFileSize, log: log}
	return &Log{file: file, lines: sync.OnceValue(func() *zerolog.Logger {
		return new(zerolog.New(file).With().Str("user", userName()).Int("pid", os.Getpid()).Logger())
	})}
}

// Close closes the file.
func (l *Log) Close() error { return l.file.Close() }

// Record implements port.Audit.
func (l *Log) Record(event port.Event) {
	if l.file.path == "" {
		return
	}
	line := l.lines().Log().Str("time", time.Now().UTC().Format("2006-01-02T15:04:05.000Z"))
	addText(line, "root", l.Root)
	addText(line, "door", string(event.Door))
	addText(line, "operation", event.Operation)
	addList(line, "paths", event.Paths, domain.RelativePath.String)
	addText(line, "command", event.Command)
	addText(line, "route", event.Route)
	addText(line, "reason", event.Reason)
	addText(line, "host", event.Host)
	addOutcome(line, event.Err)
	if event.ExitCode != nil {
		line.Int("exit_code", *event.ExitCode)
	}
	if event.Change != 0 {
		line.Int64("change_id", int64(event.Change))
	}
	line.Float64("duration_ms", float64(event.Duration.Microseconds())/1000)
	addList(line, "warnings", event.Warnings, bounded)
	addText(line, "input", event.Input)
	addText(line, "output", event.Output)
	addText(line, "exception", event.Exception)
	line.Send()
}

// addOutcome gives the message of a denial only. Others, such as no_match, may quote a file.
func addOutcome(line *zerolog.Event, err error) {
	if err == nil {
		line.Str("outcome", "ok")
		return
	}
	failure := domain.Explain(err)
	line.Str("outcome", string(failure.Code))
	switch failure.Code {
	case domain.Forbidden, domain.PermissionDenied, domain.QuotaExceeded, domain.FileTooLarge, domain.RateLimited:
		addText(line, "denial", failure.Message)
	}
}

func addText(line *zerolog.Event, key, text string) {
	if text != "" {
		line.Str(key, bounded(text))
	}
}

func addList[T any](line *zerolog.Event, key string, items []T, text func(T) string) {
	if len(items) == 0 {
		return
	}
	list := zerolog.Arr()
	for _, item := range items[:min(len(items), maxItems)] {
		list.Str(text(item))
	}
	line.Array(key, list)
	if len(items) > maxItems {
		line.Int(key+"_omitted", len(items)-maxItems)
	}
}

func bounded(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText], "") + "… (" + domain.FormatSize(int64(len(text))) + " in all)"
}

func userName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return strconv.Itoa(os.Getuid())
}
