package domain

import "fmt"

// QuotaFile is the name of the usage report at the top of the root; QuotaDraft holds it while it is saved.
const (
	QuotaFile  = ".mcp-quota.json"
	QuotaDraft = QuotaFile + ".tmp"
)

// IsQuotaFile reports whether p is the usage report or its draft, which are neither listed nor counted.
func IsQuotaFile(p RelativePath) bool { return p.clean == QuotaFile || p.clean == QuotaDraft }

// Quota limits the total bytes in the root. The zero Quota is no limit.
type Quota struct{ limit int64 }

// NewQuota returns a quota of limit bytes; zero or less is no limit.
func NewQuota(limit int64) Quota { return Quota{max(0, limit)} }

// Limit returns the bytes allowed, and 0 when there is no limit.
func (q Quota) Limit() int64 { return q.limit }

// IsOff reports whether there is no limit.
func (q Quota) IsOff() bool { return q.limit == 0 }

// Check fails with QuotaExceeded if growing by the given net bytes would pass the limit.
// What does not grow the root is always allowed, so a root that is over its quota can be cleaned up.
func (q Quota) Check(used, growth int64) error {
	if q.IsOff() || growth <= 0 || growth <= q.limit-used {
		return nil
	}
	figures := &QuotaError{Used: used, Limit: q.limit, Requested: growth}
	return QuotaRule.refusal(QuotaExceeded.Wrapf(figures, "%v", figures))
}

// QuotaError holds the figures behind QuotaExceeded, in bytes.
type QuotaError struct{ Used, Limit, Requested int64 }

func (e *QuotaError) Error() string {
	return fmt.Sprintf("there is no room for %d B more: %d of %d bytes (%s) are used", e.Requested, e.Used, e.Limit, FormatSize(e.Limit))
}

// Usage is what the root's files add up to.
type Usage struct {
	Bytes int64
	Files int
}
