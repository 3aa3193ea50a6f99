package mounts

import (
	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

const (
	filesDir   = message.CellDir + "/" + message.FilesName
	deniedFile = "/run/mcp-sandbox/denied" // unreadable, so that nobody takes it for the content
	emptyDir   = "/run/mcp-sandbox/empty"  // readable, so that find and its like succeed
)

// scratch maps each private temporary directory to its place on the launch's one tmpfs.
var scratch = [...]struct{ path, source string }{
	{"/tmp", message.CellDir + "/" + message.TmpName},
	{"/var/tmp", message.CellDir + "/var-tmp"},
	{"/dev/shm", message.CellDir + "/shm"},
}

// TemporaryDirs returns the directories that a sealed launch may write.
func TemporaryDirs() (dirs []string) {
	for _, dir := range scratch {
		dirs = append(dirs, dir.path)
	}
	return dirs
}

// Furnish gives the calling thread's own copy of the template what no two launches share:
// temporary directories and terminals. Commands do share /tmp.
func Furnish(setup *message.Setup) error {
	if err := mountTemporary(message.CellDir, setup.Scratch); err != nil {
		return message.Failed("mount a private /tmp", err)
	}
	for _, dir := range scratch {
		if dir.path == "/tmp" && !setup.Sealed {
			continue
		}
		err := coverKeeping(dir.path, setup, func() error {
			if err := unix.Mkdir(dir.source, 0o700); err != nil {
				return err
			}
			return unix.Mount(dir.source, dir.path, "", unix.MS_BIND, "")
		})
		if err != nil {
			return message.Failed("mount a private /tmp", err)
		}
	}
	if setup.Sealed {
		return nil
	}
	err := unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0600,max=256")
	return message.Failed("mount private terminals", err)
}

// Finish writes the request's files, makes them and /proc read-only, and applies its view of the root.
func Finish(setup *message.Setup, request *message.Request) error {
	err := Create(filesDir, request.Files)
	if err == nil {
		err = restrict(unix.AT_FDCWD, message.CellDir, 0, readOnly)
	}
	if err == nil {
		// Without this, root could change the kernel's settings though it has no capability.
		err = restrict(unix.AT_FDCWD, "/proc", 0, readOnly)
	}
	if err != nil || setup.Root == "" {
		return message.Failed("write the command's private files", err)
	}
	if err := showRepository(setup, request.WritesRepository); err != nil {
		return message.Failed("show the work tree's repository", err)
	}
	return applyView(setup.Root, request)
}
