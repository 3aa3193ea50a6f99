package mounts

import (
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

const (
	filesDir   = message.CellDir + "/" + message.FilesName
	deniedFile = "/run/mcp-sandbox/denied" // unreadable, so that nobody takes it for the content
	emptyDir   = "/run/mcp-sandbox/empty"  // readable, so that find and its like succeed

	bytesPerInode = 4096
)

// scratch maps each private temporary directory to its place on the launch's one tmpfs.
var scratch = [...]struct{ path, source string }{
	{"/tmp", message.CellDir + "/" + message.TmpName},
	{"/var/tmp", message.CellDir + "/var-tmp"},
	{"/dev/shm", message.CellDir + "/shm"},
}

// Furnish gives the calling thread's own copy of the template what no two launches share:
// temporary directories and terminals.
func Furnish(setup *message.Setup) error {
	options := "mode=0755,size=" + strconv.FormatInt(setup.Scratch, 10) + ",nr_inodes=" + strconv.FormatInt(setup.Scratch/bytesPerInode+1024, 10)
	if err := unix.Mount("tmpfs", message.CellDir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return message.Failed("mount a private /tmp", err)
	}
	for _, dir := range scratch {
		if err := mountScratch(dir.source, dir.path, setup); err != nil {
			return message.Failed("mount a private /tmp", err)
		}
	}
	if setup.Sealed {
		return nil
	}
	err := unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0600,max=256")
	return message.Failed("mount private terminals", err)
}

// mountScratch covers dir, and then brings back what the template had in it, such as a root under /tmp.
func mountScratch(source, dir string, setup *message.Setup) error {
	var trees []tree
	for _, shown := range slices.Concat(setup.Grants, []string{setup.Root}) {
		if !message.Within(shown, dir) {
			continue
		}
		fd, err := clone(unix.AT_FDCWD, shown, 0)
		if err == nil {
			trees = append(trees, tree{fd, shown})
		} else if !isGone(err) {
			return err
		}
	}
	links := slices.DeleteFunc(slices.Clone(setup.Files), func(f message.File) bool { return !message.Within(f.Path, dir) })
	if err := unix.Mkdir(source, 0o700); err != nil {
		return err
	}
	if err := unix.Mount(source, dir, "", unix.MS_BIND, ""); err != nil {
		return err
	}
	if err := Create("/", links); err != nil {
		return err
	}
	return attachAll(trees)
}

// Finish writes the request's files, makes them and /proc read-only, and applies its view of the root.
func Finish(root string, request *message.Request) error {
	err := Create(filesDir, request.Files)
	if err == nil {
		err = restrict(unix.AT_FDCWD, message.CellDir, 0, readOnly)
	}
	if err == nil {
		// Without this, root could change the kernel's settings though it has no capability.
		err = restrict(unix.AT_FDCWD, "/proc", 0, readOnly)
	}
	if err != nil || root == "" {
		return message.Failed("write the command's private files", err)
	}
	return applyView(root, request)
}
