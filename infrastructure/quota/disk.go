package quota

import (
	"context"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure"
)

// CheckDisk fails with InvalidConfig if the unused part of the quota is more than the disk has free.
// It scans the root only when the whole quota would not fit.
func CheckDisk(ctx context.Context, quota domain.Quota, index port.Index, freeSpace func() (int64, error)) error {
	if quota.IsOff() {
		return nil
	}
	free, err := freeSpace()
	if err != nil || free >= quota.Limit() {
		return err
	}
	if err := index.Refresh(ctx); err != nil {
		return err
	}
	unused := quota.Limit() - index.Usage().Bytes
	if unused <= free {
		return nil
	}
	return infrastructure.InvalidConfig.Errorf(
		"the quota leaves %d bytes (%s) to be used, but the disk has only %d bytes (%s) free; lower MCP_SANDBOX_QUOTA, set it to off, or free some space",
		unused, domain.FormatSize(unused), free, domain.FormatSize(free))
}
