package application

import (
	"context"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const largestListed = 10

// QuotaStatus is how full the root is.
type QuotaStatus struct {
	Usage       domain.Usage
	Quota       domain.Quota
	MaxFileSize int64
	Largest     []domain.Entry // of the readable files, largest first
}

// Quota measures the root, whether or not it has a quota.
func (f *Files) Quota(ctx context.Context) (QuotaStatus, error) {
	rules := f.guard.Policy().Rules()
	status := QuotaStatus{Quota: rules.Quota, MaxFileSize: rules.MaxFileSize}
	err := runRead(ctx, f.guard, "Files.Quota", func(view *guard.View) (err error) {
		status.Usage, status.Largest, err = view.Usage(largestListed)
		return err
	})
	return status, err
}

// Exists returns the kind of what path leads to: Link for a dangling link, Missing for nothing.
func (f *Files) Exists(ctx context.Context, path domain.RelativePath) (domain.Kind, error) {
	var entry domain.Entry
	err := runRead(ctx, f.guard, "Files.Exists", func(view *guard.View) (err error) {
		if entry, err = view.Probe(path); err == nil && entry.Kind == domain.Missing {
			entry, err = view.Lstat(path)
		}
		return err
	})
	return entry.Kind, err
}

// ValidateRead fails as reading the file would, without reading it.
func (f *Files) ValidateRead(ctx context.Context, path domain.RelativePath) error {
	return runRead(ctx, f.guard, "Files.ValidateRead", func(view *guard.View) error {
		file, err := view.Open(path)
		if err != nil {
			return err
		}
		return file.Close()
	})
}

// ValidateWrite fails as writing size bytes to the file would, without writing.
func (f *Files) ValidateWrite(ctx context.Context, path domain.RelativePath, size int64) error {
	return runRead(ctx, f.guard, "Files.ValidateWrite", func(view *guard.View) error {
		return view.CheckWrite(path, size)
	})
}
