package porttest

import (
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// QuotaReport checks a port.QuotaReport. open returns one for a root that holds these files, all last
// used long ago, and a function that finishes it and returns the files that it gives as just used.
func QuotaReport(t *testing.T, open func(t *testing.T, files []domain.RelativePath) (port.QuotaReport, func() []domain.RelativePath)) {
	files := make([]domain.RelativePath, 20)
	for i := range files {
		files[i] = at("dir/" + strconv.Itoa(i))
	}
	report, finish := open(t, files)
	var group sync.WaitGroup
	for _, file := range files[:10] {
		group.Go(func() {
			paths := []domain.RelativePath{file}
			report.Touch(paths)
			paths[0] = files[10] // the slice stays the caller's
		})
	}
	group.Wait()
	report.Touch(nil)
	assert.ElementsMatch(t, files[:10], finish())
}
