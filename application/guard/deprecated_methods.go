package guard

import (
	"context"
	"iter"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
)

// In the first release a Tx embedded its View, and a View its Guard. These are the methods that they got by that.

// Probe forwards to View.Probe.
//
// Deprecated: Call it on tx.View.
func (tx *Tx) Probe(path domain.RelativePath) (domain.Entry, error) { return tx.View.Probe(path) }

// Lstat forwards to View.Lstat.
//
// Deprecated: Call it on tx.View.
func (tx *Tx) Lstat(path domain.RelativePath) (domain.Entry, error) { return tx.View.Lstat(path) }

// Stat forwards to View.Stat.
//
// Deprecated: Call it on tx.View.
func (tx *Tx) Stat(path domain.RelativePath) (domain.Entry, error) { return tx.View.Stat(path) }

// Open forwards to View.Open.
//
// Deprecated: Call it on tx.View.
func (tx *Tx) Open(path domain.RelativePath) (port.File, error) { return tx.View.Open(path) }

// OpenListed forwards to View.OpenListed.
//
// Deprecated: Call it on tx.View.
func (tx *Tx) OpenListed(entry domain.Entry) (port.File, error) { return tx.View.OpenListed(entry) }

// List forwards to View.List.
//
// Deprecated: Call it on tx.View.
func (tx *Tx) List(path domain.RelativePath) (Listing, error) { return tx.View.List(path) }

// Names forwards to View.Names.
//
// Deprecated: Call it on tx.View.
func (tx *Tx) Names(dir domain.Entry) (Listing, error) { return tx.View.Names(dir) }

// IgnoreFile forwards to View.IgnoreFile.
//
// Deprecated: Call it on tx.View.
func (tx *Tx) IgnoreFile(dir domain.RelativePath) []byte { return tx.View.IgnoreFile(dir) }

// ExcludeFile forwards to View.ExcludeFile.
//
// Deprecated: Call it on tx.View.
func (tx *Tx) ExcludeFile(dir domain.RelativePath) []byte { return tx.View.ExcludeFile(dir) }

// CheckBase64 forwards to View.CheckBase64.
//
// Deprecated: Call it on tx.View.
func (tx *Tx) CheckBase64(path domain.RelativePath) error { return tx.View.CheckBase64(path) }

// CheckWrite forwards to View.CheckWrite.
//
// Deprecated: Call it on tx.View.
func (tx *Tx) CheckWrite(path domain.RelativePath, size int64) error {
	return tx.View.CheckWrite(path, size)
}

// Progress forwards to View.Progress.
//
// Deprecated: Call it on tx.View.
func (tx *Tx) Progress(message string) { tx.View.Progress(message) }

// Usage forwards to View.Usage.
//
// Deprecated: Call it on tx.View.
func (tx *Tx) Usage(largest int) (domain.Usage, []domain.Entry, error) { return tx.View.Usage(largest) }

// Changes forwards to View.Changes.
//
// Deprecated: Call it on tx.View.
func (tx *Tx) Changes(before domain.ChangeID) iter.Seq2[Recorded, error] {
	return tx.View.Changes(before)
}

// Change forwards to View.Change.
//
// Deprecated: Call it on tx.View.
func (tx *Tx) Change(id domain.ChangeID) (Recorded, error) { return tx.View.Change(id) }

// Content forwards to View.Content.
//
// Deprecated: Call it on tx.View.
func (tx *Tx) Content(path domain.RelativePath, digest domain.Digest, limit int64) ([]byte, bool) {
	return tx.View.Content(path, digest, limit)
}

// Policy forwards to Guard.Policy.
//
// Deprecated: Call it on the Guard.
func (v View) Policy() *domain.Policy { return v.guard.Policy() }

// Limits forwards to Guard.Limits.
//
// Deprecated: Call it on the Guard.
func (v View) Limits() domain.Limits { return v.guard.Limits() }

// KeepsHistory forwards to Guard.KeepsHistory.
//
// Deprecated: Call it on the Guard.
func (v View) KeepsHistory() bool { return v.guard.KeepsHistory() }

// Root forwards to Guard.Root.
//
// Deprecated: Call it on the Guard.
func (v View) Root() string { return v.guard.Root() }

// Locate forwards to Guard.Locate.
//
// Deprecated: Call it on the Guard.
func (v View) Locate(ctx context.Context, operation, raw string) (domain.RelativePath, error) {
	return v.guard.Locate(ctx, operation, raw)
}

// Read forwards to Guard.Read.
//
// Deprecated: Call it on the Guard.
func (v View) Read(ctx context.Context, operation string, use func(*View) error) error {
	return v.guard.Read(ctx, operation, use)
}

