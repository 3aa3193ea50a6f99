package port

import (
	"context"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Index is a picture of the whole tree that is cheap to keep current. Quota, masks and checkpoints
// read it, so that a call costs what changed and not the size of the root. It follows no links, leaves
// out the sandbox's private paths, and does no work until the first Refresh. It is safe for concurrent use.
type Index interface {
	// Refresh takes in every change that was complete when it was called, whoever made it.
	// A directory that cannot be read is kept as an entry with nothing beneath it.
	Refresh(ctx context.Context) error

	// Verify is Refresh for after a command. A write through a hard link that is gone again leaves no
	// event on the file's other name, so if a directory was made, or a name came and went, since the
	// last Settle or Verify, it looks at every file again.
	Verify(ctx context.Context) error

	// Settle is Refresh for before a command: what happened until now gives Verify no cause for doubt.
	Settle(ctx context.Context) error

	// Usage adds up the regular files, leaving out the quota file.
	Usage() domain.Usage

	// Lookup describes p, with Kind Missing if the index does not have it. Created is left out.
	Lookup(p domain.RelativePath) domain.Entry

	// Walk visits all beneath dir, parents before their children, and enters a directory only if
	// visit returns true. visit must not call the Index.
	Walk(dir domain.RelativePath, visit func(domain.Entry) bool)

	// Follow starts a feed of the paths that later refreshes find changed.
	Follow() Feed
}

// Skimmer is an Index with a cheaper way to refresh the directories that give no events.
type Skimmer interface {
	// Skim is Refresh, except that a file which was written in place may keep its old size and time, unless it is in one
	// of the given directories. Names are as exact as ever.
	Skim(ctx context.Context, written []domain.RelativePath) error
}

// Shortlister is an Index that spares a new process from listing the directories that an earlier one has listed.
type Shortlister interface {
	// Shortlists begins a walk. key, which holds no NUL, stands for all that decides which entries are kept.
	Shortlists(key string) Shortlists
}

// Shortlists is the entries that matter of each directory. Names is safe for concurrent use.
type Shortlists interface {
	// Names is FileReader.Names, less what keep rejects or, for the same key, has rejected before.
	Names(dir domain.RelativePath, keep func(domain.Entry) bool) ([]domain.Entry, error)

	// Save keeps the walk's shortlists for the next.
	Save()
}

// Feed gives one reader the paths that changed in an Index.
type Feed interface {
	// Take returns, in any order and once each, the paths that were created, removed, written or given
	// another mode since the last Take, with everything beneath a directory that came or went.
	// It may name paths that did not change. If all is true the paths are unknown and the reader must
	// look at everything: so on the first Take, and after more changes than are worth remembering.
	Take() (paths []domain.RelativePath, all bool)
}

// QuotaReport keeps the quota file in the root.
type QuotaReport interface {
	// Touch says that these paths were just operated on. It returns at once; the file is saved later.
	Touch(paths []domain.RelativePath)
}
