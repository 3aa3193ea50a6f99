package masks

import (
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Masked returns, in order, the entries that may not be read.
func (r Restrictions) Masked() (paths []domain.RelativePath) {
	for path, why := range r {
		if why.masked {
			paths = append(paths, path)
		}
	}
	slices.SortFunc(paths, domain.RelativePath.Compare)
	return paths
}
