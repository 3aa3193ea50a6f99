package application_test

import (
	"io"
	"io/fs"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
)

// rig is a root on fakes, whose process can be made to fail, be killed and be started again.
type rig struct {
	*application.App
	t       *testing.T
	guard   *guard.Guard
	rules   domain.Rules
	files   *memory.FileSystem
	history *memory.History
	journal *memory.Journal
	fault   *fault
}

// newRig returns a root with a little of everything that undo must restore.
func newRig(t *testing.T) *rig {
	r := &rig{
		t: t, files: memory.NewFileSystem(), history: memory.NewHistory(1 << 30), journal: memory.NewJournal(),
		rules: domain.Rules{AllowDelete: true, AllowDirectoryOps: true, AllowBinary: true, Strict: true},
	}
	for name, content := range map[string]string{"a": "text of a\r\n", "b/a": "text of b/a \xe9", "b/b/a": "text\n", "b/c": "", "d/a": "text of d/a"} {
		r.files.Put(name, content)
	}
	r.files.PutDir("b/b/b")
	r.files.PutLink("c", "a")
	r.files.PutLink("b/b/c", "nowhere")
	r.files.PutLink("d/b", "../b")
	require.NoError(t, r.files.HardLink(r.path("d/a"), r.path("d/c")))
	for name, mode := range map[string]fs.FileMode{"a": 0o755, "b/a": 0o600, "b/b": 0o750 | fs.ModeSetgid, "b/b/a": 0o444, "b/b/b": 0o500} {
		require.NoError(t, r.files.Chmod(r.path(name), mode))
	}
	r.start()
	return r
}

func (r *rig) path(name string) domain.RelativePath {
	path, err := domain.NewRelativePath(name)
	require.NoError(r.t, err)
	return path
}

// start kills the running process and starts another, which has not yet recovered.
func (r *rig) start() {
	r.journal.Kill()
	r.journal, r.fault = r.journal.Sibling(), &fault{}
	policy, err := domain.NewPolicy(r.rules)
	require.NoError(r.t, err)
	r.guard = guard.New(policy, domain.Limits{MaxOutput: 48 << 10}, nil, guard.Ports{
		Files:   faultyFiles{r.files, r.fault},
		History: faultyHistory{r.history, r.fault},
		Journal: faultyJournal{r.journal, r.fault},
		Index:   memory.NewIndex(r.files), Report: memory.NewQuotaReport(), Audit: memory.NewAudit(),
		Isolator: memory.NewIsolator(port.Tier{}, nil),
	})
	r.App = application.New(r.guard, nil)
}

func (r *rig) restart() {
	r.start()
	require.NoError(r.t, r.guard.Recover(r.t.Context()))
}

func (r *rig) write(name, content string) (domain.Change, error) {
	written, err := r.Files.Write(r.t.Context(), application.WriteRequest{Path: r.path(name), Content: content})
	return written.Change, err
}

func (r *rig) append(name, content string) (domain.Change, error) {
	written, err := r.Files.Append(r.t.Context(), application.AppendRequest{Path: r.path(name), Content: content})
	return written.Change, err
}

// edit replaces the word "text" in all the named files at once.
func (r *rig) edit(with string, names ...string) (domain.Change, error) {
	request := application.EditRequest{Path: r.path(names[0])}
	for _, name := range names {
		request.Edits = append(request.Edits, application.Edit{Path: new(r.path(name)), OldText: "text", NewText: with, ReplaceAll: true})
	}
	edited, err := r.Files.Edit(r.t.Context(), request)
	return edited.Change, err
}

func (r *rig) undo(request guard.UndoRequest) (domain.Change, error) {
	return r.History.Undo(r.t.Context(), request)
}

// must takes the results of a change that has to succeed.
func (r *rig) must(_ domain.Change, err error) {
	r.t.Helper()
	require.NoError(r.t, err)
}

func (r *rig) newest() domain.ChangeID {
	changes, err := r.history.Changes(0, 1)
	require.NoError(r.t, err)
	if len(changes) == 0 {
		return 0
	}
	return changes[0].ID
}

type faultKind string

const (
	refused  faultKind = "one call is refused"
	unsynced faultKind = "one call acts and then fails"
	diskFull faultKind = "the disk fills up"
	killed   faultKind = "the process is killed"
	powerCut faultKind = "the journal forgets how a change ended, unless it is synced"
)

// fault spoils the call to a port that it counts down to. The zero fault spoils nothing.
type fault struct {
	mu        sync.Mutex
	kind      faultKind
	countdown int
	struck    string // the call that was spoilt
}

// demand is what a call needs of the disk.
type demand int

const (
	reading demand = iota
	writing
	growing
)

var errFault = domain.Unavailable.Errorf("an injected fault")

// do runs a call to a port. A call that has content is passed a way to cut it short.
func (f *fault) do(name string, needs demand, act func(cut func(io.Reader) io.Reader) error) error {
	f.mu.Lock()
	f.countdown--
	now := f.countdown == 0
	if now {
		f.struck = name
	}
	kind, struck := f.kind, f.struck != ""
	f.mu.Unlock()

	whole := func(content io.Reader) io.Reader { return content }
	switch hasContent := name == "Create" || name == "Append"; {
	case now && hasContent && (kind == diskFull || kind == killed):
		_ = act(func(content io.Reader) io.Reader {
			return io.MultiReader(io.LimitReader(content, 2), iotest.ErrReader(errFault))
		})
		return errFault
	case now && kind == unsynced && needs != reading:
		_ = act(whole)
		return errFault
	case now && kind == refused, struck && kind == killed, struck && kind == diskFull && needs == growing:
		return errFault
	}
	return act(whole)
}

