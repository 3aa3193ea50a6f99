package quota

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
)

var limited = domain.Rules{Quota: domain.NewQuota(1000), AllowBinary: true, Strict: true}

type root struct {
	*memory.FileSystem
	t       *testing.T
	journal *memory.Journal
	full    bool
	saves   int
}

func newRoot(t *testing.T) *root {
	return &root{FileSystem: memory.NewFileSystem(), t: t, journal: memory.NewJournal()}
}

func (r *root) Create(p domain.RelativePath, content io.Reader, attributes port.Attributes) (domain.Entry, error) {
	r.saves++
	entry, err := r.FileSystem.Create(p, content, attributes)
	if r.full {
		return entry, domain.Unavailable.Errorf("the disk is full")
	}
	return entry, err
}

func (r *root) open(rules domain.Rules, options Options) *Report {
	policy, err := domain.NewPolicy(rules)
	require.NoError(r.t, err)
	return NewReport(r, memory.NewIndex(r), r.journal, policy, options)
}

// saved reads the quota file with another parser than the one that the package uses.
func (r *root) saved() (records []record) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.Dump()[domain.QuotaFile]), &records))
	return records
}

func (r *root) record(path string) record {
	p, err := domain.NewRelativePath(path)
	require.NoError(r.t, err)
	entry, err := r.Stat(p)
	require.NoError(r.t, err)
	return record{path, entry.Size, entry.Modified.UnixMilli()}
}

func TestReport(t *testing.T) {
	porttest.QuotaReport(t, func(t *testing.T, files []domain.RelativePath) (port.QuotaReport, func() []domain.RelativePath) {
		r, start := newRoot(t), time.Now().UnixMilli()
		for _, p := range files {
			r.Put(p.String(), "x")
		}
		report := r.open(limited, Options{})
		return report, func() (recent []domain.RelativePath) {
			require.NoError(t, report.Close())
			for _, saved := range r.saved() {
				if p, _ := domain.NewRelativePath(saved.Path); saved.Timestamp >= start {
					recent = append(recent, p)
				}
			}
			return recent
		}
	})
}

func TestWhateverHasTheReportsNameGivesWayToTheTruth(t *testing.T) {
	plant := map[string]func(*root){
		"missing": func(*root) {},
		"a link":  func(r *root) { r.PutLink(domain.QuotaFile, "docs/a.md") },
		"a FIFO":  func(r *root) { r.PutSpecial(domain.QuotaFile) },
		"a draft": func(r *root) { r.PutLink(domain.QuotaDraft, "docs/a.md") },
	}
	for _, text := range []string{
		"", "{bad", "null", `{"path": "docs/a.md"}`, `[1, "two"]`, `[null]`, strings.Repeat("[", 100_000), strings.Repeat(`[{"x":`, 2<<20),
		`[{"path": "gone", "size": 9, "timestamp": 5}]`,
		`[{"path": "docs/a.md", "size": 9, "timestamp": 5}]`,
		`[{"path": "docs/a.md", "size": 5, "timestamp": -1}]`,
		`[{"path": "docs/a.md", "size": 5, "timestamp": 99999999999999}]`,
	} {
		plant[fmt.Sprintf("%.70s", text)] = func(r *root) { r.Put(domain.QuotaFile, text) }
	}
	for name, plant := range plant {
		t.Run(name, func(t *testing.T) {
			r := newRoot(t)
			r.Put("docs/a.md", "hello")
			r.Put("quote\" é\n", "")
			plant(r)
			require.NoError(t, r.open(limited, Options{OneShot: true}).Close())
			assert.Equal(t, []record{r.record("docs/a.md"), r.record("quote\" é\n")}, r.saved())
			assert.Equal(t, "hello", r.Dump()["docs/a.md"])
			assert.NotContains(t, r.Dump(), domain.QuotaDraft)
		})
	}
}

