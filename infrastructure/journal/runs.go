package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/codec"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

// ownRun is a run of this process, which keeps its file locked. The kernel frees that lock however
// the process ends, whereas a pid can be reused or belong to another namespace.
type ownRun struct {
	port.Run
	file *os.File
}

func (j *Journal) runPath(id string) string { return filepath.Join(j.dir, runsName, filepath.Base(id)) }

// AddRun implements port.Journal.
func (j *Journal) AddRun(run port.Run) (string, error) {
	ids, err := j.runIDs()
	if err != nil {
		return "", err
	}
	number := time.Now().UnixNano()
	for _, id := range ids { // the clock may be coarse, or have been set back
		if taken, err := strconv.ParseInt(strings.TrimSuffix(id, beating), 16, 64); err == nil {
			number = max(number, taken+1)
		}
	}
	run.ID, run.Own, run.Orphan = fmt.Sprintf("%016x%s", number, beating), true, false
	if err := j.writeRun(run); err != nil {
		return "", statedir.Explain("note the command", err)
	}
	return run.ID, nil
}

func (j *Journal) writeRun(run port.Run) error {
	if err := j.editHeader(func(h *header) { h.runs = true }); err != nil {
		return err
	}
	file, err := statedir.Open(j.runPath(run.ID), os.O_RDWR|os.O_EXCL)
	if err != nil {
		return err
	}
	var data codec.Encoder
	data.Bool(run.Job)
	data.Text(run.Command)
	if _, err = file.Write(data); err == nil {
		_ = os.Chtimes(file.Name(), time.Time{}, notBeaten) // a later time only makes recovery more careful
		err = statedir.Lock(file)
	}
	if err != nil {
		return errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	j.disown(run.ID)
	j.own[run.ID] = ownRun{run, file}
	return nil
}

// beating ends the name of a run whose file's time means something. In the first release it was only when the file was written.
const beating = "-beat"

// notBeaten is the time of a run's file until the run ends. It is one that FAT can hold too.
var notBeaten = time.Date(1990, time.January, 1, 0, 0, 0, 0, time.UTC)

// Heartbeat implements port.Heartbeats.
func (j *Journal) Heartbeat(id string) string { return j.runPath(id) }

// LastBeat implements port.Heartbeats.
func (j *Journal) LastBeat(id string) time.Time {
	info, err := os.Stat(j.runPath(id))
	if err != nil || info.ModTime().Equal(notBeaten) || !strings.HasSuffix(id, beating) {
		return time.Time{}
	}
	return info.ModTime()
}

// restoreRuns notes this process's runs again after the state directory was deleted.
func (j *Journal) restoreRuns() {
	for _, run := range j.own {
		_ = j.writeRun(run.Run) // fails if the run's file is still there
	}
}

func (j *Journal) disown(id string) {
	if run, ok := j.own[id]; ok {
		statedir.Unlock(run.file)
		run.file.Close()
		delete(j.own, id)
	}
}

// RemoveRun implements port.Journal.
func (j *Journal) RemoveRun(id string) error {
	j.disown(id)
	err := os.Remove(j.runPath(id))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		// Windows cannot remove a file that its owner has open, but an empty file is no run.
		return statedir.Explain("drop the note of a command", os.Truncate(j.runPath(id), 0))
	}
	_, err = j.runIDs()
	return err
}

// Runs implements port.Journal.
func (j *Journal) Runs() ([]port.Run, error) {
	ids, err := j.runIDs()
	if err != nil {
		return nil, err
	}
	var runs []port.Run
	for _, id := range ids {
		switch run, err := j.readRun(id); {
		case err == nil:
			runs = append(runs, run)
		case errors.Is(err, codec.ErrMalformed): // its process died before the command began
			_ = os.Remove(j.runPath(id))
		case !errors.Is(err, fs.ErrNotExist):
			return nil, statedir.Explain("read the running commands", err)
		}
	}
	return runs, nil
}

// runIDs lists the runs in order, and keeps the header's flag true so that it rarely has to look.
func (j *Journal) runIDs() ([]string, error) {
	if err := j.load(); err != nil || !j.notes.runs {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Join(j.dir, runsName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, statedir.Explain("read the running commands", err)
	}
	var ids []string
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			ids = append(ids, entry.Name())
		}
	}
	return ids, j.editHeader(func(h *header) { h.runs = len(ids) > 0 })
}

func (j *Journal) readRun(id string) (port.Run, error) {
	file, err := os.OpenFile(j.runPath(id), os.O_RDWR, 0)
	if err != nil {
		return port.Run{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return port.Run{}, err
	}
	d := codec.NewDecoder(data)
	run := port.Run{ID: id, Job: d.Bool(), Command: d.Text()}
	_, run.Own = j.own[id]
	if !run.Own {
		if run.Orphan, err = statedir.TryLock(file); run.Orphan {
			statedir.AwaitRelease(file) // the run's helper may still be ending it
			statedir.Unlock(file)
		}
	}
	return run, errors.Join(err, d.Err())
}
