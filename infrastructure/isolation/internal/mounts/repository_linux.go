package mounts

import (
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/hostpath"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// showRepository covers a work tree's repository with a directory that has only the entries that git needs. In it git
// can make the lock on packed-refs, which it takes to delete any ref, and can replace nothing. It is made for each
// launch, since the host's git replaces those files.
func showRepository(setup *message.Setup, writes bool) error {
	repository := setup.Repository
	if repository.Dir == "" {
		return nil
	}
	trees, err := takeRepository(setup, writes)
	if err == nil {
		err = unix.Mount("tmpfs", repository.Dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755,size=16m")
	}
	if err != nil {
		closeAll(trees)
		return err
	}
	if err := attachAll(trees); err != nil {
		return err
	}
	if !writes {
		return restrict(unix.AT_FDCWD, repository.Dir, 0, readOnly)
	}
	// Git would make these here, where they are lost, and go on as if it had them.
	for _, stop := range []message.File{{Path: "packed-refs", Mode: message.ModeFile}, {Path: "shallow.lock", Mode: message.ModeFile}, {Path: "lfs", Mode: message.ModeDirectory}} {
		name := path.Join(repository.Dir, stop.Path)
		if slices.ContainsFunc(trees, func(t tree) bool { return t.path == name }) {
			continue
		}
		if err := Create(repository.Dir, []message.File{stop}); err != nil {
			return err
		}
		if err := at(unix.AT_FDCWD, name, freeze); err != nil {
			return err
		}
	}
	return nil
}

func takeRepository(setup *message.Setup, writes bool) (trees []tree, err error) {
	repository, attributes := setup.Repository, map[string]uint64{}
	for _, name := range message.RepositoryEntries() {
		attributes[path.Join(repository.Dir, name)] = readOnly
	}
	if writes {
		for _, name := range []string{"objects", "refs", "reftable", "logs", "lfs", repository.Own} {
			attributes[path.Join(repository.Dir, name)] = writable
		}
		// Through these the host's git would find other settings, hooks or objects.
		attributes[path.Join(repository.Dir, "objects/info")] = readOnly
		for _, name := range []string{"commondir", "gitdir", "config.worktree", "modules"} {
			attributes[path.Join(repository.Dir, repository.Own, name)] = readOnly
		}
	}
	if hostpath.Within(setup.Root, repository.Dir) {
		attributes[setup.Root] = writable
	}
	for name, set := range attributes {
		if fd, err := clone(unix.AT_FDCWD, name, set); err == nil {
			trees = append(trees, tree{fd, name})
		} else if !isGone(err) {
			return trees, err
		}
	}
	return trees, nil
}
