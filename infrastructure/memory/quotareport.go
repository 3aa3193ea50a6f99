package memory

import (
	"slices"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// QuotaReport is a port.QuotaReport that only remembers what it was told.
type QuotaReport struct {
	mu      sync.Mutex
	touched []domain.RelativePath
}

var _ port.QuotaReport = (*QuotaReport)(nil)

// NewQuotaReport returns a report that nothing has touched.
func NewQuotaReport() *QuotaReport { return &QuotaReport{} }

// Touch implements port.QuotaReport.
func (r *QuotaReport) Touch(paths []domain.RelativePath) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.touched = append(r.touched, paths...)
}

// Touched returns every path given to Touch, in order.
func (r *QuotaReport) Touched() []domain.RelativePath {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.touched)
}
