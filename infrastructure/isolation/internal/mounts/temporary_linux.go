package mounts

import (
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

const bytesPerInode = 4096

func mountTemporary(dir string, size int64) error {
	options := "mode=0700,size=" + strconv.FormatInt(size, 10) + ",nr_inodes=" + strconv.FormatInt(size/bytesPerInode+1024, 10)
	return unix.Mount("tmpfs", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options)
}

// shareTemporary mounts at dir what another mount namespace has there, but nothing that is mounted inside it.
func shareTemporary(dir string, namespace int) error {
	var tree int
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread that has gone there ends with the goroutine
		err := unix.Unshare(unix.CLONE_FS)
		if err == nil {
			err = unix.Setns(namespace, unix.CLONE_NEWNS)
		}
		if err == nil {
			tree, err = unix.OpenTree(unix.AT_FDCWD, dir, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_SYMLINK_NOFOLLOW)
		}
		done <- err
	}()
	if err := <-done; err != nil {
		return err
	}
	return attach(tree, unix.AT_FDCWD, dir)
}

// ShownIn returns the entries of dir through which the template shows something of the host's, or dir if it shows that.
func ShownIn(dir string, setup *message.Setup) (entries []string) {
	shown := slices.Concat(setup.Grants, setup.Caches.Dirs, []string{setup.Root, setup.Repository.Dir})
	for _, file := range setup.Files {
		shown = append(shown, file.Path)
	}
	for _, name := range shown {
		if name == dir {
			return []string{dir}
		}
		if rest, ok := strings.CutPrefix(name, dir+"/"); ok {
			first, _, _ := strings.Cut(rest, "/")
			entries = append(entries, dir+"/"+first)
		}
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

// coverKeeping has mount cover dir, and then brings back what the template had in it, such as a root under /tmp.
// Each such entry comes back as a mount point, so that no command can put another in its place for the next one.
func coverKeeping(dir string, setup *message.Setup, mount func() error) error {
	var trees []tree
	for _, shown := range ShownIn(dir, setup) {
		if shown == dir {
			return nil
		}
		if fd, err := clone(unix.AT_FDCWD, shown, 0); err == nil {
			trees = append(trees, tree{fd, shown})
		} else if !isGone(err) {
			return err
		}
	}
	if err := mount(); err != nil {
		return err
	}
	return attachAll(trees)
}