// Update forwards to Guard.Update.
//
// Deprecated: Call it on the Guard.
func (v View) Update(ctx context.Context, operation string, use func(*Tx) error) (domain.Change, error) {
	return v.guard.Update(ctx, operation, use)
}

// Recover forwards to Guard.Recover.
//
// Deprecated: Call it on the Guard.
func (v View) Recover(ctx context.Context) error { return v.guard.Recover(ctx) }

// CheckCommands forwards to Guard.CheckCommands.
//
// Deprecated: Call it on the Guard.
func (v View) CheckCommands() error { return v.guard.CheckCommands() }

// Route forwards to Guard.Route.
//
// Deprecated: Call it on the Guard.
func (v View) Route(cmd Command) command.Decision { return v.guard.Route(cmd) }

// Vet forwards to Guard.Vet.
//
// Deprecated: Call it on the Guard.
func (v View) Vet(ctx context.Context, cmd Command) (command.Decision, error) {
	return v.guard.Vet(ctx, cmd)
}

// Tier forwards to Guard.Tier.
//
// Deprecated: Call it on the Guard.
func (v View) Tier(ctx context.Context) (port.Tier, error) { return v.guard.Tier(ctx) }

// Run forwards to Guard.Run.
//
// Deprecated: Call it on the Guard.
func (v View) Run(ctx context.Context, cmd Command) (Outcome, error) { return v.guard.Run(ctx, cmd) }

// StartJob forwards to Guard.StartJob.
//
// Deprecated: Call it on the Guard.
func (v View) StartJob(ctx context.Context, cmd Command) (*Job, error) {
	return v.guard.StartJob(ctx, cmd)
}

// Policy forwards to Guard.Policy.
//
// Deprecated: Call it on the Guard.
func (tx Tx) Policy() *domain.Policy { return tx.View.guard.Policy() }

// Limits forwards to Guard.Limits.
//
// Deprecated: Call it on the Guard.
func (tx Tx) Limits() domain.Limits { return tx.View.guard.Limits() }

// KeepsHistory forwards to Guard.KeepsHistory.
//
// Deprecated: Call it on the Guard.
func (tx Tx) KeepsHistory() bool { return tx.View.guard.KeepsHistory() }

// Root forwards to Guard.Root.
//
// Deprecated: Call it on the Guard.
func (tx Tx) Root() string { return tx.View.guard.Root() }

// Locate forwards to Guard.Locate.
//
// Deprecated: Call it on the Guard.
func (tx Tx) Locate(ctx context.Context, operation, raw string) (domain.RelativePath, error) {
	return tx.View.guard.Locate(ctx, operation, raw)
}

// Read forwards to Guard.Read.
//
// Deprecated: Call it on the Guard.
func (tx Tx) Read(ctx context.Context, operation string, use func(*View) error) error {
	return tx.View.guard.Read(ctx, operation, use)
}

// Update forwards to Guard.Update.
//
// Deprecated: Call it on the Guard.
func (tx Tx) Update(ctx context.Context, operation string, use func(*Tx) error) (domain.Change, error) {
	return tx.View.guard.Update(ctx, operation, use)
}

// Recover forwards to Guard.Recover.
//
// Deprecated: Call it on the Guard.
func (tx Tx) Recover(ctx context.Context) error { return tx.View.guard.Recover(ctx) }

// CheckCommands forwards to Guard.CheckCommands.
//
// Deprecated: Call it on the Guard.
func (tx Tx) CheckCommands() error { return tx.View.guard.CheckCommands() }

// Route forwards to Guard.Route.
//
// Deprecated: Call it on the Guard.
func (tx Tx) Route(cmd Command) command.Decision { return tx.View.guard.Route(cmd) }

// Vet forwards to Guard.Vet.
//
// Deprecated: Call it on the Guard.
func (tx Tx) Vet(ctx context.Context, cmd Command) (command.Decision, error) {
	return tx.View.guard.Vet(ctx, cmd)
}

// Tier forwards to Guard.Tier.
//
// Deprecated: Call it on the Guard.
func (tx Tx) Tier(ctx context.Context) (port.Tier, error) { return tx.View.guard.Tier(ctx) }

// Run forwards to Guard.Run.
//
// Deprecated: Call it on the Guard.
func (tx Tx) Run(ctx context.Context, cmd Command) (Outcome, error) {
	return tx.View.guard.Run(ctx, cmd)
}

// StartJob forwards to Guard.StartJob.
//
// Deprecated: Call it on the Guard.
func (tx Tx) StartJob(ctx context.Context, cmd Command) (*Job, error) {
	return tx.View.guard.StartJob(ctx, cmd)
}
