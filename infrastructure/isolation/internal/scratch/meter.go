//go:build unix

package scratch

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Growth can hide behind what others delete from the same disk. So figures are trusted only for a hundred times as long
// as the walk took, within these bounds.
const (
	leastTrust = 2 * time.Second
	mostTrust  = 2 * time.Minute
)

// Meter tells cheaply whether a directory has passed its limit. Walking it is slow, so the walk waits
// until the disk has lost enough free space for that to be possible. The last figures are kept in a
// file, for processes that run one command each.
type Meter struct {
	dir, record string
	limit       int64

	mu                   sync.Mutex
	used, free, measured int64
	trusted              time.Duration
}

// NewMeter returns a meter of dir that keeps its figures in the file record.
func NewMeter(dir, record string, limit int64) *Meter {
	return &Meter{dir: dir, record: record, limit: limit}
}

// Exceeded reports whether the directory is over its limit. With leisure it also renews old figures.
func (m *Meter) Exceeded(leisure bool) bool {
	var fs unix.Statfs_t
	_ = unix.Statfs(m.dir, &fs)
	free := int64(fs.Bfree * uint64(fs.Bsize))
	if !m.needsWalk(free, leisure) {
		return false
	}
	began := time.Now()
	used := sizeOf(m.dir) // without the lock, so that no command waits for another's walk
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used, m.free, m.measured = used, free, time.Now().Unix()
	m.trusted = min(100*time.Since(began), mostTrust)
	_ = os.WriteFile(m.record, fmt.Appendln(nil, m.used, m.free, m.measured, int64(m.trusted)), 0o600)
	return used > m.limit
}

func (m *Meter) needsWalk(free int64, leisure bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.measured == 0 {
		record, _ := os.ReadFile(m.record)
		_, _ = fmt.Sscan(string(record), &m.used, &m.free, &m.measured, (*int64)(&m.trusted))
	}
	m.free = max(m.free, free)
	stale := m.measured == 0 || leisure && time.Since(time.Unix(m.measured, 0)).Abs() > max(m.trusted, leastTrust)
	return stale || m.used+m.free-free > m.limit
}
