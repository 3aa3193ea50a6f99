package mounts

import (
	"maps"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// applyView makes the root look as the request says. An entry that has gone since it was listed is
// passed over; one that is now reached through a link fails the launch.
func applyView(root string, request *message.Request) error {
	top, err := locate(unix.AT_FDCWD, root)
	if err != nil {
		return message.Failed("open the root", err)
	}
	defer func() { _ = unix.Close(top) }()

	if pins := pinsOf(request); len(pins) > 0 {
		upper, err := pin(top, pins)
		if err != nil {
			return message.Failed("pin the directories above protected paths", err)
		}
		_ = unix.Close(top)
		top = upper
	}
	if err := narrow(top, request.Writable); err != nil {
		return message.Failed("make the root read-only", err)
	}
	for _, frozen := range frozenOf(request) {
		if err := at(top, frozen, freeze); err != nil {
			return message.Failed("make a protected path read-only", err)
		}
	}
	for _, m := range request.Masks {
		if err := at(top, m.Path, func(entry int) error { return cover(entry, m.Source) }); err != nil {
			return message.Failed("mask a path", err)
		}
	}
	return nil
}

// at calls act with a handle on an entry below top, if it is still there.
func at(top int, name string, act func(entry int) error) error {
	entry, err := locate(top, name)
	if isGone(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer unix.Close(entry)
	return act(entry)
}

// pinsOf returns the directories above the listed paths, each before its parent.
func pinsOf(request *message.Request) []string {
	if len(request.Writable) == 0 {
		return nil
	}
	pins := map[string]bool{}
	add := func(name string) {
		for dir := path.Dir(name); dir != "." && !pins[dir]; dir = path.Dir(dir) {
			pins[dir] = true
		}
	}
	for _, name := range slices.Concat(request.Writable, request.Frozen) {
		add(name)
	}
	for _, m := range request.Masks {
		add(m.Path)
	}
	sorted := slices.Sorted(maps.Keys(pins))
	slices.Reverse(sorted)
	return sorted
}

// pin stops directories from being renamed or removed, and returns the root to go on with. The kernel
// refuses both for whatever is a mount point anywhere in the namespace. So the mounts are made on the
// root and then covered by a clean copy of it, in which a rename crosses no mount.
func pin(lower int, dirs []string) (int, error) {
	upper, err := clone(lower, "", 0)
	if err != nil {
		return -1, err
	}
	for _, dir := range dirs {
		if err == nil {
			err = at(lower, dir, func(entry int) error { return cover(entry, "") })
		}
	}
	if err == nil {
		err = unix.MoveMount(upper, "", lower, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
	}
	if err != nil {
		_ = unix.Close(upper)
		return -1, err
	}
	return upper, nil
}

// narrow makes all but the given directories, none of which is within another, read-only.
func narrow(top int, dirs []string) error {
	if slices.Contains(dirs, ".") {
		return nil
	}
	var trees []tree
	defer func() { closeAll(trees) }()
	for _, dir := range dirs {
		err := at(top, dir, func(entry int) error {
			fd, err := clone(entry, "", 0)
			if err == nil {
				trees = append(trees, tree{fd, dir})
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	err := restrict(top, "", unix.AT_RECURSIVE, readOnly)
	for err == nil && len(trees) > 0 {
		t := trees[0]
		trees = trees[1:]
		err = at(top, t.path, func(entry int) error { return attach(t.fd, entry, "") })
	}
	return err
}

// freeze mounts an entry, even a link, read-only on itself.
func freeze(entry int) error {
	fd, err := clone(entry, "", readOnly)
	if err != nil {
		return err
	}
	return attach(fd, entry, "")
}

// cover mounts one of the launch's files on an entry, or a blank one if there is none of its kind.
func cover(entry int, source string) error {
	kind := kindOf(entry)
	if kind == unix.S_IFLNK {
		return freeze(entry)
	}
	from := deniedFile
	if kind == unix.S_IFDIR {
		from = emptyDir
	}
	var stat unix.Stat_t
	if source != "" && unix.Lstat(filesDir+"/"+source, &stat) == nil && stat.Mode&unix.S_IFMT == kind {
		from = filesDir + "/" + source
	}
	fd, err := clone(unix.AT_FDCWD, from, 0)
	if err != nil {
		return err
	}
	return attach(fd, entry, "")
}

// Mend puts back masks and read-only mounts that are lost, as happens when the host replaces a file
// by renaming. It checks a bounded number of them, from the given position, and returns the next.
func Mend(root string, request *message.Request, position int) int {
	const atOnce = 100
	frozen := frozenOf(request)
	total := len(frozen) + len(request.Masks)
	for range min(total, atOnce) {
		position = (position + 1) % total
		var name string
		apply := freeze
		if position < len(frozen) {
			name = frozen[position]
		} else {
			m := request.Masks[position-len(frozen)]
			name, apply = m.Path, func(entry int) error { return cover(entry, m.Source) }
		}
		_ = at(unix.AT_FDCWD, root+"/"+name, func(entry int) error {
			var stat unix.Statx_t
			if err := unix.Statx(entry, "", unix.AT_EMPTY_PATH, 0, &stat); err != nil || stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
				return err
			}
			return apply(entry)
		})
	}
	return position
}

// frozenOf returns the paths to freeze, of which a read-only root has none.
func frozenOf(request *message.Request) []string {
	if len(request.Writable) == 0 {
		return nil
	}
	return request.Frozen
}
