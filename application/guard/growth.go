package guard

import (
	"maps"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// baseline is how large things were when a run started, to tell its growth from what was there.
type baseline struct {
	used       int64
	oversize   map[uint64]int64 // size by inode, which survives a move
	restricted int              // the survey's additions
}

func (g *Guard) newBaseline() baseline {
	b := baseline{used: g.ports.Index.Usage().Bytes, oversize: map[uint64]int64{}}
	g.surveyed(func(s *survey) {
		b.restricted = s.additions
		for _, entry := range s.oversize {
			b.oversize[entry.Stamp.Inode] = entry.Size
		}
	})
	return b
}

// checkQuotaSince fails with QuotaExceeded if the root has grown since the baseline and is past its quota.
func (g *Guard) checkQuotaSince(start baseline) error {
	return g.policy.Rules().Quota.Check(start.used, g.ports.Index.Usage().Bytes-start.used)
}

// checkGrowth is checkQuotaSince, and fails with FileTooLarge if a file has grown past the limit.
func (g *Guard) checkGrowth(start baseline) error {
	if err := g.checkQuotaSince(start); err != nil {
		return err
	}
	var grown []domain.Entry
	g.surveyed(func(s *survey) {
		grown = slices.DeleteFunc(slices.Collect(maps.Values(s.oversize)), func(entry domain.Entry) bool {
			return entry.Size <= start.oversize[entry.Stamp.Inode] || g.policy.Enforces(g.policy.Write(entry.Path, domain.File)) && g.shields(s, entry.Path)
		})
	})
	if len(grown) > 0 {
		return g.policy.CheckSize(grown[0].Path, grown[0].Size)
	}
	return nil
}

// shields reports whether path is in a restricted directory or outside the writable ones, where only the owner writes.
func (g *Guard) shields(s *survey, path domain.RelativePath) bool {
	if g.policy.Write(path, domain.File) == domain.WriteDirsRule {
		return true
	}
	for dir := range path.Parent().Descent() {
		if _, ok := s.restricted[dir]; ok {
			return true
		}
	}
	return false
}
