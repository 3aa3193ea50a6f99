package history

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const roomy = 2 << 30

// newDir has characters that mean something in SQLite's addresses.
func newDir(t testing.TB) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(t.TempDir(), "st ate#%41")
	}
	return filepath.Join(t.TempDir(), "st ate?mode=ro#%41")
}

func open(t testing.TB, dir string, capacity int64) *Store {
	s := New(dir, capacity)
	t.Cleanup(func() { s.Close() })
	return s
}

func noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(data)
	return data
}

func named(name string) domain.RelativePath { return domain.RelativePath{}.Child(name) }

func put(t testing.TB, s *Store, data []byte) domain.State {
	digest, err := s.Put(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	return domain.State{Kind: domain.File, Mode: 0o644, Size: int64(len(data)), Digest: digest}
}

func creation(state domain.State) port.Record {
	return port.Record{Change: domain.Change{Steps: []domain.Step{{Action: domain.Set, Path: named("f"), After: state}}}}
}

func commit(t testing.TB, s *Store, data []byte) domain.ChangeID {
	receipt, err := s.Commit(creation(put(t, s, data)))
	require.NoError(t, err)
	return receipt.ID
}

// readBack fails unless the store gives this content.
func readBack(s *Store, data []byte) error {
	content, err := s.Open(sha256.Sum256(data))
	if err != nil {
		return err
	}
	defer content.Close()
	read, err := io.ReadAll(content)
	if err == nil && !bytes.Equal(read, data) {
		return errors.New("the content differs")
	}
	return err
}

func count(t testing.TB, s *Store) int {
	changes, err := s.Changes(0, 1<<20)
	require.NoError(t, err)
	return len(changes)
}

// filesIn returns the content of every file beneath dir, by relative name.
func filesIn(t testing.TB, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	}))
	return files
}

func sizeOf(t testing.TB, dir string) (size int) {
	for _, content := range filesIn(t, dir) {
		size += len(content)
	}
	return size
}

func TestConformance(t *testing.T) {
	porttest.History(t, func(t *testing.T, capacity int64) port.History { return open(t, newDir(t), capacity) })
}

func TestLookingCreatesNothing(t *testing.T) {
	dir := newDir(t)
	s := open(t, dir, 0)
	assert.Zero(t, count(t, s))
	_, err := s.CheckpointVersion()
	require.NoError(t, err)
	require.NoError(t, s.Discard("token"))
	assert.Zero(t, commit(t, s, []byte("history is off")))
	assert.NoDirExists(t, dir)
	assert.False(t, Exists(dir))
	commit(t, open(t, dir, roomy), nil)
	assert.True(t, Exists(dir))
}

func TestAProcessWithHistoryOffPrunesNothing(t *testing.T) {
	dir := newDir(t)
	on := open(t, dir, roomy)
	commit(t, on, []byte("a"))
	commit(t, on, []byte("b"))
	commit(t, open(t, dir, 0), []byte("c"))
	assert.Equal(t, 2, count(t, on))
}

func TestOnlyTheOwnerCanReadTheStore(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	dir := newDir(t)
	s := open(t, dir, roomy)
	commit(t, s, noise(1, maxInline+1))
	name, err := s.SetAside(named("dir").Child("big"), bytes.NewReader([]byte("kept")))
	require.NoError(t, err)
	assert.Equal(t, "kept", filesIn(t, dir)[name])
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		assert.Zero(t, info.Mode().Perm()&0o077, path)
		return err
	}))
}

func TestProcessesShareOneSequenceWhileOthersRead(t *testing.T) {
	dir := newDir(t)
	var writeLock sync.Mutex
	var group sync.WaitGroup
	for process := range 4 {
		s := open(t, dir, roomy)
		group.Go(func() {
			for i := range 25 {
				count(t, s)
				writeLock.Lock()
				commit(t, s, noise(process*25+i, 100))
				writeLock.Unlock()
			}
			assert.Empty(t, s.Notices())
		})
	}
	group.Wait()
	changes, err := open(t, dir, roomy).Changes(0, 1000)
	require.NoError(t, err)
	require.Len(t, changes, 100)
	assert.EqualValues(t, 100, changes[0].ID)
}