func (f *fault) call(name string, needs demand, act func() error) error {
	return f.do(name, needs, func(func(io.Reader) io.Reader) error { return act() })
}

func faultyValue[T any](f *fault, name string, needs demand, act func() (T, error)) (value T, err error) {
	err = f.call(name, needs, func() (err error) {
		value, err = act()
		return err
	})
	return value, err
}

type faultyFiles struct {
	port.FileSystem
	*fault
}

func (f faultyFiles) Stat(p domain.RelativePath) (domain.Entry, error) {
	return faultyValue(f.fault, "Stat", reading, func() (domain.Entry, error) { return f.FileSystem.Stat(p) })
}

func (f faultyFiles) List(p domain.RelativePath) ([]domain.Entry, error) {
	return faultyValue(f.fault, "List", reading, func() ([]domain.Entry, error) { return f.FileSystem.List(p) })
}

func (f faultyFiles) ReadLink(p domain.RelativePath) (string, error) {
	return faultyValue(f.fault, "ReadLink", reading, func() (string, error) { return f.FileSystem.ReadLink(p) })
}

func (f faultyFiles) Open(p domain.RelativePath) (port.File, error) {
	return faultyValue(f.fault, "Open", reading, func() (port.File, error) { return f.FileSystem.Open(p) })
}

func (f faultyFiles) Create(p domain.RelativePath, content io.Reader, attributes port.Attributes) (entry domain.Entry, err error) {
	err = f.do("Create", growing, func(cut func(io.Reader) io.Reader) (err error) {
		entry, err = f.FileSystem.Create(p, cut(content), attributes)
		return err
	})
	return entry, err
}

func (f faultyFiles) Append(p domain.RelativePath, content io.Reader) error {
	return f.do("Append", growing, func(cut func(io.Reader) io.Reader) error { return f.FileSystem.Append(p, cut(content)) })
}

func (f faultyFiles) Truncate(p domain.RelativePath, size int64) error {
	return f.call("Truncate", writing, func() error { return f.FileSystem.Truncate(p, size) })
}

func (f faultyFiles) Mkdir(p domain.RelativePath) error {
	return f.call("Mkdir", growing, func() error { return f.FileSystem.Mkdir(p) })
}

func (f faultyFiles) Symlink(p domain.RelativePath, target string) error {
	return f.call("Symlink", growing, func() error { return f.FileSystem.Symlink(p, target) })
}

func (f faultyFiles) Chmod(p domain.RelativePath, mode fs.FileMode) error {
	return f.call("Chmod", writing, func() error { return f.FileSystem.Chmod(p, mode) })
}

func (f faultyFiles) HardLink(from, to domain.RelativePath) error {
	return f.call("HardLink", growing, func() error { return f.FileSystem.HardLink(from, to) })
}

func (f faultyFiles) Rename(from, to domain.RelativePath) error {
	return f.call("Rename", writing, func() error { return f.FileSystem.Rename(from, to) })
}

func (f faultyFiles) Replace(from, to domain.RelativePath) error {
	return f.call("Replace", writing, func() error { return f.FileSystem.Replace(from, to) })
}

func (f faultyFiles) Remove(p domain.RelativePath) error {
	return f.call("Remove", writing, func() error { return f.FileSystem.Remove(p) })
}

func (f faultyFiles) RemoveAll(p domain.RelativePath) error {
	return f.call("RemoveAll", writing, func() error { return f.FileSystem.RemoveAll(p) })
}

func (f faultyFiles) SyncDir(p domain.RelativePath) error {
	return f.call("SyncDir", writing, func() error { return f.FileSystem.SyncDir(p) })
}

type faultyHistory struct {
	port.History
	*fault
}

func (h faultyHistory) Put(content io.Reader, size int64) (domain.Digest, error) {
	return faultyValue(h.fault, "History.Put", growing, func() (domain.Digest, error) { return h.History.Put(content, size) })
}

func (h faultyHistory) Open(digest domain.Digest) (io.ReadCloser, error) {
	return faultyValue(h.fault, "History.Open", reading, func() (io.ReadCloser, error) { return h.History.Open(digest) })
}

func (h faultyHistory) Commit(record port.Record) (port.Receipt, error) {
	return faultyValue(h.fault, "History.Commit", growing, func() (port.Receipt, error) { return h.History.Commit(record) })
}

func (h faultyHistory) Discard(token string) error {
	return h.call("History.Discard", writing, func() error { return h.History.Discard(token) })
}

func (h faultyHistory) SetAside(p domain.RelativePath, content io.Reader) (string, error) {
	return faultyValue(h.fault, "History.SetAside", growing, func() (string, error) { return h.History.SetAside(p, content) })
}

type faultyJournal struct {
	port.Journal
	*fault
}

func (j faultyJournal) Note(token string, intent port.Intent) error {
	return j.call("Journal.Note", growing, func() error { return j.Journal.Note(token, intent) })
}

func (j faultyJournal) MarkCommitted() error {
	if j.kind == powerCut {
		return nil
	}
	return j.call("Journal.MarkCommitted", writing, j.Journal.MarkCommitted)
}

func (j faultyJournal) Clear() error {
	if j.kind == powerCut {
		return nil
	}
	return j.call("Journal.Clear", writing, j.Journal.Clear)
}

func (j faultyJournal) Sync() error {
	if j.kind == powerCut {
		return j.Journal.Clear()
	}
	return j.call("Journal.Sync", writing, j.Journal.Sync)
}
