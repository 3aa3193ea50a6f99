// Package mounts builds the file system that the namespaces tier shows: a template once for each helper,
// a private copy of it for each launch, and on that copy the launch's view of the root.
package mounts

import (
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/hostpath"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

const (
	readOnly = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	writable = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	device   = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID // still writable, but its mode is not

	// ProcFlags are those with which a process list is mounted.
	ProcFlags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

	maxCopied = 1 << 20

	// stage is where things are put together. Any directory will do, once the host's mounts are copied.
	stage = "/dev"
)

// Devices returns the devices that a process may use.
func Devices() []string {
	return []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
}

// tree is a detached copy of a mount, and where it belongs.
type tree struct {
	fd   int
	path string
}

// BuildTemplate replaces this process's file system with the one that setup describes.
// It has the /tmp of the mount namespace in neighbours, if there is one.
func BuildTemplate(setup *message.Setup, neighbours []int) (*Overlays, error) {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, message.Failed("make the mounts private", err)
	}
	trees, copies, err := collect(setup)
	if err != nil {
		return nil, message.Failed("copy the host's mounts", err)
	}
	overlays, hidden := overlay(setup.Caches), setup.Hidden
	if trees = append(trees, overlays.trees...); !overlays.Exist() {
		for _, dir := range setup.Caches.Dirs {
			if fd, err := clone(unix.AT_FDCWD, dir, readOnly); err == nil {
				trees = append(trees, tree{fd, dir})
			}
		}
		hidden = slices.Concat(hidden, setup.Caches.Private)
	}
	if err := assemble(setup, trees, copies, hidden); err != nil || setup.Sealed {
		return overlays, err
	}
	err = coverKeeping("/tmp", setup, func() error {
		if len(neighbours) > 0 {
			return shareTemporary("/tmp", neighbours[0])
		}
		return mountTemporary("/tmp", setup.Scratch)
	})
	return overlays, message.Failed("mount a private /tmp", err)
}

func assemble(setup *message.Setup, trees []tree, copies []message.File, hidden []string) error {
	if err := enterEmptyRoot(); err != nil {
		return err
	}
	if err := Create("/", slices.Concat(skeleton(), setup.Files, copies)); err != nil {
		return message.Failed("lay out the file system", err)
	}
	if err := attachAll(trees); err != nil {
		return message.Failed("mount the visible directories", err)
	}
	if err := restrict(unix.AT_FDCWD, "/", 0, readOnly); err != nil {
		return message.Failed("make the file system read-only", err)
	}
	for _, name := range hidden {
		if !slices.ContainsFunc(trees, func(t tree) bool { return hostpath.Within(name, t.path) }) {
			continue
		}
		if err := at(unix.AT_FDCWD, name, func(entry int) error { return cover(entry, "") }); err != nil {
			return message.Failed("hide the state directory", err)
		}
	}
	return nil
}

// collect takes from the host all that the template shows. Small files of /etc are copied, because
// every mount makes every launch slower.
func collect(setup *message.Setup) (trees []tree, copies []message.File, err error) {
	take := func(source, target string, attributes uint64) error {
		fd, err := clone(unix.AT_FDCWD, source, attributes)
		if err == nil {
			trees = append(trees, tree{fd, target})
		}
		return err
	}
	for _, grant := range setup.Grants {
		if content, ok := smallSetting(grant); ok {
			copies = append(copies, message.File{Path: grant, Mode: message.ModeFile, Content: content})
		} else if err := take(grant, grant, readOnly); err != nil && !isGone(err) && !os.IsPermission(err) {
			return nil, nil, err
		}
	}
	for _, name := range Devices() {
		if err := take(name, name, device); err != nil && !isGone(err) {
			return nil, nil, err
		}
	}
	if !setup.Sealed {
		if err = take(setup.Root, setup.Root, writable); err == nil {
			err = take(setup.Home, message.HomeDir, writable)
		}
	}
	if repository := setup.Repository; err == nil && repository.Dir != "" {
		err = take(repository.Dir, repository.Dir, writable) // each launch covers it
	}
	return trees, copies, err
}

func smallSetting(name string) (string, bool) {
	var stat unix.Stat_t
	if !hostpath.Within(name, "/etc") || unix.Stat(name, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Size > maxCopied {
		return "", false
	}
	content, err := os.ReadFile(name)
	return string(content), err == nil
}

func enterEmptyRoot() error {
	if err := unix.Mount("tmpfs", stage, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755"); err != nil {
		return message.Failed("mount a tmpfs", err)
	}
	// The kernel mounts a launch's process list only while another is in full view.
	_ = unix.Mkdir(stage+"/proc", 0o555)
	if err := unix.Mount("proc", stage+"/proc", "proc", ProcFlags, ""); err != nil {
		return message.Failed("mount a private /proc", err)
	}
	err := unix.Chdir(stage)
	if err == nil {
		err = unix.PivotRoot(".", ".")
	}
	if err == nil {
		err = unix.Unmount(".", unix.MNT_DETACH)
	}
	return message.Failed("leave the host's file system", err)
}

func skeleton() []message.File {
	files := []message.File{
		{Path: deniedFile, Mode: unix.S_IFREG},
		{Path: "/dev/ptmx", Mode: message.ModeLink, Content: "pts/ptmx"},
		{Path: "/dev/fd", Mode: message.ModeLink, Content: "/proc/self/fd"},
		{Path: "/dev/stdin", Mode: message.ModeLink, Content: "fd/0"},
		{Path: "/dev/stdout", Mode: message.ModeLink, Content: "fd/1"},
		{Path: "/dev/stderr", Mode: message.ModeLink, Content: "fd/2"},
		{Path: "/etc/mtab", Mode: message.ModeLink, Content: "/proc/self/mounts"},
	}
	for _, dir := range []string{"/tmp", "/var/tmp", "/dev/shm", "/dev/pts", message.CellDir, emptyDir} {
		files = append(files, message.File{Path: dir, Mode: message.ModeDirectory})
	}
	return files
}

// attachAll mounts the trees, outer ones first, making their mount points, and closes them.
func attachAll(trees []tree) error {
	slices.SortStableFunc(trees, func(a, b tree) int { return strings.Compare(a.path, b.path) })
	for _, t := range trees {
		point := message.File{Path: t.path, Mode: message.ModeFile}
		if kindOf(t.fd) == unix.S_IFDIR {
			point.Mode = message.ModeDirectory
		}
		if err := Create("/", []message.File{point}); err != nil {
			return err
		}
		if err := attach(t.fd, unix.AT_FDCWD, t.path); err != nil {
			return err
		}
	}
	return nil
}

func closeAll(trees []tree) {
	for _, t := range trees {
		_ = unix.Close(t.fd)
	}
}

// Create makes files below dir, with their parents. It leaves alone what exists.
func Create(dir string, files []message.File) error {
	for _, file := range files {
		name := path.Join(dir, file.Path)
		err := create(name, file)
		if isGone(err) {
			if err = os.MkdirAll(path.Dir(name), 0o755); err == nil {
				err = create(name, file)
			}
		}
		if err != nil && !os.IsExist(err) {
			return err
		}
	}
	return nil
}

func create(name string, file message.File) error {
	switch file.Mode {
	case message.ModeDirectory:
		return unix.Mkdir(name, 0o755)
	case message.ModeLink:
		return unix.Symlink(file.Content, name)
	}
	fd, err := unix.Open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, uint32(file.Mode&0o777))
	if err != nil {
		return err
	}
	created := os.NewFile(uintptr(fd), name)
	defer created.Close()
	_, err = created.WriteString(file.Content)
	return err
}