func TestWhatAKilledProcessPutIsCollected(t *testing.T) {
	dir := newDir(t)
	survivor, killed := open(t, dir, roomy), open(t, dir, roomy)
	commit(t, survivor, []byte("before"))
	for i := range 2 * maxBuffered / maxInline {
		put(t, killed, noise(i, maxInline))
		require.LessOrEqual(t, killed.batch.buffered, maxBuffered+2*maxInline, "memory is bounded")
	}
	put(t, killed, noise(0, 1<<20))
	halfWritten, err := killed.beginFile()
	require.NoError(t, err)
	_, err = fill(halfWritten, bytes.NewReader(noise(1, 1<<20)))
	require.NoError(t, err)
	require.NoError(t, killed.Close())

	commit(t, survivor, []byte("after"))
	assert.Less(t, sizeOf(t, dir), 500_000)
}

func TestWhatOneEditLeftIsStoredAgainIfAnotherProcessHasPrunedIt(t *testing.T) {
	dir := newDir(t)
	s, left, next := open(t, dir, roomy), noise(1, minEager), noise(2, minEager)
	commit(t, s, left)
	commit(t, open(t, dir, 1), noise(3, 10))
	require.ErrorIs(t, readBack(s, left), domain.FileNotFound)

	edit := creation(put(t, s, next))
	edit.Change.Steps[0].Before = put(t, s, left)
	_, err := s.Commit(edit)
	require.NoError(t, err)
	assert.NoError(t, errors.Join(readBack(s, left), readBack(s, next)))

	next[0]++
	assert.Equal(t, domain.Digest(sha256.Sum256(next)), put(t, s, next).Digest, "a near copy is not taken for it")
}

func TestTheDiskHoldsAboutTheCapacity(t *testing.T) {
	const capacity = 1 << 20
	dir := newDir(t)
	generous := open(t, dir, roomy)
	for i := range 60 {
		commit(t, generous, noise(i, 100_000+i*1000))
	}
	require.NoError(t, generous.Close())
	require.Greater(t, sizeOf(t, dir), 6*capacity)

	s := open(t, dir, capacity)
	for i := range 400 {
		commit(t, s, noise(i, 4096))
	}
	assert.InDelta(t, 240, count(t, s), 10)
	require.NoError(t, s.Close())
	assert.Less(t, sizeOf(t, dir), capacity*3/2)
}

func TestCountsReturnToZero(t *testing.T) {
	s := open(t, newDir(t), 400_000)
	random := rand.New(rand.NewPCG(1, 2))
	state := func() domain.State {
		data := noise(random.IntN(5), []int{0, 50_000, 150_000}[random.IntN(3)])
		if random.IntN(3) == 0 {
			return domain.State{Kind: domain.File, Digest: sha256.Sum256(data)}
		}
		return put(t, s, data)
	}
	for i := range 60 {
		record := creation(state())
		record.Token, record.Change.Steps[0].Before = "token", state()
		record.Change.Undoes = []domain.ChangeID{domain.ChangeID(i)}
		record.Snapshots = []port.Snapshot{{Path: named(fmt.Sprint(i % 2)), State: state()}}
		_, err := s.Commit(record)
		require.NoError(t, err)
	}
	for count(t, s) > 0 {
		require.NoError(t, s.Discard("token"))
	}
	_, err := s.Commit(port.Record{Snapshots: []port.Snapshot{{Path: named("0")}, {Path: named("1")}}})
	require.NoError(t, err)

	var used, rows int
	_, err = s.db.query(`SELECT used, (SELECT count(*) FROM content) + (SELECT count(*) FROM bodies) + (SELECT count(*) FROM undoes) FROM totals`).
		one(&used, &rows)
	require.NoError(t, err)
	assert.Zero(t, used)
	assert.Zero(t, rows)
	assert.Empty(t, filesIn(t, s.content))
	assert.Empty(t, s.Notices())
}
