package mounts

import (
	"fmt"
	"hash/fnv"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/hostpath"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
)

// Overlays are the file systems that show the host's caches copy-on-write.
type Overlays struct {
	contexts []int // through which each can be reconfigured
	trees    []tree
}

// Exist reports whether the caches are copy-on-write.
func (o *Overlays) Exist() bool { return len(o.trees) > 0 }

// Refresh makes the overlays forget which names they have looked up, so that commands see what the host has downloaded since.
func (o *Overlays) Refresh() {
	for _, context := range o.contexts {
		_ = unix.FsconfigReconfigure(context)
	}
}

// overlay takes a copy-on-write view of every cache, or of none. An overlay takes longer to mount than a short command
// runs, so one over the home directory serves all the caches in it. Only their own subtrees are ever shown.
func overlay(caches message.Caches) *Overlays {
	o := &Overlays{}
	if len(caches.Dirs) == 0 || unix.Mount("tmpfs", stage, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0700") != nil {
		return o
	}
	atHome := func(dir string) bool { return hostpath.Within(dir, caches.Home) }
	rest := caches.Dirs
	// This fails if anything is mounted below the home directory.
	if together := slices.DeleteFunc(slices.Clone(rest), func(dir string) bool { return !atHome(dir) }); len(together) > 0 && o.mount(caches, caches.Home, together) == nil {
		rest = slices.DeleteFunc(slices.Clone(rest), atHome)
	}
	for _, dir := range rest {
		if o.mount(caches, dir, []string{dir}) != nil {
			rawfd.Close(o.contexts...)
			closeAll(o.trees)
			return &Overlays{}
		}
	}
	return o
}

// mount lays an overlay over base, and takes dirs from it.
func (o *Overlays) mount(caches message.Caches, base string, dirs []string) error {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(base))
	name := strconv.FormatUint(hash.Sum64(), 16)
	upper, work := path.Join(caches.Changes, name, "upper"), path.Join(caches.Changes, name, "work")
	blank, merged := path.Join(stage, name, "blank"), path.Join(stage, name, "merged")
	for _, dir := range []string{upper, work, blank, merged} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	if err := blankOut(blank, base, dirs, caches.Private); err != nil {
		return err
	}
	dropStale(upper, base, caches.Indexes)
	// A volatile overlay never waits for the disk, and leaves a mark that would refuse the next one. Tools check their downloads.
	_ = os.RemoveAll(work + "/work/incompat")
	escape := strings.NewReplacer(`\`, `\\`, ",", `\,`, ":", `\:`).Replace
	options := "userxattr,volatile,lowerdir=" + blank + ":" + escape(base) + ",upperdir=" + escape(upper) + ",workdir=" + escape(work)
	if err := unix.Mount("overlay", merged, "overlay", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return err
	}
	_ = os.Chmod(work+"/work", 0o700) // the kernel leaves it so that its owner could not delete the state directory
	_ = os.Chmod(work+"/work/incompat", 0o700)
	_ = os.Chmod(work+"/work/incompat/volatile", 0o700)
	var trees []tree
	for _, dir := range dirs {
		fd, err := clone(unix.AT_FDCWD, merged+dir[len(base):], 0)
		if err != nil {
			closeAll(trees)
			return err
		}
		trees = append(trees, tree{fd, dir})
	}
	o.trees = append(o.trees, trees...)
	if context, err := unix.Fspick(unix.AT_FDCWD, merged, unix.FSPICK_CLOEXEC); err == nil {
		o.contexts = append(o.contexts, context)
	}
	return nil
}

// dropStale removes the commands' copies of the indexes if the host has changed its own since. A tool that only opens
// one makes such a copy, which would hide for good all that the host downloads later.
func dropStale(upper, base string, indexes []string) {
	var files []string
	var stamp []byte
	for _, index := range indexes {
		if !hostpath.Within(index, base) {
			continue
		}
		for _, name := range []string{index, index + "-wal", index + "-shm"} {
			files = append(files, "."+name[len(base):])
			if info, err := os.Lstat(name); err == nil {
				stamp = fmt.Appendln(stamp, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	record := path.Join(path.Dir(upper), "indexes")
	if last, _ := os.ReadFile(record); string(last) == string(stamp) {
		return
	}
	changes, err := os.OpenRoot(upper) // commands may have left links in it
	if err != nil {
		return
	}
	defer changes.Close()
	for _, name := range files {
		_ = changes.Remove(name)
	}
	_ = os.WriteFile(record, stamp, 0o600)
}

// blankOut fills the layer that lies between the host and the commands' changes, and that no command can alter.
// A whiteout there hides each private path, now and later, and lets the tool make its own.
func blankOut(layer, base string, dirs, private []string) error {
	for _, dir := range dirs {
		// The host's directories on the way may have an owner or a group that cannot be copied in this namespace.
		if err := Create(layer, []message.File{{Path: dir[len(base):], Mode: message.ModeDirectory}}); err != nil {
			return err
		}
	}
	for _, name := range private {
		if !slices.ContainsFunc(dirs, func(dir string) bool { return hostpath.Within(name, dir) }) {
			continue
		}
		whiteout := layer + name[len(base):]
		if err := os.MkdirAll(path.Dir(whiteout), 0o755); err != nil {
			return err
		}
		if err := unix.Mknod(whiteout, unix.S_IFCHR, 0); err != nil {
			return err
		}
	}
	return nil
}