func TestStoredTimesAreKeptUntilAFileIsWritten(t *testing.T) {
	r := newRoot(t)
	r.Put("kept", "1")
	r.Put("rewritten", "1")
	r.Put(domain.QuotaFile, "\uFEFF"+`[{"path":"kept","size":1,"timestamp":1500000000000},{"path":"rewritten","size":1,"timestamp":1500000000000}]`)
	for range 2000 { // each write takes the fake's clock a millisecond on
		r.Put("rewritten", "2")
	}
	require.NoError(t, r.open(limited, Options{OneShot: true}).Close())
	assert.Equal(t, []record{{"kept", 1, 1500000000000}, r.record("rewritten")}, r.saved())

	require.NoError(t, r.open(limited, Options{OneShot: true}).Close())
	assert.Equal(t, 1, r.saves, "a report that is up to date is left alone")
}

func TestTheReportNamesNothingThatMayNotBeRead(t *testing.T) {
	r := newRoot(t)
	for _, path := range []string{"a", "id_rsa", ".hidden/b"} {
		r.Put(path, "x")
	}
	require.NoError(t, r.open(limited, Options{OneShot: true}).Close())
	assert.Equal(t, []record{r.record("a")}, r.saved())
}

func TestNothingIsWrittenWithTheQuotaOffOrReadOnly(t *testing.T) {
	for _, rules := range []domain.Rules{{}, {Quota: limited.Quota, ReadOnly: true}} {
		r := newRoot(t)
		r.Put(domain.QuotaDraft, "left over")
		report := r.open(rules, Options{})
		report.Touch([]domain.RelativePath{reportPath})
		require.NoError(t, report.Close())
		assert.Equal(t, map[string]string{domain.QuotaDraft: "left over"}, r.Dump())
	}
}

func TestSavesComeSoonAfterStartAndOncePerBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRoot(t)
		report := r.open(limited, Options{})
		synctest.Wait()
		assert.Empty(t, r.Dump(), "start is not delayed")
		time.Sleep(leastDelay)
		assert.Equal(t, []record{}, r.saved())

		for i := range 100 {
			r.Put(fmt.Sprint(i), "x")
			report.Touch([]domain.RelativePath{domain.RelativePath{}.Child(fmt.Sprint(i))})
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Hour)
		assert.Len(t, r.saved(), 100)
		require.NoError(t, report.Close())
		assert.Equal(t, 2, r.saves)
	})
}

func TestAFailedSaveIsReportedAndLeavesTheOldFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRoot(t)
		r.Put(domain.QuotaFile, "old")
		r.full = true
		failures := make(chan error, 1)
		report := r.open(limited, Options{OnError: func(err error) { failures <- err }})
		assert.ErrorIs(t, <-failures, domain.Unavailable)
		assert.Equal(t, map[string]string{domain.QuotaFile: "old"}, r.Dump())
		r.full = false
		require.NoError(t, report.Close())
		assert.Empty(t, r.saved())
	})
}

func TestExitDoesNotWaitLongForAnotherProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRoot(t)
		unlock, err := r.journal.Lock(t.Context())
		require.NoError(t, err)
		defer unlock()
		report := r.open(limited, Options{})
		time.Sleep(time.Minute)
		require.NoError(t, report.Close())
		assert.Empty(t, r.Dump())
	})
}

func TestCheckDisk(t *testing.T) {
	check := func(quota domain.Quota, free int64) (port.Index, error) {
		files := memory.NewFileSystem()
		files.Put("a", strings.Repeat("x", 400))
		index := memory.NewIndex(files)
		return index, CheckDisk(context.Background(), quota, index, func() (int64, error) { return free, nil })
	}
	index, err := check(limited.Quota, 1000)
	require.NoError(t, err)
	assert.Zero(t, index.Usage(), "no scan is needed")
	_, err = check(domain.Quota{}, 0)
	require.NoError(t, err)
	_, err = check(limited.Quota, 600)
	require.NoError(t, err)
	_, err = check(limited.Quota, 599)
	require.ErrorIs(t, err, infrastructure.InvalidConfig)
	assert.Regexp(t, "600 bytes.*599 bytes.*MCP_SANDBOX_QUOTA", err.Error())
}
